"""Choose the model of a token table, where the user gives no formula."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
from pandas import DataFrame, Series, get_dummies

from sociolect.arrays import Floats
from sociolect.corpora.model_labels import is_prediction_annotation
from sociolect.corpora.tables import column_name
from sociolect.errors import format_list
from sociolect.statistics import FEWEST_FOR_AN_INTERVAL, FEWEST_PEOPLE
from sociolect.statistics.defaults import LEAST_KNOWN, PEOPLE_A_TERM, column_terms
from sociolect.statistics.estimability import FEWEST_EVENTS
from sociolect.statistics.expressions import quoted
from sociolect.statistics.model import Model

_MOST_LEVELS = 12  # of a fixed factor. A category with more is a random effect
_MOST_GROUPINGS = 3  # besides the speaker
_MOST_SLOPES = 6
_FEWEST_EVENTS_EACH = 2  # of a speaker, on average, for her to have effects of her own
_NEARLY_ALL = 0.9
_NEARLY_THE_SAME = 0.95  # a correlation
_GROUPING = re.compile(
    r"(word|lexeme|lemma|verb|item|stimulus|file|recording|conversation|interview|session)(_?id)?"
)
_PLACE = re.compile(r"(token|row|line|utterance)?_?(id|index|number|no)?|start|end|time(stamp)?")


@dataclass
class TableDefaults:
    """The part that each column of a token table has in its default model.

    Attributes:
        factors: The fixed terms.
        groupings: The columns with a random intercept, from the speaker's on.
        left_out: The others, by the reason for it.
    """

    factors: list[str] = field(default_factory=list)
    groupings: list[str] = field(default_factory=list)
    left_out: dict[str, list[str]] = field(default_factory=dict)

    @property
    def notes(self) -> list[str]:
        """Sentences that list every column, and what became of it."""
        notes = [
            f"The default model has the factors {_named(self.factors) or 'none'}, and random "
            f"intercepts for {_named(self.groupings)}."
        ]
        for reason, names in self.left_out.items():
            notes.append(f"It leaves out {_named(names)}: {reason}.")
        return notes


def choose_columns(
    rows: DataFrame, outcome: str, speaker: str, personal: Collection[str]
) -> TableDefaults:
    """Go through a table's columns in their order, and take each that its rows can support.

    Args:
        rows: The tokens, whose `outcome` is 0 or 1, or a measurement.
        outcome, speaker: The names of those columns.
        personal: The columns that never vary within a speaker.
    """
    rows = rows[rows[speaker].notna()]
    n_people = rows[speaker].nunique()
    is_binary = rows[outcome].isin([0, 1]).all()
    n_events = _count_events(rows[outcome])
    defaults = TableDefaults(groupings=[speaker])
    matrix = np.ones((len(rows), 1))
    n_personal_terms = 0
    for name, values in rows.drop(columns=[outcome, speaker]).items():
        if is_prediction_annotation(column_name(name)):
            continue
        reason = _why_unusable(name, values, rows[outcome], is_binary)
        if not reason and is_a_grouping(name, values):
            if len(defaults.groupings) <= _MOST_GROUPINGS:
                defaults.groupings.append(name)
                continue
            reason = "there are random effects enough"
        if not reason:
            columns = _coded(values)
            wider = np.column_stack([matrix, columns])
            personal_terms = n_personal_terms + columns.shape[1]
            if name in personal and n_people < max(FEWEST_PEOPLE, PEOPLE_A_TERM * personal_terms):
                reason = "too few speakers for more terms that compare them"
            elif n_events < FEWEST_EVENTS * (wider.shape[1] - 1):
                reason = "too few tokens for more terms"
            elif not _are_independent(wider):
                reason = "it overlaps with earlier factors, so their effects can't be told apart"
            else:
                defaults.factors.append(name)
                matrix = wider
                if name in personal:
                    n_personal_terms = personal_terms
                continue
        defaults.left_out.setdefault(reason, []).append(name)
    if n_people == 1 and len(defaults.groupings) > 1:
        defaults.groupings.remove(speaker)
    return defaults


def default_formula(
    rows: DataFrame,
    outcome: str,
    speaker: str,
    defaults: TableDefaults,
    fit_untested: Callable[[str], Model],
) -> str:
    """Write the default formula. Speakers get their own effect of a factor if that lowers the AIC.

    Where they do differ in it, a model without that would find effects that aren't there.
    """
    terms = column_terms(rows, defaults.factors)
    terms += [f"(1 | {quoted(name)})" for name in defaults.groupings]
    formula = f"{quoted(outcome)} ~ {' + '.join(terms)}"
    n_events = _count_events(rows.loc[rows[speaker].notna(), outcome])
    if n_events < _FEWEST_EVENTS_EACH * rows[speaker].nunique():
        return formula
    plain = fit_untested(formula).quality
    if plain is None:
        return formula

    gains = {}
    for name in defaults.factors:
        n_comparing = (rows.groupby(speaker)[name].nunique() > 1).sum()
        if n_comparing < FEWEST_FOR_AN_INTERVAL:
            continue
        slope = f"(1 | {quoted(speaker)}:{quoted(name)})"
        if rows[name].dtype == float:
            slope = f"(0 + scale({quoted(name)}) | {quoted(speaker)})"
        quality = fit_untested(f"{formula} + {slope}").quality
        if quality and quality.aic < plain.aic:
            gains[slope] = plain.aic - quality.aic
    slopes = sorted(gains, key=gains.__getitem__, reverse=True)[:_MOST_SLOPES]
    while len(slopes) > 1 and fit_untested(" + ".join([formula, *slopes])).fit is None:
        slopes.pop()
    return " + ".join([formula, *slopes])


def _count_events(outcome: Series) -> int:
    """Count the tokens of the rarer variant, or all those of a measurement."""
    if outcome.isin([0, 1]).all():
        return int(min(outcome.sum(), len(outcome) - outcome.sum()))
    return len(outcome)


def _why_unusable(name: str, values: Series, outcome: Series, is_binary: bool) -> str | None:
    is_quantity = values.dtype == float
    if values.notna().mean() < LEAST_KNOWN:
        return f"unknown for over {1 - LEAST_KNOWN:.0%} of the tokens"
    if values.nunique() < 2:
        return "one value throughout"
    if is_quantity and _PLACE.fullmatch(column_name(name)):
        return "it only numbers or times the tokens"
    if is_a_grouping(name, values) and values.nunique() > values.count() / 2:
        return "most of its values occur only once"
    if is_quantity:
        gives_outcome = outcome.nunique() > 1 and abs(values.corr(outcome)) > _NEARLY_THE_SAME
    else:
        has_one_outcome = outcome.groupby(values).transform("nunique") == 1
        gives_outcome = is_binary and has_one_outcome.groupby(outcome).mean().min() > _NEARLY_ALL
    return "it all but repeats the outcome" if gives_outcome else None


def is_a_grouping(name: str, values: Series) -> bool:
    """Tell whether a column names words, recordings or the like, and is no factor."""
    if _GROUPING.fullmatch(column_name(name)) and values.nunique() >= FEWEST_FOR_AN_INTERVAL:
        return True
    return bool(values.dtype != float and values.nunique() > _MOST_LEVELS)


def _coded(values: Series) -> Floats:
    """Make a factor's columns of a model matrix. They are NaN where it is unknown."""
    if values.dtype == float:
        return np.asarray((values - values.mean()) / values.std())[:, None]
    return np.asarray(get_dummies(values, drop_first=True, dtype=float).mask(values.isna(), axis=0))


def _are_independent(matrix: Floats) -> bool:
    known = matrix[~np.isnan(matrix).any(axis=1)]
    return bool(np.linalg.matrix_rank(known.T @ known, hermitian=True) == matrix.shape[1])


def _named(columns: Sequence[str]) -> str:
    return format_list((f"“{name}”" for name in columns), 40)
