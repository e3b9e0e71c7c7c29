"""Measure the time and memory of `styles` on a made-up corpus of PersonalDialog's format and size.

Usage: python -m benchmarks.scale [DIALOGUES]

It makes DIALOGUES training dialogues, 5.4 million by default. It needs Linux or macOS.
"""

import gzip
import json
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
from numpy.typing import NDArray

from benchmarks.measuring import rss_in_gigabytes

N_WORDS = 200_000
DIALOGUES_PER_BLOCK = 20_000
GENDERS = ("female", "male", "")
GENDER_SHARES = (0.5, 0.45, 0.05)
# This share of first replies ends in one of the words that belong to its two speakers' genders.
STYLE_WORD_RATE = 0.08
FIRST_STYLE_WORD = 500
WORDS_PER_STYLE = 10
_FIRST_CHARACTER = 0x4E00  # of Unicode's Chinese characters
_N_CHARACTERS = 9973
_PREPARING_PROGRAM = """
import sys
from sociolect.style.replies import Replies
from sociolect.style.settings import PairSettings
settings = PairSettings(sys.argv[1], turns="first", segmentation="given", split="given")
print(Replies(settings).counts())
"""


def write_dialogues(path: Path, n_dialogues: int) -> None:
    """Write made-up dialogues in PersonalDialog's format, of about 4 turns of 9 words each.

    The words follow Zipf's law, and a few are commoner in each style.
    """
    random = np.random.default_rng(n_dialogues)
    vocabulary = np.array([_spell_word(number) for number in range(N_WORDS)], object)
    with gzip.open(path, "wt", encoding="utf-8", compresslevel=1) as file:
        for start in range(0, n_dialogues, DIALOGUES_PER_BLOCK):
            block_size = min(DIALOGUES_PER_BLOCK, n_dialogues - start)
            for dialogue in _draw_dialogues(random, vocabulary, block_size):
                file.write(json.dumps(dialogue, ensure_ascii=False) + "\n")


def _spell_word(number: int) -> str:
    """Return the word of two Chinese characters that stands for a number."""
    second, first = divmod(number, _N_CHARACTERS)
    return chr(_FIRST_CHARACTER + first) + chr(_FIRST_CHARACTER + second)


def _draw_dialogues(
    random: np.random.Generator, vocabulary: NDArray[np.object_], n_dialogues: int
) -> Iterator[dict[str, object]]:
    """Yield PersonalDialog's records. All their words are drawn at once, for speed."""
    genders = random.choice(len(GENDERS), (n_dialogues, 2), p=GENDER_SHARES)
    turn_counts = 1 + random.geometric(0.35, n_dialogues)
    first_turns = np.cumsum(turn_counts) - turn_counts
    turn_lengths = 1 + random.poisson(8.3, turn_counts.sum())
    turn_ends = np.cumsum(turn_lengths)
    turn_starts = turn_ends - turn_lengths
    cumulative_weights = np.cumsum(1 / np.arange(3, N_WORDS + 3))
    draws = random.random(turn_ends[-1]) * cumulative_weights[-1]
    word_ids = np.searchsorted(cumulative_weights, draws)

    has_style_word = random.random(n_dialogues) < STYLE_WORD_RATE
    styles = len(GENDERS) * genders[has_style_word, 0] + genders[has_style_word, 1]
    first_replies = first_turns[has_style_word] + 1
    offsets = random.integers(WORDS_PER_STYLE, size=len(styles))
    word_ids[turn_ends[first_replies] - 1] = FIRST_STYLE_WORD + WORDS_PER_STYLE * styles + offsets

    words = vocabulary[word_ids].tolist()
    spans = zip(turn_starts.tolist(), turn_ends.tolist(), strict=True)
    turns = [[" ".join(words[start:end])] for start, end in spans]
    dialogues = zip(first_turns.tolist(), turn_counts.tolist(), genders.tolist(), strict=True)
    for first_turn, n_turns, speaker_genders in dialogues:
        yield {
            "dialog": turns[first_turn : first_turn + n_turns],
            "profile": [
                {"tag": ["旅游;美食"], "loc": "广东 广州", "gender": GENDERS[gender]}
                for gender in speaker_genders
            ],
            "uid": [turn % 2 for turn in range(n_turns)],
        }


def time_python(title: str, arguments: Sequence[str]) -> float:
    """Run Python in a new process, print its seconds and peak memory, and return the seconds."""
    start = perf_counter()
    process = subprocess.Popen([sys.executable, *arguments])
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{title} failed")
    seconds = perf_counter() - start
    print(f"== {title}: {seconds:.0f} s, {rss_in_gigabytes(usage.ru_maxrss):.2f} GB", flush=True)
    return seconds


def main(n_dialogues: int) -> None:
    """Time the corpus's preparation, a second start from its cache, and its analysis."""
    with TemporaryDirectory() as scratch:
        os.environ["HF_DATASETS_CACHE"] = f"{scratch}/cache"
        corpus = Path(scratch, "corpus")
        corpus.mkdir()
        write_dialogues(corpus / "dialogues_train.jsonl.gz", n_dialogues)
        # The number of dialogues is also the seed, so equal numbers would give equal files.
        write_dialogues(corpus / "dev_random.jsonl.gz", 9_999)
        write_dialogues(corpus / "test_random.jsonl.gz", 10_000)

        prepare = ["-c", _PREPARING_PROGRAM, str(corpus)]
        uncached_seconds = time_python("prepare", prepare)
        cached_seconds = time_python("start from the cache", prepare)
        analyse = [
            str(Path(__file__).parents[1] / "train.py"),
            "styles",
            "--config=configs/style/personaldialog.yaml",
            f"--data.corpus={corpus}",
            "--classifiers=[bow,fasttext]",
            f"--out={scratch}/kit",
        ]
        time_python("bag of words, fastText, pivots and the listener tests", analyse)
    print(f"the cache makes a start {uncached_seconds / cached_seconds:.0f} times as fast")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 5_400_000)
