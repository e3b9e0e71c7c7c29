"""Measure how often each kind of printed 95% interval covers the truth, in made-up corpora.

Usage: python -m benchmarks.intervals [CORPORA] [switches|replies|styles|odds …]

It makes CORPORA corpora of each kind, 1,000 by default. Conversations differ in how often they
switch and in how well each model does, and their sizes are log-normal. The truth is the score in a
population of thousands. Each cell gives the coverage of the intervals that would be printed and, in
brackets, the share of corpora that get one.
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache, partial
from math import isnan
from types import SimpleNamespace
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
from numpy.random import Generator
from pandas import DataFrame
from scipy.special import expit

from sociolect.arrays import Floats, Ints
from sociolect.codeswitch.data.boundaries import Boundary
from sociolect.codeswitch.evaluation import breakdown
from sociolect.generation.metrics import bleu_and_length
from sociolect.results.evidence import RowSources
from sociolect.statistics.intervals import Estimate, bootstrap, difference_scorer
from sociolect.statistics.regression import regress
from sociolect.style.analysis import estimate_f1
from sociolect.style.documents import ReplySample
from sociolect.style.replies import TEST
from sociolect.style.schemes import Scheme, Style

Simulation = Callable[[Floats, Generator], dict[str, Estimate]]
"""Makes up a corpus and returns its intervals, by name.

It takes each conversation's size, as a multiple of a typical one.
"""

CONVERSATION_COUNTS = (5, 12, 50)
# The standard deviation of the log of a conversation's size.
SIZE_DEVIATIONS = {"equal": 0.0, "unequal": 1.0, "very unequal": 1.5}
_POPULATION_SIZE = 10_000  # conversations
_TRUE_LOG_ODDS = {"age": -0.03, "gender": 0.3, "shared": 0.5}


class Coverage(NamedTuple):
    """The share of printed intervals that cover the truth, and the share of corpora with one."""

    share_covering: float
    share_printed: float


def _conversation_of_each_row(sizes: Floats, typical_rows: int) -> Ints:
    """Return each row's conversation number, where a conversation of size 1 has `typical_rows`."""
    row_counts = np.maximum(2, typical_rows * sizes).astype(int)
    return np.repeat(np.arange(len(sizes)), row_counts)


def switch_intervals(sizes: Floats, random: Generator) -> dict[str, Estimate]:
    """Simulate two switch models, and return the intervals that `test` and `compare` would give.

    They are those of the first model's scores, of an ablation's fall, and of the differences.
    """
    conversation = _conversation_of_each_row(sizes, typical_rows=200)
    n_rows = len(conversation)
    switch_effects = random.normal(0, 0.5, len(sizes))
    ease = random.normal(0, 0.3, len(sizes))  # for both models alike
    first_skills = 1.8 + ease + random.normal(0, 0.2, len(sizes))
    second_skills = 1.6 + ease + random.normal(0, 0.2, len(sizes))
    is_switch = random.random(n_rows) < expit(-1 + switch_effects[conversation])
    common_noise = random.normal(size=n_rows)

    def draw_guesses(skills: Floats) -> breakdown.SwitchPredictions:
        signal = np.where(is_switch, skills[conversation], 0)
        logits = signal - 1.2 + 0.8 * common_noise + 0.6 * random.normal(size=n_rows)
        return breakdown.SwitchPredictions(probability=expit(logits).round(2), predicted=logits > 0)

    first = draw_guesses(first_skills)
    second = draw_guesses(second_skills)
    examples = [
        Boundary(conversation=str(number), utterance=1, words=1, switch=switch, mixed=False)
        for number, switch in zip(conversation, is_switch, strict=True)
    ]

    kinds = {"all": np.ones(n_rows, bool)}
    scores_by_kind = breakdown.score_by_boundary_kind(
        examples, {"first": first}, kinds, originals={}
    )
    scores = scores_by_kind["all"].models["first"]
    ablated = {"second": second.probability}
    ablations = breakdown.score_ablations(examples, first.probability, ablated, originals={})
    first_table = breakdown.switch_prediction_table(examples, first, originals={})
    second_table = breakdown.switch_prediction_table(examples, second, originals={})
    gap_scorer = difference_scorer(
        first_table.scorer(breakdown.SWITCH_SCORES), second_table.scorer(breakdown.SWITCH_SCORES)
    )
    differences = bootstrap(gap_scorer, first_table.count(is_switch))
    return {
        "f1": scores["f1"],
        "average_precision": scores["average_precision"],
        "fall without a family": ablations["second"].fall,
        **{f"compare {name}": estimate for name, estimate in differences.items()},
    }


