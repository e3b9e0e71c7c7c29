"""Measure the style job's time and memory on Switchboard, and on ten copies of it.

Usage: python -m benchmarks.growth data/switchboard

Each copy of the corpus has its own conversations and speakers. Each step runs in a new process,
and what its imports take is not counted. It needs Linux or macOS.
"""

import os
import resource
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from time import process_time
from typing import NamedTuple

from benchmarks.measuring import rss_in_gigabytes
from sociolect import read_corpus
from sociolect.corpora.tables import read_output_table, write_table
from sociolect.style.analysis import analyse
from sociolect.style.contrasts import listener_contrasts, read_controls
from sociolect.style.replies import Replies
from sociolect.style.settings import PairSettings, StyleSettings

N_COPIES = 10
N_PERMUTATIONS = 1999

Step = Callable[[PairSettings], object]


class Cost(NamedTuple):
    """A step's CPU seconds, and the GB that it adds to its process's peak memory."""

    seconds: float
    gigabytes: float


def write_copies(source: Path, target: Path, n_copies: int) -> str:
    """Write a table's rows several times, with other ids in each copy, and return the new path.

    Each text's words are shuffled, or the conversations would be recognised as duplicates.
    """
    rows = read_output_table(source)
    random = Random(0)

    def copy_cell(column: str, text: str, copy_number: int) -> str:
        if column == "text":
            words = text.split()
            return " ".join(random.sample(words, len(words)))
        if column in ("conversation", "speaker"):
            return f"{text}-{copy_number}"
        return text

    new_rows = (
        [copy_cell(column, text, copy_number) for column, text in row.items()]
        for copy_number in range(n_copies)
        for row in rows
    )
    write_table(target, list(rows[0]), new_rows)
    return str(target)


def write_corpus(folder: Path, scratch: Path, n_copies: int) -> PairSettings:
    """Write some copies of Switchboard's three tables, and return the settings that read them."""

    def copy_table(source_name: str, target_stem: str) -> str:
        target = scratch / f"{target_stem}{n_copies}.csv"
        return write_copies(folder / source_name, target, n_copies)

    return PairSettings(
        corpus=copy_table("utterances.csv.gz", "utterances"),
        speakers=copy_table("speakers.csv", "speakers"),
        conversations=copy_table("conversations.csv", "conversations"),
        max_documents=10**9,  # or the larger analysis would be of a sample
    )


def _read(settings: PairSettings) -> None:
    read_corpus(settings.corpus, settings.speakers)


def _contrast_listeners(settings: PairSettings) -> None:
    replies = Replies(settings)
    controls, _ = read_controls(settings, ["topic"])
    listener_contrasts(replies, controls, N_PERMUTATIONS)


def _analyse_styles(settings: PairSettings) -> None:
    analyse(StyleSettings(settings, schemes=["4-way"], classifiers=["bow", "fasttext"]))


STEPS: dict[str, Step] = {
    "reading": _read,
    "pair building": Replies,
    "listener contrast": _contrast_listeners,
    "style analysis": _analyse_styles,
}


def measure_step(step: Step, settings: PairSettings) -> Cost:
    """Run a step in this process, and return its time and memory."""
    import datasets  # noqa: F401 - the steps import it on first use, which must not be counted

    start = process_time()
    peak_before = _peak_gigabytes()
    step(settings)
    return Cost(seconds=process_time() - start, gigabytes=_peak_gigabytes() - peak_before)


def _peak_gigabytes() -> float:
    return rss_in_gigabytes(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)


def main(folder: Path) -> None:
    """Print each step's time and memory at both sizes, and their ratios."""
    with TemporaryDirectory() as scratch:
        os.environ["HF_DATASETS_CACHE"] = f"{scratch}/cache"
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
            # These aren't written in this process, whose peak memory its children would inherit.
            small_corpus = pool.submit(write_corpus, folder, Path(scratch), 1).result()
            large_corpus = pool.submit(write_corpus, folder, Path(scratch), N_COPIES).result()
            for name, step in STEPS.items():
                small = pool.submit(measure_step, step, small_corpus).result()
                large = pool.submit(measure_step, step, large_corpus).result()
                print(
                    f"{name}: {small.seconds:.1f} to {large.seconds:.1f} s "
                    f"({large.seconds / small.seconds:.1f} times), "
                    f"{small.gigabytes:.2f} to {large.gigabytes:.2f} GB "
                    f"({large.gigabytes / small.gigabytes:.1f} times)",
                    flush=True,
                )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
