"""Measure how often the listener contrast rejects at 5%, in made-up corpora.

Usage: python -m benchmarks.contrast [CORPORA]

It makes CORPORA corpora (200 by default) of each kind without an effect, and a quarter as many of
each kind with one. In every corpus, speakers have habits, topics go with the two speakers' genders,
and each listener recurs and prompts words of her own. Each corpus gives two tests, for women and
for men.
"""

import os
import sys
from collections.abc import Callable, Sequence
from functools import partial
from tempfile import TemporaryDirectory

import numpy as np
from pandas import DataFrame

from sociolect.arrays import Mask
from sociolect.statistics import SIGNIFICANCE_LEVEL
from sociolect.style.contrasts import ListenerContrast, listener_contrasts, read_controls
from sociolect.style.replies import Replies
from sociolect.style.settings import PairSettings

N_WORDS = 100
N_TOPICS = 9
TURNS_PER_CONVERSATION = 9
WORDS_PER_TURN = 15
N_PLANTED_WORDS = 5  # the words w0 to w4 go with a female listener


def make_contrast_corpus(
    seed: int,
    effect: float = 0,
    conversation_deviation: float = 0,
    people: int = 60,
    conversations: int = 200,
) -> DataFrame:
    """Make up a table of utterances, in which the listener's gender may affect a few words.

    Args:
        seed: The seed of every random draw.
        effect: How much the planted words' log rate rises with a female listener.
        conversation_deviation: The standard deviation of words' log rates between conversations,
            which no control explains.
        people: The number of speakers. Those with even numbers are women.
        conversations: The number of conversations. With half as many as people, each has one.
    """
    random = np.random.default_rng(seed)
    speaker_effects = random.normal(0, 0.5, (people, N_WORDS))
    listener_effects = random.normal(0, 0.2, (people, N_WORDS))
    listener_effects[::2, :N_PLANTED_WORDS] += effect
    topic_effects = random.normal(0, 0.5, (N_TOPICS, N_WORDS))
    talkativeness = random.gamma(4, size=people)
    disjoint_partners = random.permutation(people).reshape(-1, 2)
    has_one_conversation_each = len(disjoint_partners) == conversations

    rows = []
    for conversation in range(conversations):
        partners = random.choice(people, 2, replace=False, p=talkativeness / talkativeness.sum())
        if has_one_conversation_each:
            partners = disjoint_partners[conversation]
        n_men = (partners % 2).sum()
        topic_weights = np.where(np.arange(N_TOPICS) % 3 == n_men, 4, 1)
        topic = random.choice(N_TOPICS, p=topic_weights / topic_weights.sum())
        log_rates = topic_effects[topic] + random.normal(0, conversation_deviation, N_WORDS)
        for turn in range(TURNS_PER_CONVERSATION):
            speaker = partners[turn % 2]
            listener = partners[1 - turn % 2]
            rates = np.exp(log_rates + speaker_effects[speaker] + listener_effects[listener])
            words = random.choice(N_WORDS, WORDS_PER_TURN, p=rates / rates.sum())
            text = " ".join(f"w{word}" for word in words)
            gender = "m" if speaker % 2 else "f"
            rows.append((conversation, f"P{speaker}", gender, f"t{topic}", text))
    return DataFrame(rows, columns=["conversation", "speaker", "gender", "topic", "text"])


def topic_controlled_contrasts(
    corpus: DataFrame, n_permutations: int = 199
) -> list[ListenerContrast]:
    """Return the listener contrasts for women and for men, with the topic held fixed."""
    settings = PairSettings(corpus)
    controls, _ = read_controls(settings, ["topic"])
    return list(listener_contrasts(Replies(settings), controls, n_permutations).values())


def print_rejection_rates(
    title: str, make_corpus: Callable[[int], DataFrame], n_corpora: int
) -> None:
    """Print how often the test rejects: uncontrolled, controlled, and with its check as well."""
    results = [
        result
        for seed in range(n_corpora)
        for result in topic_controlled_contrasts(make_corpus(seed))
    ]
    uncontrolled = _rejections([result["p_uncontrolled"] for result in results])
    controlled = _rejections([result["p"] for result in results])
    checked = controlled & _rejections([result["p_one_direction"] for result in results])
    print(
        f"{title:45}{uncontrolled.mean():14.1%}{controlled.mean():12.1%}{checked.mean():14.1%}",
        flush=True,
    )


def _rejections(p_values: Sequence[float | None]) -> Mask:
    """Tell which tests reject. One that has no p doesn't."""
    return np.array([p is not None and p <= SIGNIFICANCE_LEVEL for p in p_values])


def main(n_corpora: int) -> None:
    """Print a row of rejection rates for each kind of corpus."""
    print(f"{'':45}{'uncontrolled':>14}{'controlled':>12}{'and checked':>14}")
    null_cases: dict[str, Callable[[int], DataFrame]] = {
        "no effect": make_contrast_corpus,
        "no effect; one conversation each": partial(make_contrast_corpus, people=400),
        "no effect; words shared in a conversation": partial(
            make_contrast_corpus, conversation_deviation=1.0
        ),
    }
    for title, make_corpus in null_cases.items():
        print_rejection_rates(title, make_corpus, n_corpora)
    for percent in (50, 100, 150):
        make_corpus = partial(make_contrast_corpus, effect=np.log(1 + percent / 100))
        print_rejection_rates(
            f"{N_PLANTED_WORDS} words {percent}% commoner", make_corpus, n_corpora // 4
        )


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        os.environ["HF_DATASETS_CACHE"] = scratch
        main(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
