"""Compare several corpora, each in its own languages, and test whether their effects differ."""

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
from sociolect.statistics import SIGNIFICANCE_LEVEL
from sociolect.statistics.defaults import random_intercepts
from sociolect.statistics.model import Effect, Model, OutcomeWords
from sociolect.statistics.regression import regress

# The effect of the partner's language has this name in every corpus, whatever its languages.
FOLLOWING_TERM = "following"
_RESERVED_FOLDERS = ("tables", "model_rows")


class CorpusEffect(NamedTuple):
    """One corpus's estimate of a regression effect, and the fitted model that it comes from."""

    effect: Effect
    model: Model


class Difference(NamedTuple):
    """One regression effect's estimates by corpus name, and a test of whether they are equal."""

    term: str
    estimates: Mapping[str, CorpusEffect]
    chi_square: float
    p: float


@dataclass(repr=False, eq=False, kw_only=True)
class Communities(Analysis):
    """The results of `describe` for several corpora, with tests of whether they differ.

    Attributes:
        descriptions: Each corpus's `Description`, by its name.
        warnings, notes: Those of all the descriptions, each led by its corpus's name.
    """

    descriptions: Mapping[str, Description]

    @property
    def corpus(self) -> DataFrame:
        """A table with a row of code-switching counts and indices for each corpus."""
        rows = [
            description.corpus.assign(corpus=name, languages=" ".join(description.languages))
            for name, description in self.descriptions.items()
        ]
        return concat(rows).set_index(["corpus", "languages"]).reset_index()

    @property
    def differences(self) -> DataFrame:
        """A row for each regression effect in each corpus, with a test that the corpora agree."""
        rows = []
        for difference in compare_effects(self.descriptions):
            for name, (effect, _) in difference.estimates.items():
                row = {
                    "term": difference.term,
                    "contrast": effect.contrast,
                    "corpus": name,
                    "odds_ratio": effect.odds_ratio,
                    "low": effect.low,
                    "high": effect.high,
                    "chi_square": difference.chi_square,
                    "p": difference.p,
                }
                rows.append(row)
        columns = ("term", "contrast", "corpus", "odds_ratio", "low", "high", "chi_square", "p")
        return DataFrame(rows, columns=columns)

    @cached_property
    def amount_model(self) -> Model:
        """The regression that tests whether the corpora differ in how often utterances are mixed.

        It is fitted to the utterances of all the corpora, and controls for utterance length.
        """
        tables = []
        for name, description in self.descriptions.items():
            table = description.utterances[["mixed", "clear"]].assign(corpus=name)
            # Two corpora may use one id for different people or conversations.
            for unit in ("speaker", "partner", "conversation"):
                table[unit] = f"{name}/" + description.utterances[unit].astype("string")
            tables.append(table)
        rows = concat(tables, ignore_index=True)
        terms = ["corpus"]
        if rows["clear"].nunique() > 1:
            terms.append("log(clear)")
        formula = f"mixed ~ {' + '.join(terms + random_intercepts(rows))}"
        words = OutcomeWords(noun="how much the corpora mix", predicate="is mixed")
        return regress(formula, rows, outcome_words={"mixed": words})

    def _counts_and_estimates(self) -> dict[str, Any]:
        return {
            "corpora": {name: corpus.metrics for name, corpus in self.descriptions.items()},
            "amount_model": self.amount_model.summary,
            "differences": self.differences.to_dict("records"),
        }

    def _write_data_tables(self, folder: Path) -> None:
        write_frame(folder / "corpus.csv", self.corpus)
        write_frame(folder / "differences.csv", self.differences)
        for name, description in self.descriptions.items():
            description.write_into(folder / name)


def by_distinct_name(descriptions: Sequence[Description]) -> dict[str, Description]:
    """Key each corpus's results by a unique name, which is also that of its output folder.

    A corpus's name gets a number if another corpus has it too, or if it is a reserved folder name.
    """
    totals = Counter(description.name for description in descriptions)
    n_seen = Counter[str]()
    by_name = {}
    for description in descriptions:
        name = description.name
        n_seen[name] += 1
        is_taken = totals[name] > 1 or name in _RESERVED_FOLDERS
        by_name[f"{name} {n_seen[name]}" if is_taken else name] = description
    return by_name


def compare_effects(descriptions: Mapping[str, Description]) -> list[Difference]:
    """Test, by Cochran's Q, whether each regression effect differs between the corpora.

    Only the effects that were estimated in two corpora or more are tested.
    """
    estimates_by_effect: dict[tuple[str, str, str], dict[str, CorpusEffect]] = {}
    for name, description in descriptions.items():
        for term, estimate in _comparable_effects(description):
            key = (term, estimate.model.unit, estimate.effect.contrast)
            estimates_by_effect.setdefault(key, {})[name] = estimate

    differences = []
    for (term, _, _), estimates in estimates_by_effect.items():
        if len(estimates) > 1:
            chi_square, p = _cochrans_q([estimate.effect for estimate in estimates.values()])
            differences.append(Difference(term, estimates, chi_square, p))
    return differences


def _comparable_effects(description: Description) -> Iterator[tuple[str, CorpusEffect]]:
    """Yield one corpus's regression effects that can be compared across language pairs.

    Each comes after a term name that is the same in every corpus, whatever its languages.
    """
    mixing_model = description.mixing_model
    for name in mixing_model.factors:
        # Unlike `Model.basis_for`, this never takes a simplified model. If only one corpus dropped
        # an interaction, the corpora's main effects would mean different things.
        model = mixing_model
        if mixing_model.checked and name in mixing_model.checked_factors:
            model = mixing_model.checked
        if name in model.factors and name not in model.controls:
            for effect in model.factors[name].effects:
                yield effect.term, CorpusEffect(effect, model)

    partner_column = ChoiceColumns.for_language(description.languages[1]).partner
    partner_effect = description.choice_model.term(partner_column)
    if partner_effect:
        yield FOLLOWING_TERM, CorpusEffect(partner_effect, description.choice_model)


def _cochrans_q(effects: Sequence[Effect]) -> tuple[float, float]:
    """Return Cochran's Q, which tests whether independent estimates differ, and its p-value.

    Each weight is taken from an interval's width, so that it allows for few degrees of freedom.
    """
    estimates = np.array([effect.estimate for effect in effects])
    margins = np.array([effect.margin for effect in effects])
    weights = (ndtri(1 - SIGNIFICANCE_LEVEL / 2) / margins) ** 2
    deviations = estimates - np.average(estimates, weights=weights)
    q = float(weights @ deviations**2)
    return q, float(chdtrc(len(effects) - 1, q))
