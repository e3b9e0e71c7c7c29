"""Several corpora side by side, each in its own languages, with tests of whether they differ."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pandas import DataFrame, concat
from scipy.special import chdtrc, ndtri

from sociolect.mixing.description import Description
from sociolect.mixing.utterances import ChoiceColumns
from sociolect.results.analysis import Analysis
from sociolect.results.frames import write_frame
from sociolect.statistics import LEVEL
from sociolect.statistics.defaults import random_intercepts
from sociolect.statistics.model import Effect, Model, OutcomeWords
from sociolect.statistics.regression import regress

FOLLOWING = "following"  # stands for the effect of the partner's language, whichever that is


class CorpusEffect(NamedTuple):
    """One corpus's estimate of an effect, and the model that gives it."""

    effect: Effect
    model: Model


class Difference(NamedTuple):
    """An effect in each corpus that has it, by the corpus's name, and a test of their equality."""

    term: str
    estimates: Mapping[str, CorpusEffect]
    chi_square: float
    p: float


@dataclass(repr=False, eq=False, kw_only=True)
class Communities(Analysis):
    """Several corpora's descriptions, and whether their effects differ.

    Attributes:
        descriptions: Each corpus's `Description`, by its name.
        warnings, notes: Those of all the descriptions.
    """

    descriptions: Mapping[str, Description]

    @property
    def corpus(self) -> DataFrame:
        """A row of measures for each corpus."""
        rows = [
            description.corpus.assign(corpus=name, languages=" ".join(description.languages))
            for name, description in self.descriptions.items()
        ]
        return concat(rows).set_index(["corpus", "languages"]).reset_index()

    @property
    def differences(self) -> DataFrame:
        """A row for each effect in each corpus, with the test of whether the corpora differ."""
        rows = [
            (term, effect.contrast, name, effect.odds_ratio, effect.low, effect.high, chi_square, p)
            for term, estimates, chi_square, p in compare_effects(self.descriptions)
            for name, (effect, _) in estimates.items()
        ]
        columns = ("term", "contrast", "corpus", "odds_ratio", "low", "high", "chi_square", "p")
        return DataFrame(rows, columns=columns)

    @cached_property
    def amount_model(self) -> Model:
        """The model of whether an utterance of some length is likelier to mix in one corpus."""
        tables = []
        for name, description in self.descriptions.items():
            table = description.utterances[["mixed", "clear"]].assign(corpus=name)
            for unit in ("speaker", "partner", "conversation"):
                table[unit] = f"{name}/" + description.utterances[unit].astype("string")
            tables.append(table)
        rows = concat(tables, ignore_index=True)
        terms = ["corpus", "log(clear)"] if rows["clear"].nunique() > 1 else ["corpus"]
        formula = f"mixed ~ {' + '.join(terms + random_intercepts(rows))}"
        words = OutcomeWords(noun="how much the corpora mix", predicate="is mixed")
        return regress(formula, rows, outcome_words={"mixed": words})

    def _figures(self) -> dict[str, Any]:
        return {
            "corpora": {name: corpus.metrics for name, corpus in self.descriptions.items()},
            "amount_model": self.amount_model.summary,
            "differences": self.differences.to_dict("records"),
        }

    def _write_rows(self, folder: Path) -> None:
        write_frame(folder / "corpus.csv", self.corpus)
        write_frame(folder / "differences.csv", self.differences)
        for name, description in self.descriptions.items():
            description.write_into(folder / name)


def by_distinct_name(descriptions: Sequence[Description]) -> dict[str, Description]:
    """Name each description for its folder. One whose name is taken gets a number."""
    totals = Counter(description.name for description in descriptions)
    n_seen = Counter[str]()
    named = {}
    for description in descriptions:
        name = description.name
        n_seen[name] += 1
        is_taken = totals[name] > 1 or name in ("tables", "model_rows")
        named[f"{name} {n_seen[name]}" if is_taken else name] = description
    return named


def compare_effects(descriptions: Mapping[str, Description]) -> list[Difference]:
    """Test each effect that two corpora or more have."""
    alike: dict[tuple[str, str, str], dict[str, CorpusEffect]] = {}
    for name, description in descriptions.items():
        for term, estimate in _comparable_effects(description):
            key = (term, estimate.model.unit, estimate.effect.contrast)
            alike.setdefault(key, {})[name] = estimate
    return [
        Difference(term, estimates, *_cochrans_q([effect for effect, _ in estimates.values()]))
        for (term, _, _), estimates in alike.items()
        if len(estimates) > 1
    ]


def _comparable_effects(description: Description) -> Iterator[tuple[str, CorpusEffect]]:
    """Yield the effects that mean the same in any pair of languages, each with a common name."""
    mixing = description.mixing_model
    for name in mixing.factors:
        # An interaction that one corpus drops would leave main effects that mean different things.
        model = mixing.checked if mixing.checked and name in mixing.checked_factors else mixing
        if name in model.factors and name not in model.controls:
            for effect in model.factors[name].effects:
                yield effect.term, CorpusEffect(effect, model)
    choice = description.choice_model
    following = choice.term(ChoiceColumns.of(description.languages[1]).partner)
    if following:
        yield FOLLOWING, CorpusEffect(following, choice)


def _cochrans_q(effects: Sequence[Effect]) -> tuple[float, float]:
    """Compute Cochran's Q of independent estimates, and its p.

    Each weight is taken from an interval's width, so that it allows for few degrees of freedom.
    """
    estimates = np.array([effect.estimate for effect in effects])
    margins = np.array([effect.margin for effect in effects])
    weights = (ndtri(1 - LEVEL / 2) / margins) ** 2
    q = float(weights @ (estimates - np.average(estimates, weights=weights)) ** 2)
    return q, float(chdtrc(len(effects) - 1, q))