def reply_intervals(sizes: Floats, random: Generator) -> dict[str, Estimate]:
    """Simulate two generators, and return the intervals that `compare` gives their differences."""
    # Each array has one count for each conversation.
    replies = np.bincount(_conversation_of_each_row(sizes, typical_rows=60))
    human_words = random.poisson(replies * 10 * random.lognormal(0, 0.3, len(sizes)))
    ease = random.normal(0, 0.3, len(sizes))  # for both generators alike
    scorers = []
    for mean_length in (9, 8):
        length_factors = random.lognormal(0, 0.2, len(sizes))
        words = replies + random.poisson(replies * mean_length * length_factors)
        bigrams = words - replies
        skills = ease + random.normal(0, 0.15, len(sizes))
        matching_words = random.binomial(words, expit(skills - 1.7))
        matching_bigrams = random.binomial(bigrams, expit(skills - 3.5))
        counts = np.column_stack(
            [replies, words, human_words, matching_words, bigrams, matching_bigrams]
        )
        scorers.append(partial(bleu_and_length, counts.astype(float)))
    differences = bootstrap(difference_scorer(*scorers), replies)
    return {f"compare {name}": estimate for name, estimate in differences.items()}


class _SumClassifier:
    """A stand-in for a style classifier, for replies whose words are whole numbers."""

    def predict(self, documents: Sequence[str]) -> Ints:
        """Predict style 1 for each document whose numbers have a positive sum, and else style 0."""
        sums = np.array([sum(map(int, text.split())) for text in documents])
        return (sums > 0).astype(np.int64)


def style_intervals(sizes: Floats, random: Generator) -> dict[str, Estimate]:
    """Simulate a style classifier's test, and return the interval of its macro F1.

    Both styles are in each conversation, which leans towards one of them.
    """
    conversation = _conversation_of_each_row(sizes, typical_rows=100)
    n_rows = len(conversation)
    label = np.arange(n_rows) % 2
    seed = random.integers(2**31)
    speaker = 2 * conversation + label
    conversation_effects = random.normal(0, 0.2, len(sizes))
    speaker_effects = random.normal(0, 0.2, 2 * len(sizes))
    habits = conversation_effects[conversation] + speaker_effects[speaker]
    words = (100 * (0.4 * label - 0.2 + habits + random.normal(size=n_rows))).astype(int)

    # These stand in for a `Replies` and a classifier, with only what `estimate_f1` uses of them.
    replies: Any = SimpleNamespace(
        settings=SimpleNamespace(pool=20),
        unit=conversation,
        unit_name="conversation",
        speaker=speaker,
        evidence=RowSources(
            "replies",
            people={},
            conversation=conversation,
            duplicate_group=conversation,
            part=np.full(n_rows, TEST),
        ),
        rows=lambda *_: np.arange(n_rows),
        text=lambda rows: words[rows].astype(str).tolist(),
        random=lambda *purpose: np.random.default_rng([seed, *repr(purpose).encode()]),
    )
    classifier: Any = _SumClassifier()

    scheme = Scheme("2-way", "speaker", [Style("a", "a"), Style("b", "b")], label)
    is_population = len(sizes) == _POPULATION_SIZE
    has_interval = not is_population and not scheme.bootstrap_warnings(replies)
    test = ReplySample(replies, scheme, replies.rows())
    return {"macro F1": estimate_f1(classifier, test, has_interval)}


