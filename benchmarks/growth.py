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
from tempfile import TemporaryDirectory
from time import process_time

from sociolect import read_corpus
from sociolect.corpora.tables import read_written, write_table
from sociolect.style.analysis import analyse
from sociolect.style.replies import Replies
from sociolect.style.settings import PairSettings, StyleSettings

COPIES = 10
STEPS = ("reading", "pair building", "style analysis")


def repeat(source: Path, target: Path, copies: int) -> str:
    """Write a table several times over, with other ids each time."""
    rows = read_written(source)
    ids = ("conversation", "speaker")
    write_table(
        target,
        list(rows[0]),
        (
            [f"{cell}-{copy}" if column in ids else cell for column, cell in row.items()]
            for copy in range(copies)
            for row in rows
        ),
    )
    return str(target)


def corpus(folder: Path, scratch: Path, copies: int) -> PairSettings:
    """Write both tables."""
    return PairSettings(
        repeat(folder / "utterances.csv.gz", scratch / f"talk{copies}.csv", copies),
        repeat(folder / "speakers.csv", scratch / f"people{copies}.csv", copies),
        max_documents=10**9,  # or the larger analysis would be of a sample
    )


def measure(step: str, settings: PairSettings) -> tuple[float, float]:
    """A step's processor seconds, and the GB that it adds to the peak."""
    import datasets  # noqa: F401

    start, before = process_time(), _peak()
    if step == "reading":
        read_corpus(settings.corpus, settings.speakers)
    elif step == "pair building":
        Replies(settings)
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
