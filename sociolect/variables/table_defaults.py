"""Choose the default model of a token table, for when the user gives no formula."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
from pandas import DataFrame, Series, get_dummies

from sociolect.arrays import Floats
from sociolect.corpora.model_labels import is_prediction_annotation
from sociolect.corpora.tables import column_name
from sociolect.errors import format_list
from sociolect.statistics import MIN_CLUSTERS_FOR_INTERVAL, MIN_PEOPLE_FOR_FINDING
from sociolect.statistics.defaults import MIN_KNOWN_SHARE, MIN_PEOPLE_PER_TERM, column_terms
from sociolect.statistics.estimability import MIN_EVENTS
from sociolect.statistics.expressions import quote_column_name
from sociolect.statistics.model import Model

_MAX_FIXED_LEVELS = 12  # a categorical column with more becomes a random effect
_MAX_RANDOM_INTERCEPTS = 4  # including the speaker's
_MAX_RANDOM_SLOPES = 6
_MIN_EVENTS_PER_SPEAKER = 2  # on average, for any random slope to be tried
_MAX_COLUMNS_LISTED = 40

# A column nearly duplicates the outcome if it exceeds one of these.
_MAX_SHARE_DETERMINED = 0.9  # of each variant's tokens, in levels that have only that variant
_MAX_CORRELATION = 0.95

_GROUPING_COLUMN = re.compile(
    r"(word|lexeme|lemma|verb|item|stimulus|file|recording|conversation|interview|session)(_?id)?"
)
_POSITION_COLUMN = re.compile(
    r"(token|row|line|utterance)?_?(id|index|number|no)?|start|end|time(stamp)?"
)


@dataclass
class DefaultColumns:
    """Which columns of a token table are fixed effects, random effects or unused, by default.

    Attributes:
        fixed: The columns that are fixed effects.
        random: The columns that get a random intercept, with the speaker first.
        left_out: The other columns, grouped by the reason for leaving them out.
    """

    fixed: list[str] = field(default_factory=list)
    random: list[str] = field(default_factory=list)
    left_out: dict[str, list[str]] = field(default_factory=dict)

    @property
    def notes(self) -> list[str]:
        """Sentences on which columns the default regression uses, and why it omits the rest."""
        factors = f"the factors {_quote_columns(self.fixed)}" if self.fixed else "no factors"
        notes = [
            f"The default model has {factors}, and random intercepts for "
            f"{_quote_columns(self.random)}."
        ]
        for reason, columns in self.left_out.items():
            notes.append(f"It leaves out {_quote_columns(columns)}: {reason}.")
        return notes


def choose_default_predictors(
    rows: DataFrame, outcome: str, speaker: str, speaker_attributes: Collection[str]
) -> DefaultColumns:
    """Choose the fixed and random effects of a token table's default regression.

    The columns are taken in order, and each is added if the data can support it.

    Args:
        rows: The tokens.
        outcome: The column that is modelled, which holds 0 and 1, or a measurement.
        speaker: The column that identifies the speaker.
        speaker_attributes: The columns that never vary within a speaker.
    """
    rows = rows[rows[speaker].notna()]
    n_speakers = rows[speaker].nunique()
    is_binary = rows[outcome].isin([0, 1]).all()
    n_events = _count_events(rows[outcome])
    columns = DefaultColumns(random=[speaker])
    design = np.ones((len(rows), 1))
    n_speaker_terms = 0

    def leave_out(column: str, reason: str) -> None:
        columns.left_out.setdefault(reason, []).append(column)

    for column, values in rows.drop(columns=[outcome, speaker]).items():
        if is_prediction_annotation(column_name(column)):
            continue
        reason = _unusable_reason(column, values, rows[outcome], is_binary)
        if reason:
            leave_out(column, reason)
            continue
        if is_grouping_column(column, values):
            if len(columns.random) < _MAX_RANDOM_INTERCEPTS:
                columns.random.append(column)
            else:
                leave_out(column, f"there are already {_MAX_RANDOM_INTERCEPTS} random intercepts")
            continue

        new_terms = _design_columns(values)
        n_new_terms = new_terms.shape[1]
        extended_design = np.column_stack([design, new_terms])
        n_terms = extended_design.shape[1] - 1  # without the intercept
        min_speakers = max(
            MIN_PEOPLE_FOR_FINDING, MIN_PEOPLE_PER_TERM * (n_speaker_terms + n_new_terms)
        )
        if column in speaker_attributes and n_speakers < min_speakers:
            leave_out(column, "too few speakers for more between-speaker terms")
        elif n_events < MIN_EVENTS * n_terms:
            leave_out(column, "too few tokens for more terms")
        elif not _has_full_rank(extended_design):
            leave_out(column, "collinear with earlier factors, so the effects can't be separated")
        else:
            columns.fixed.append(column)
            design = extended_design
            if column in speaker_attributes:
                n_speaker_terms += n_new_terms

    if n_speakers == 1 and len(columns.random) > 1:
        columns.random.remove(speaker)
    return columns


def default_formula(
    rows: DataFrame,
    outcome: str,
    speaker: str,
    columns: DefaultColumns,
    fit_without_tests: Callable[[str], Model],
) -> str:
    """Return a token table's default regression formula, with the random slopes that lower AIC.

    The slopes are by speaker. Where speakers do differ in a factor's effect, a model without its
    slope would find effects that aren't there. `columns` lists the fixed effects and the random
    intercepts. `fit_without_tests` fits a candidate formula, and needn't test its terms.
    """
    terms = column_terms(rows, columns.fixed)
    terms += [f"(1 | {quote_column_name(column)})" for column in columns.random]
    formula = f"{quote_column_name(outcome)} ~ {' + '.join(terms)}"
    n_events = _count_events(rows.loc[rows[speaker].notna(), outcome])
    if n_events < _MIN_EVENTS_PER_SPEAKER * rows[speaker].nunique():
        return formula
    baseline = fit_without_tests(formula).quality
    if baseline is None:
        return formula

    aic_gains = {}
    for column in columns.fixed:
        n_speakers_with_variation = (rows.groupby(speaker)[column].nunique() > 1).sum()
        if n_speakers_with_variation < MIN_CLUSTERS_FOR_INTERVAL:
            continue
        if rows[column].dtype == float:
            slope = f"(0 + scale({quote_column_name(column)}) | {quote_column_name(speaker)})"
        else:
            slope = f"(1 | {quote_column_name(speaker)}:{quote_column_name(column)})"
        quality = fit_without_tests(f"{formula} + {slope}").quality
        if quality and quality.aic < baseline.aic:
            aic_gains[slope] = baseline.aic - quality.aic

    slopes = sorted(aic_gains, key=lambda slope: aic_gains[slope], reverse=True)
    slopes = slopes[:_MAX_RANDOM_SLOPES]
    # Each slope can be fitted alone. Drop the least useful until they can be fitted together.
    while len(slopes) > 1 and fit_without_tests(" + ".join([formula, *slopes])).fit is None:
        slopes.pop()
    return " + ".join([formula, *slopes])


def is_grouping_column(column: str, values: Series) -> bool:
    """Return whether a column should get a random intercept, and not be a fixed effect.

    It should if it has a name such as `word` and enough distinct values, or if it is categorical
    with too many levels for a fixed effect.
    """
    has_grouping_name = _GROUPING_COLUMN.fullmatch(column_name(column))
    if has_grouping_name and values.nunique() >= MIN_CLUSTERS_FOR_INTERVAL:
        return True
    return bool(values.dtype != float and values.nunique() > _MAX_FIXED_LEVELS)


def _count_events(outcome: Series) -> int:
    """Count a regression's events: the tokens of the rarer 0/1 outcome, or all if it is numeric."""
    if outcome.isin([0, 1]).all():
        return int(min(outcome.sum(), len(outcome) - outcome.sum()))
    return len(outcome)


