"""Time and memory at ten times Switchboard's size, against its own. Needs Linux or macOS.

Usage: python benchmarks/growth.py data/switchboard

Each copy of the corpus has its own conversations and speakers. Each step runs in a new process,
and what its imports take is not counted.
"""

import os
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from time import process_time

from sociolect import read_corpus
from sociolect.corpora.tables import read_written, write_table
from sociolect.style.analysis import analyse
from sociolect.style.contrasts import listener_contrasts, read_controls
from sociolect.style.replies import Replies
from sociolect.style.settings import PairSettings, StyleSettings

COPIES = 10
STEPS = ("reading", "pair building", "listener contrast", "style analysis")


def repeat(source: Path, target: Path, copies: int) -> str:
    """Write a table several times over, each time with other ids and another order of words."""
    rows, random = read_written(source), Random(0)

    def cell(column: str, text: str, copy: int) -> str:
        if column == "text":  # or the conversations would be taken for copies
            return " ".join(random.sample(words := text.split(), len(words)))
        return f"{text}-{copy}" if column in ("conversation", "speaker") else text

    every = ([cell(*pair, copy) for pair in row.items()] for copy in range(copies) for row in rows)
    write_table(target, list(rows[0]), every)
    return str(target)


def corpus(folder: Path, scratch: Path, copies: int) -> PairSettings:
    """Write the three tables."""
    return PairSettings(
        repeat(folder / "utterances.csv.gz", scratch / f"talk{copies}.csv", copies),
        repeat(folder / "speakers.csv", scratch / f"people{copies}.csv", copies),
        max_documents=10**9,  # or the larger analysis would be of a sample
        conversations=repeat(folder / "conversations.csv", scratch / f"calls{copies}.csv", copies),
    )


def measure(step: str, settings: PairSettings) -> tuple[float, float]:
    """A step's processor seconds, and the GB that it adds to the peak."""
    import datasets  # noqa: F401

    start, before = process_time(), _peak()
    if step == "reading":
        read_corpus(settings.corpus, settings.speakers)
    elif step == "pair building":
        Replies(settings)
    elif step == "listener contrast":
        listener_contrasts(Replies(settings), read_controls(settings, ["topic"])[0], 1999)
    else:
        analyse(StyleSettings(settings, schemes=["4-way"], classifiers=["bow", "fasttext"]))
    return process_time() - start, _peak() - before


def _peak() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def main(folder: Path) -> None:
    """Print each step's figures at both sizes, and their ratios."""
    with TemporaryDirectory() as scratch:
        os.environ["HF_DATASETS_CACHE"] = f"{scratch}/cache"
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
            # Not in this process, whose peak its children would inherit.
            sizes = list(pool.map(partial(corpus, folder, Path(scratch)), (1, COPIES)))
            for step in STEPS:
                (time, memory), (longer, more) = pool.map(measure, [step] * 2, sizes)
                print(
                    f"{step}: {time:.1f} to {longer:.1f} s ({longer / time:.1f} times), "
                    f"{memory:.2f} to {more:.2f} GB ({more / memory:.1f} times)",
                    flush=True,
                )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
