"""Time the routed generator's greedy decoding at distilgpt2's size, with random weights.

Usage: python -m benchmarks.decoding

It is compared with itself without a cache, and with transformers' batched `generate`.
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

N_POSTS = 64
N_UNCACHED_POSTS = 2
POST_TOKENS = 20
REPLY_TOKENS = 24
N_STYLES = 4
N_ROUNDS = 3
CONFIG = GPTConfig(tokens=50257, positions=1024, width=768, layers=6, heads=12)
START_TOKEN = 0
END_TOKEN = CONFIG.tokens - 1


@torch.inference_mode()
def main() -> None:
    """Print each method's tokens a second, and how many times as fast ours is."""
    torch.manual_seed(0)
    posts = torch.randint(END_TOKEN, (N_POSTS, POST_TOKENS))
    routed = RoutedGPT(CONFIG, styles=N_STYLES).eval()
    # The type checker rejects a call of transformers' `generate` on the model's real type.
    gpt2: Any = GPT2LMHeadModel(GPT2Config(n_layer=CONFIG.layers)).eval()

    # Each method returns the number of tokens that it generated.
    def decode_with_cache() -> int:
        requests = [
            Request(number, post, number % N_STYLES) for number, post in enumerate(posts.tolist())
        ]
        decoding = Decoding(temperature=0, max_tokens=REPLY_TOKENS)
        replies = generate(routed, requests, START_TOKEN, END_TOKEN, decoding)
        return sum(len(reply) for reply in replies)

    def decode_without_cache() -> int:
        """Encode each post once, and then read its whole reply again for each token."""
        first_index = torch.tensor([0])  # of the style, and of the batch's only row
        for post in posts[:N_UNCACHED_POSTS]:
            encoded = routed.encode(post[None])
            reply = [START_TOKEN]
            for _ in range(REPLY_TOKENS):
                tokens = torch.tensor([reply])
                states = routed.decode(tokens, first_index, encoded.select(first_index))
                reply.append(int(routed.logits(states[0, -1]).argmax()))
        return N_UNCACHED_POSTS * REPLY_TOKENS

    def decode_with_transformers() -> int:
        tokens = gpt2.generate(
            posts,
            attention_mask=torch.ones_like(posts),
            max_new_tokens=REPLY_TOKENS,
            do_sample=False,
            pad_token_id=END_TOKEN,
        )
        return int((tokens[:, POST_TOKENS:] != END_TOKEN).sum())

    methods = {
        "ours": decode_with_cache,
        "uncached, one at a time": decode_without_cache,
        "transformers' generate": decode_with_transformers,
    }
    for decode in methods.values():  # to warm up
        decode()
    speeds: dict[str, list[float]] = {name: [] for name in methods}
    for _ in range(N_ROUNDS):  # the methods take turns, so that a busy spell slows them alike
        for name, decode in methods.items():
            speeds[name].append(_tokens_per_second(decode))
    our_speed = median(speeds["ours"])
    for name in methods:
        speed = median(speeds[name])
        print(f"{name}: {speed:.0f} tokens/s; ours is {our_speed / speed:.2f} times that")


def _tokens_per_second(decode: Callable[[], int]) -> float:
    start = perf_counter()
    n_tokens = decode()
    return n_tokens / (perf_counter() - start)


if __name__ == "__main__":
    main()
