"""Time greedy decoding at distilgpt2's size, with random weights.

Usage: python benchmarks/decoding.py
"""

from collections.abc import Callable
from statistics import median
from time import perf_counter
from typing import Any

import torch
from transformers import GPT2Config, GPT2LMHeadModel

from sociolect.generation.routed.network import GPTConfig, RoutedGPT
from sociolect.generation.routed.responder import Request, generate
from sociolect.generation.sampling import Decoding

BATCH, POST, REPLY, ROUNDS = 64, 20, 24, 3
SHAPE = GPTConfig(tokens=50257, positions=1024, width=768, layers=6, heads=12)
START, END = 0, SHAPE.tokens - 1


@torch.inference_mode()
def main() -> None:
    """Print tokens a second for each way, taking turns, and ours over each of the others."""
    torch.manual_seed(0)
    posts = torch.randint(END, (BATCH, POST))
    routed = RoutedGPT(SHAPE, styles=4).eval()
    plain: Any = GPT2LMHeadModel(GPT2Config(n_layer=SHAPE.layers)).eval()

    def ours() -> int:
        requests = [Request(n, post, n % 4) for n, post in enumerate(posts.tolist())]
        decoding = Decoding(temperature=0, max_tokens=REPLY)
        return sum(map(len, generate(routed, requests, START, END, decoding)))

    def uncached() -> int:
        """The post is encoded once, and then the whole reply is read again for each token."""
        for post in posts[:2]:
            encoded, reply, row = routed.encode(post[None]), [START], torch.tensor([0])
            for _ in range(REPLY):
                states = routed.decode(torch.tensor([reply]), row, encoded.select(row))
                reply.append(int(routed.logits(states[0, -1]).argmax()))
        return 2 * REPLY

    def library() -> int:
        options = {"max_new_tokens": REPLY, "do_sample": False, "pad_token_id": END}
        tokens = plain.generate(posts, attention_mask=torch.ones_like(posts), **options)
        return int((tokens[:, POST:] != END).sum())

    ways = {"ours": ours, "uncached, one at a time": uncached, "transformers' generate": library}
    rounds = [{name: _speed(way) for name, way in ways.items()} for _ in range(1 + ROUNDS)][1:]
    speeds = {name: median(speeds[name] for speeds in rounds) for name in ways}
    for name, speed in speeds.items():
        print(f"{name}: {speed:.0f} tokens/s; ours is {speeds['ours'] / speed:.2f} times that")


def _speed(way: Callable[[], int]) -> float:
    start = perf_counter()
    return way() / (perf_counter() - start)


if __name__ == "__main__":
    main()
