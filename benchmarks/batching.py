"""Time the quick recipe's training steps on batches grouped by length, and on random ones.

Usage: python benchmarks/batching.py data/miami/chat
"""

import sys
from collections.abc import Callable
from random import Random
from time import perf_counter

from datamodules.batches import by_length
from sociolect import read_corpus
from sociolect.codeswitch.data.task import SwitchTask
from sociolect.prediction import lil
from sociolect.prediction.encoders import load_encoder
from sociolect.prediction.windows import Window, WindowEncoder, Windows

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def main(corpus: str) -> None:
    """Print the time of a forward and backward pass over the same 800 windows, batched each way."""
    conversations = read_corpus(corpus).conversations
    cut = Windows(conversations, context=2, prompter=None)
    windows = [cut[b] for b in Random(0).sample(SwitchTask(conversations).every("train"), 800)]
    model, tokenizer = load_encoder(ENCODER, layers=6)
    model.get_input_embeddings().requires_grad_(False)
    network, encoder = lil.WindowNetwork(model), WindowEncoder(tokenizer, 512)

    lengths: dict[str, Callable[[Window], int]] = {
        "grouped": lambda window: len(encoder.encode(window).tokens),
        "random": lambda _: 0,
    }
    seconds = {}
    for name, length in lengths.items():
        start = perf_counter()
        for batch in map(encoder.collate, by_length(windows, length, 16)):
            logits = network(batch)
            lil.losses(logits, batch.phrase_mask, batch.labels).total(0.1).backward()
        seconds[name] = perf_counter() - start
        print(f"{name}: {seconds[name]:.1f} s")
    print(f"grouping is {seconds['random'] / seconds['grouped']:.2f} times as fast")


if __name__ == "__main__":
    main(sys.argv[1])
