"""Time the pairing of made-up dialogues in PersonalDialog's format, against another checkout's.

python -m benchmarks.pairing OTHER [DIALOGUES], where OTHER is a folder that holds `sociolect/`.
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import pyarrow as pa

from benchmarks.scale import write_dialogues

PAIR = """
import sys
from sociolect.style.cache import cached_pairs
from sociolect.style.settings import PairSettings
cached_pairs(PairSettings(sys.argv[1], turns="first", segmentation="given", split="given"), "key")
"""


def paired(checkout: Path, corpus: Path, cache: Path) -> tuple[float, pa.Table, np.ndarray]:
    """The seconds that one checkout takes in a new process, its pairs, and their originals."""
    environment = os.environ | {"HF_DATASETS_CACHE": str(cache)}
    start = perf_counter()
    subprocess.run([sys.executable, "-c", PAIR, corpus], cwd=checkout, env=environment, check=True)
    seconds, folder = perf_counter() - start, next(cache.glob("sociolect/*/key"))
    pairs = pa.ipc.open_stream(pa.memory_map(str(folder / "pairs.arrow"))).read_all()
    return seconds, pairs, np.load(folder / "originals.npy")


def main(other: Path, dialogues: int) -> None:
    """Print the ratio of the two times, and whether the results are the same."""
    with TemporaryDirectory() as scratch:
        write_dialogues(corpus := Path(scratch, "dialogues_train.jsonl.gz"), dialogues)
        theirs = paired(other, corpus, Path(scratch, "theirs"))
        ours = paired(Path(__file__).parents[1], corpus, Path(scratch, "ours"))
        same = ours[1].equals(theirs[1]) and np.array_equal(ours[2], theirs[2])
        print(f"{len(ours[1]):,} pairs, {'the same' if same else 'NOT the same'} in both")
    print(f"{ours[0]:.0f} s against {theirs[0]:.0f} s: {theirs[0] / ours[0]:.2f} times as fast")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 1_000_000)
