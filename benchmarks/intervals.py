"""Count how often each kind of printed 95% interval covers the truth, in made-up corpora.

Usage: python benchmarks/intervals.py [CORPORA] [switches|replies|styles|odds …]

Conversations differ in how often they switch and in how well each model does, and their sizes are
log-normal. The truth is the score in a population of thousands. Each cell gives the coverage of the
intervals that would be printed and, in brackets, the share of corpora that get one.
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache, partial
from math import isnan
from types import SimpleNamespace
from typing import Any, cast
from unittest.mock import patch

import numpy as np
from pandas import DataFrame
from scipy.special import expit

from sociolect.arrays import Floats, Ints
from sociolect.codeswitch.data.boundaries import Boundary
from sociolect.codeswitch.evaluation import breakdown
from sociolect.generation.metrics import bleu_and_length
from sociolect.results.evidence import Evidence
from sociolect.statistics.intervals import Estimate, bootstrap, difference
from sociolect.statistics.regression import regress
from sociolect.style.analysis import estimate_f1
from sociolect.style.documents import Sample
from sociolect.style.replies import TEST
from sociolect.style.schemes import Scheme, Style

Random = np.random.Generator
# From each conversation's size, relative to a usual one, to each interval by its name.
Simulation = Callable[[Floats, Random], dict[str, Estimate]]

CONVERSATIONS = (5, 12, 50)
SPREADS = {"equal": 0.0, "unequal": 1.0, "very unequal": 1.5}  # deviations of the log of the size
_POPULATION = 10_000
_ODDS = {"age": -0.03, "gender": 0.3, "shared": 0.5}


def _rows(sizes: Floats, usual: int) -> Ints:
    """Each row's conversation."""
    return np.repeat(np.arange(len(sizes)), np.maximum(2, usual * sizes).astype(int))


def switch_intervals(sizes: Floats, random: Random) -> dict[str, Estimate]:
    """A model's scores, an ablation's fall, and the differences that `compare` gives."""
    talk = _rows(sizes, 200)
    rate, shared, *own = random.normal(0, [[0.5], [0.3], [0.2], [0.2]], (4, len(sizes)))
    switch = random.random(len(talk)) < expit(-1 + rate[talk])
    noise, models = random.normal(size=len(talk)), []
    for skill in (1.8 + shared + own[0], 1.6 + shared + own[1]):
        logits = skill[talk] * switch - 1.2 + 0.8 * noise + 0.6 * random.normal(size=len(talk))
        models.append(breakdown.Guesses(expit(logits).round(2), logits > 0))

    examples = [Boundary(str(t), 1, 1, s, False) for t, s in zip(talk, switch, strict=True)]
    every = {"all": np.ones(len(talk), bool)}
    scores = breakdown.break_down(examples, {"": models[0]}, every, {})["all"].models[""]
    without = {"": models[1].probability}
    fall = breakdown.ablations(examples, models[0].probability, without, {})[""].fall
    tables = [breakdown.switch_table(examples, guesses, {}) for guesses in models]
    first, second = (table.scorer(breakdown.SWITCH_SCORES) for table in tables)
    compared = bootstrap(difference(first, second), tables[0].count(switch))
    return {
        **{name: scores[name] for name in ("f1", "average_precision")},
        "fall without a family": fall,
        **{f"compare {name}": found for name, found in compared.items()},
    }


def reply_intervals(sizes: Floats, random: Random) -> dict[str, Estimate]:
    """The differences between two generators that `compare` gives."""
    replies = np.bincount(_rows(sizes, 60))
    human = random.poisson(replies * 10 * random.lognormal(0, 0.3, len(sizes)))
    ease, scorers = random.normal(0, 0.3, len(sizes)), []
    for length in (9, 8):
        words = replies + random.poisson(replies * length * random.lognormal(0, 0.2, len(sizes)))
        skill = ease + random.normal(0, 0.15, len(sizes))
        shared = random.binomial(words, expit(skill - 1.7))
        pairs = random.binomial(words - replies, expit(skill - 3.5))
        counts = np.column_stack([replies, words, human, shared, words - replies, pairs])
        scorers.append(partial(bleu_and_length, counts.astype(float)))
    found = bootstrap(difference(*scorers), replies)
    return {f"compare {name}": own for name, own in found.items()}


class _Adder:
    """A classifier for replies that are numbers: their sum tells the style."""

    def predict(self, documents: Sequence[str]) -> Ints:
        return np.array([sum(map(int, text.split())) > 0 for text in documents], np.int64)


