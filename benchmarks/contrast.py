"""How often the listener contrast rejects at 5%, on made-up corpora with and without an effect.

Usage: python benchmarks/contrast.py [CORPORA]

In every corpus, people have habits, topics go with the two speakers' genders, and each listener
recurs and draws words of her own. Each corpus gives two tests, for women and for men.
"""

import os
import sys
from collections.abc import Mapping
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from pandas import DataFrame

from sociolect.style.contrasts import listener_contrasts, read_controls
from sociolect.style.replies import Replies
from sociolect.style.settings import PairSettings

WORDS, TOPICS, TURNS, LENGTH = 100, 9, 9, 15
PLANTED = 5  # the words w0 to w4 go with a female listener


def made_up(
    seed: int, effect: float = 0, shared: float = 0, people: int = 60, conversations: int = 200
) -> DataFrame:
    """A table of utterances.

    Args:
        seed: Chooses everything.
        effect: How much the planted words' log rate rises with a female listener.
        shared: The deviation of words' log rates between conversations, which no control explains.
        people: How many speak. The even ones are women.
        conversations: How many they have. With half as many as people, each has one.
    """
    random = np.random.default_rng(seed)
    habit, drawn = random.normal(0, 0.5, (people, WORDS)), random.normal(0, 0.2, (people, WORDS))
    drawn[::2, :PLANTED] += effect
    of_topic, keenness = random.normal(0, 0.5, (TOPICS, WORDS)), random.gamma(4, size=people)
    once = random.permutation(people).reshape(-1, 2)
    rows = []
    for talk in range(conversations):
        two = random.choice(people, 2, replace=False, p=keenness / keenness.sum())
        two = once[talk] if len(once) == conversations else two
        liked = np.where(np.arange(TOPICS) % 3 == (two % 2).sum(), 4, 1)
        topic = random.choice(TOPICS, p=liked / liked.sum())
        occasion = of_topic[topic] + random.normal(0, shared, WORDS)
        for turn in range(TURNS):
            speaker, listener = two[turn % 2], two[1 - turn % 2]
            rates = np.exp(occasion + habit[speaker] + drawn[listener])
            words = random.choice(WORDS, LENGTH, p=rates / rates.sum())
            text = " ".join(f"w{word}" for word in words)
            rows.append((talk, f"P{speaker}", "fm"[speaker % 2], f"t{topic}", text))
    return DataFrame(rows, columns=["conversation", "speaker", "gender", "topic", "text"])


def contrasts(corpus: DataFrame, permutations: int = 199) -> list[Mapping[str, Any]]:
    """The results for women and for men, with the topic held fixed."""
    settings = PairSettings(corpus)
    controls, _ = read_controls(settings, ["topic"])
    return list(listener_contrasts(Replies(settings), controls, permutations).values())


def main(corpora: int) -> None:
    cases: dict[str, dict[str, Any]] = {
        "no effect": {},
        "no effect; one conversation each": {"people": 400},
        "no effect; words shared in a conversation": {"shared": 1.0},
        **{f"5 words {n}% commoner": {"effect": np.log(1 + n / 100)} for n in (50, 100, 150)},
    }
    print(f"{'':45}{'uncontrolled':>14}{'controlled':>12}{'and one each':>14}")
    for name, case in cases.items():
        seeds = range(corpora // 4 if "effect" in case else corpora)
        found = [own for seed in seeds for own in contrasts(made_up(seed, **case))]
        plain, held, alone = (
            np.array([own[key] <= 0.05 for own in found])
            for key in ("p_uncontrolled", "p", "p_one_direction")
        )
        shares = f"{plain.mean():14.1%}{held.mean():12.1%}{(held & alone).mean():14.1%}"
        print(f"{name:45}{shares}", flush=True)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        os.environ["HF_DATASETS_CACHE"] = scratch
        main(int(sys.argv[1]) if sys.argv[1:] else 200)
