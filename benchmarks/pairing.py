"""Time the pairing of made-up dialogues in PersonalDialog's format, on one core and on two.

Usage: python -m benchmarks.pairing [DIALOGUES]

It makes DIALOGUES dialogues, a million by default. Pairing uses a process for each core that it
may run on, unless the corpus is under 10 MB, which is about 75,000 of these dialogues. The times
are by the clock, so both cores should be idle. It needs Linux.
"""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from benchmarks.scale import write_dialogues
from sociolect.arrays import Ints

# Its arguments are the corpus, and then the cores that it may use.
_PAIRING_PROGRAM = """
import os, sys
os.sched_setaffinity(0, map(int, sys.argv[2:]))
from sociolect.style.cache import cached_pairs
from sociolect.style.settings import PairSettings
cached_pairs(PairSettings(sys.argv[1], turns="first", segmentation="given", split="given"), "key")
"""


class Pairing(NamedTuple):
    """The time that pairing a corpus took, and what it wrote.

    Attributes:
        seconds: The time by the clock, with the imports.
        pairs: The pairs of a post and its reply.
        originals: For each dialogue, the number of the first one that it duplicates, or its own.
    """

    seconds: float
    pairs: pa.Table
    originals: Ints


def time_pairing(corpus: Path, cache: Path, cores: Sequence[int]) -> Pairing:
    """Pair a corpus into an empty cache, in a new process that may use only these cores."""
    command = [sys.executable, "-c", _PAIRING_PROGRAM, str(corpus), *map(str, cores)]
    start = perf_counter()
    subprocess.run(command, env=os.environ | {"HF_DATASETS_CACHE": str(cache)}, check=True)
    seconds = perf_counter() - start
    folder = next(cache.glob("sociolect/*/key"))
    pairs = pa.ipc.open_stream(pa.memory_map(str(folder / "pairs.arrow"))).read_all()
    return Pairing(seconds, pairs, originals=np.load(folder / "originals.npy"))


def main(n_dialogues: int) -> None:
    """Print whether one core and two give the same pairs, and the ratio of their times."""
    if sys.platform != "linux":
        sys.exit("This benchmark needs Linux, to limit a process to some cores.")
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        sys.exit("This benchmark needs two cores.")
    with TemporaryDirectory() as scratch:
        corpus = Path(scratch, "dialogues_train.jsonl.gz")
        write_dialogues(corpus, n_dialogues)
        serial = time_pairing(corpus, Path(scratch, "serial"), cores[:1])
        parallel = time_pairing(corpus, Path(scratch, "parallel"), cores[:2])
        are_pairs_equal = parallel.pairs.equals(serial.pairs)
        are_originals_equal = np.array_equal(parallel.originals, serial.originals)
    verdict = "the same" if are_pairs_equal and are_originals_equal else "NOT the same"
    print(f"{len(parallel.pairs):,} pairs, {verdict} on one core and on two")
    print(
        f"{parallel.seconds:.0f} s on two against {serial.seconds:.0f} s on one: "
        f"{serial.seconds / parallel.seconds:.2f} times as fast"
    )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