def _unusable_reason(column: str, values: Series, outcome: Series, is_binary: bool) -> str | None:
    """Return why a column can be neither a fixed nor a random effect, or None if it can."""
    is_numeric = values.dtype == float
    if values.notna().mean() < MIN_KNOWN_SHARE:
        return f"missing for over {1 - MIN_KNOWN_SHARE:.0%} of the tokens"
    if values.nunique() < 2:
        return "the same for every token"
    if is_numeric and _POSITION_COLUMN.fullmatch(column_name(column)):
        return "only a row number or a time"
    if is_grouping_column(column, values) and values.nunique() > values.count() / 2:
        return "most values occur only once"

    if is_numeric:
        duplicates_outcome = outcome.nunique() > 1 and abs(values.corr(outcome)) > _MAX_CORRELATION
    else:
        is_determined = outcome.groupby(values).transform("nunique") == 1
        share_determined = is_determined.groupby(outcome).mean().min()
        duplicates_outcome = is_binary and share_determined > _MAX_SHARE_DETERMINED
    return "nearly a recoding of the outcome" if duplicates_outcome else None


def _design_columns(values: Series) -> Floats:
    """Return a factor's design matrix columns: z-scores or dummies, and NaN where it is missing."""
    if values.dtype == float:
        return np.asarray((values - values.mean()) / values.std())[:, None]
    dummies = get_dummies(values, drop_first=True, dtype=float)
    return np.asarray(dummies.mask(values.isna(), axis=0))


def _has_full_rank(design: Floats) -> bool:
    """Return whether a design matrix's columns are linearly independent on its complete rows."""
    complete_rows = design[~np.isnan(design).any(axis=1)]
    rank = np.linalg.matrix_rank(complete_rows.T @ complete_rows, hermitian=True)
    return bool(rank == design.shape[1])


def _quote_columns(columns: Sequence[str]) -> str:
    return format_list((f"“{column}”" for column in columns), _MAX_COLUMNS_LISTED)