def odds_intervals(sizes: Floats, random: Generator) -> dict[str, Estimate]:
    """Simulate mixing, and return the intervals of `describe`'s log odds ratios.

    Two of its terms vary between speakers, and one within.
    """
    if len(sizes) == _POPULATION_SIZE:  # the truth is known, and needs no fit
        return {name: Estimate(log_odds) for name, log_odds in _TRUE_LOG_ODDS.items()}
    conversation = _conversation_of_each_row(sizes, typical_rows=200)
    n_rows = len(conversation)
    n_speakers = 2 * len(sizes)
    side = np.arange(n_rows) % 2
    speaker = 2 * conversation + side
    partner = 2 * conversation + 1 - side

    table = DataFrame({"conversation": conversation, "speaker": speaker, "partner": partner})
    table["age"] = random.integers(18, 70, n_speakers)[speaker] - 40
    table["gender"] = random.permutation(np.arange(n_speakers) % 2)[speaker]
    table["shared"] = (random.random(n_rows) < 0.3).astype(int)
    speaker_effects = random.normal(0, 0.6, n_speakers)
    conversation_effects = random.normal(0, 0.4, len(sizes))
    logits = -1.5 + sum(log_odds * table[name] for name, log_odds in _TRUE_LOG_ODDS.items())
    logits += speaker_effects[speaker] + conversation_effects[conversation]
    table["mixed"] = (random.random(n_rows) < expit(logits)).astype(int)

    model = regress("mixed ~ age + gender + shared + (1 | speaker) + (1 | conversation)", table)
    return {
        effect.term: Estimate(effect.estimate, low=np.log(effect.low), high=np.log(effect.high))
        for effect in model.terms
    }


SIMULATIONS: dict[str, Simulation] = {
    "switches": switch_intervals,
    "replies": reply_intervals,
    "styles": style_intervals,
    "odds": odds_intervals,
}


@cache
def _population_values(simulation: Simulation) -> dict[str, float]:
    """Return each figure's true value, from so many conversations that it needs no interval."""
    with patch("sociolect.statistics.intervals.supports_an_interval", return_value=False):
        estimates = simulation(np.ones(_POPULATION_SIZE), np.random.default_rng(1))
    return {name: estimate.value for name, estimate in estimates.items()}


def coverage(
    simulation: Simulation, n_conversations: int, size_deviation: float, corpora: int
) -> dict[str, Coverage]:
    """Simulate some number of corpora, and return the coverage of each kind of interval."""
    random = np.random.default_rng([n_conversations, int(10 * size_deviation)])
    true_values = _population_values(simulation)
    covers_truth: dict[str, list[bool]] = defaultdict(list)
    for _ in range(corpora):
        sizes = random.lognormal(0, size_deviation, n_conversations)
        for name, estimate in simulation(sizes, random).items():
            if not isnan(estimate.low):
                covers_truth[name].append(estimate.low <= true_values[name] <= estimate.high)
    return {
        name: Coverage(float(np.mean(outcomes)), share_printed=len(outcomes) / corpora)
        for name, outcomes in covers_truth.items()
    }


def _format_coverage(result: Coverage | None) -> str:
    if result is None:
        return "none"
    return f"{result.share_covering:.1%} ({result.share_printed:.0%})"


def _print_row(title: str, cells: Sequence[str]) -> None:
    print(f"{title:26}" + "".join(f"{cell:>16}" for cell in cells), flush=True)


def main(arguments: Sequence[str]) -> None:
    """Print a row for each interval, and a column for each number and inequality of sizes."""
    n_corpora = int(arguments[0]) if arguments else 1000
    cases = [(count, inequality) for inequality in SIZE_DEVIATIONS for count in CONVERSATION_COUNTS]
    _print_row("", [f"{count} {inequality}" for count, inequality in cases])
    for kind in arguments[1:] or SIMULATIONS:
        simulation = SIMULATIONS[kind]
        columns = [
            coverage(simulation, count, SIZE_DEVIATIONS[inequality], n_corpora)
            for count, inequality in cases
        ]
        for name in _population_values(simulation):
            _print_row(name, [_format_coverage(column.get(name)) for column in columns])


if __name__ == "__main__":
    main(sys.argv[1:])
