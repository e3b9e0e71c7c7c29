"""Time the quick recipe's training steps on batches grouped by length, and on random ones.

Usage: python -m benchmarks.batching data/miami/chat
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
N_WINDOWS = 800
BATCH_SIZE = 16
MAX_TOKENS = 512


def main(corpus: str) -> None:
    """Print the time of a forward and backward pass over the same windows, batched each way."""
    conversations = read_corpus(corpus).conversations
    window_at = Windows(conversations, context=2, prompter=None)
    boundaries = Random(0).sample(SwitchTask(conversations).all_boundaries("train"), N_WINDOWS)
    windows = [window_at[boundary] for boundary in boundaries]
    model, tokenizer = load_encoder(ENCODER, layers=6)
    model.get_input_embeddings().requires_grad_(False)
    network = lil.WindowNetwork(model)
    window_encoder = WindowEncoder(tokenizer, MAX_TOKENS)

    def time_training(window_length: Callable[[Window], int]) -> float:
        start = perf_counter()
        for batch_windows in by_length(windows, window_length, BATCH_SIZE):
            batch = window_encoder.collate(batch_windows)
            losses = lil.losses(network(batch), batch.phrase_mask, batch.labels)
            losses.total(lil_weight=0.1).backward()
        return perf_counter() - start

    grouped_seconds = time_training(lambda window: len(window_encoder.encode(window).tokens))
    print(f"grouped: {grouped_seconds:.1f} s")
    random_seconds = time_training(lambda _: 0)  # with equal lengths, there is nothing to group by
    print(f"random: {random_seconds:.1f} s")
    print(f"grouping is {random_seconds / grouped_seconds:.2f} times as fast")


if __name__ == "__main__":
    main(sys.argv[1])
