"""Time `styles` on a made-up corpus of PersonalDialog's format and size. Needs Linux or macOS.

Usage: python benchmarks/scale.py [DIALOGUES]
"""

import gzip
import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np

WORDS, BLOCK = 200_000, 20_000
GENDERS = ("female", "male", "")
PREPARE = """
import sys
from sociolect.style.replies import Replies
from sociolect.style.settings import PairSettings
settings = PairSettings(sys.argv[1], turns="first", segmentation="given", split="given")
print(Replies(settings).counts())
"""


def write_dialogues(path: Path, count: int) -> None:
    """Dialogues of about 4 turns of 9 words, by Zipf's law. A few words lean to each style."""
    random = np.random.default_rng(count)
    words = np.array(
        [chr(0x4E00 + n % 9973) + chr(0x4E00 + n // 9973) for n in range(WORDS)], object
    )
    shares = np.cumsum(1 / np.arange(3, WORDS + 3))
    with gzip.open(path, "wt", encoding="utf-8", compresslevel=1) as file:
        for start in range(0, count, BLOCK):
            size = min(BLOCK, count - start)
            genders = random.choice(3, (size, 2), p=(0.5, 0.45, 0.05))
            turns = 1 + random.geometric(0.35, size)
            first = np.cumsum(turns) - turns
            lengths = 1 + random.poisson(8.3, turns.sum())
            ends = np.cumsum(lengths)
            ids = np.searchsorted(shares, random.random(ends[-1]) * shares[-1])
            marked = random.random(size) < 0.08
            style = genders[marked] @ (3, 1)
            ids[ends[first[marked] + 1] - 1] = (
                500 + 10 * style + random.integers(10, size=len(style))
            )
            said = words[ids].tolist()
            spans = zip((ends - lengths).tolist(), ends.tolist(), strict=True)
            texts = [[" ".join(said[begin:end])] for begin, end in spans]
            for at, number, pair in zip(
                first.tolist(), turns.tolist(), genders.tolist(), strict=True
            ):
                record = {
                    "dialog": texts[at : at + number],
                    "profile": [
                        {"tag": ["旅游;美食"], "loc": "广东 广州", "gender": GENDERS[g]}
                        for g in pair
                    ],
                    "uid": [turn % 2 for turn in range(number)],
                }
                file.write(json.dumps(record, ensure_ascii=False) + "\n")


def measure(title: str, *arguments: str) -> float:
    """Run Python in a new process, and print its time and peak memory."""
    start = perf_counter()
    process = subprocess.Popen([sys.executable, *arguments])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{title} failed")
    seconds = perf_counter() - start
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"== {title}: {seconds:.0f} s, {peak / 1e9:.2f} GB", flush=True)
    return seconds


def main(dialogues: int) -> None:
    """Prepare the corpus, start again from its cache, and analyse it."""
    with TemporaryDirectory() as scratch:
        os.environ["HF_DATASETS_CACHE"] = f"{scratch}/cache"
        corpus = Path(scratch, "corpus")
        corpus.mkdir()
        for name, count in (
            ("dialogues_train", dialogues),
            ("dev_random", 9_999),
            ("test_random", 10_000),
        ):
            write_dialogues(corpus / f"{name}.jsonl.gz", count)
        first = measure("prepare", "-c", PREPARE, str(corpus))
        second = measure("start from the cache", "-c", PREPARE, str(corpus))
        measure(
            "bag of words, fastText, pivots and the listener tests",
            str(Path(__file__).parents[1] / "train.py"),
            "styles",
            "--config=configs/style/personaldialog.yaml",
            f"--data.corpus={corpus}",
            "--classifiers=[bow,fasttext]",
            f"--out={scratch}/kit",
        )
    print(f"the cache makes a start {first / second:.0f} times as fast")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 5_400_000)