def style_intervals(sizes: Floats, random: Random) -> dict[str, Estimate]:
    """A kit's macro F1. Both styles are in each conversation, which leans towards one of them."""
    talk = _rows(sizes, 100)
    label, seed = np.arange(len(talk)) % 2, random.integers(2**31)
    speaker = 2 * talk + label
    habits = (
        random.normal(0, 0.2, len(sizes))[talk] + random.normal(0, 0.2, 2 * len(sizes))[speaker]
    )
    words = (100 * (0.4 * label - 0.2 + habits + random.normal(size=len(talk)))).astype(int)
    part = np.full(len(talk), TEST)
    replies: Any = SimpleNamespace(
        settings=SimpleNamespace(pool=20),
        unit=talk,
        unit_name="conversation",
        speaker=speaker,
        evidence=Evidence("replies", {}, talk, talk, part),
        rows=lambda *_: np.arange(len(talk)),
        text=lambda rows: words[rows].astype(str).tolist(),
        random=lambda *purpose: np.random.default_rng([seed, *repr(purpose).encode()]),
    )
    scheme = Scheme("2-way", "speaker", [Style("a", "a"), Style("b", "b")], label)
    has_interval = len(sizes) < _POPULATION and not scheme.reasons_against_an_interval(replies)
    test = Sample(replies, scheme, replies.rows())
    return {"macro F1": estimate_f1(cast(Any, _Adder()), test, has_interval)}


def odds_intervals(sizes: Floats, random: Random) -> dict[str, Estimate]:
    """The log odds ratios of `describe`: two between speakers, and one within."""
    if len(sizes) == _POPULATION:
        return {name: Estimate(value) for name, value in _ODDS.items()}
    talk, people = _rows(sizes, 200), 2 * len(sizes)
    speaker = 2 * talk + np.arange(len(talk)) % 2
    table = DataFrame({"conversation": talk, "speaker": speaker, "partner": speaker ^ 1})
    table["age"] = random.integers(18, 70, people)[speaker] - 40
    table["gender"] = random.permutation(np.arange(people) % 2)[speaker]
    table["shared"] = 1 * (random.random(len(talk)) < 0.3)
    logits = -1.5 + sum(effect * table[name] for name, effect in _ODDS.items())
    logits += random.normal(0, 0.6, people)[speaker] + random.normal(0, 0.4, len(sizes))[talk]
    table["mixed"] = 1 * (random.random(len(talk)) < expit(logits))
    model = regress("mixed ~ age + gender + shared + (1 | speaker) + (1 | conversation)", table)
    return {t.term: Estimate(t.estimate, np.log(t.low), np.log(t.high)) for t in model.terms}


@cache
def _truth(simulation: Simulation) -> dict[str, Estimate]:
    with patch("sociolect.statistics.intervals.supports_an_interval", return_value=False):
        return simulation(np.ones(_POPULATION), np.random.default_rng(1))


def coverage(
    simulation: Simulation, conversations: int, spread: float, corpora: int
) -> dict[str, tuple[float, float]]:
    """For each interval: the share of those printed that cover the truth, and the share printed."""
    random, truth = np.random.default_rng([conversations, int(10 * spread)]), _truth(simulation)
    covered: dict[str, list[bool]] = defaultdict(list)
    for _ in range(corpora):
        for name, found in simulation(random.lognormal(0, spread, conversations), random).items():
            if not isnan(found.low):
                covered[name].append(found.low <= truth[name].value <= found.high)
    return {name: (float(np.mean(own)), len(own) / corpora) for name, own in covered.items()}


def main(corpora: str = "1000", *kinds: str) -> None:
    """Print a row for each interval, with a cell for each number and spread of conversations."""
    simulations: dict[str, Simulation] = {
        "switches": switch_intervals,
        "replies": reply_intervals,
        "styles": style_intervals,
        "odds": odds_intervals,
    }
    cases = [(count, name) for name in SPREADS for count in CONVERSATIONS]
    print(" " * 26 + "".join(f"{f'{count} {name}':>16}" for count, name in cases))
    for kind in kinds or simulations:
        found = [coverage(simulations[kind], n, SPREADS[name], int(corpora)) for n, name in cases]
        for score in _truth(simulations[kind]):
            cells = (
                "{:.1%} ({:.0%})".format(*own[score]) if score in own else "none" for own in found
            )
            print(f"{score:26}" + "".join(f"{cell:>16}" for cell in cells), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
