"""Leave out the rows and the terms that would keep a regression from having one finite optimum."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from pandas import Series

from sociolect.arrays import Floats, Mask
from sociolect.errors import format_count, format_list, plural
from sociolect.statistics import FEWEST_FOR_AN_INTERVAL, NoFitError
from sociolect.statistics.design import (
    TRUTH_VALUES,
    Coefficient,
    Design,
    combination_numbers,
    model_matrix,
)
from sociolect.statistics.fitting import logistic_steps, orthonormal
from sociolect.statistics.formulas import RandomTerm, Term, term_name
from sociolect.statistics.model import Level, OutcomeWords
from sociolect.statistics.support import FEWEST_UNITS, Support

FEWEST_EVENTS = 10  # of the rarer outcome: for any model, and for each term of a sound one
_NEGLIGIBLE = 1e-7


@dataclass(frozen=True)
class FixedPart:
    """A model matrix, some of whose columns may follow from earlier ones.

    Attributes:
        matrix, coefficients: As `model_matrix` gives them.
        is_fitted: For each column, whether it adds to the earlier ones. lme4 drops the others too.
        dependencies: For each other column, the weights by which the columns add up to nothing.
    """

    matrix: Floats
    coefficients: Sequence[Coefficient]
    is_fitted: Mask
    dependencies: Floats

    def is_estimable(self, contrast: Floats) -> bool:
        """Tell whether a weighted sum of coefficients is the same whichever columns are dropped."""
        sizes = np.abs(self.dependencies) @ np.abs(contrast)
        return bool(contrast.any() and (np.abs(self.dependencies @ contrast) <= 1e-4 * sizes).all())


@dataclass
class Omissions:
    """What has been left out of a model.

    Attributes:
        knockouts: The levels that have one outcome throughout.
        row_notes: A sentence for each reason why rows are left out.
        term_notes: A clause for each term that is left out.
    """

    knockouts: list[Level] = field(default_factory=list)
    row_notes: list[str] = field(default_factory=list)
    term_notes: list[str] = field(default_factory=list)


def make_estimable(
    design: Design, unit: str, words: OutcomeWords
) -> tuple[Design, FixedPart, Omissions]:
    """Reduce a design to the rows and terms that can be estimated, and say what was left out.

    Raises:
        NoFitError: If too little remains.
    """
    omissions = Omissions()
    model_matrix(design.values[:0], design.formula.terms)  # refuses too many terms at once
    if design.is_linear:
        design, fixed = _with_estimable_terms(design, omissions)
        design = _with_useful_random_terms(design, omissions)
        _check_variation(design, unit)
        return design, fixed, omissions

    _check_outcomes(design, unit)
    while True:
        design = _without_knockouts(design, unit, words, omissions)
        design, fixed = _with_estimable_terms(design, omissions)
        is_certain, factors = _find_separation(design, fixed)
        if not is_certain.any():
            return _with_useful_random_terms(design, omissions), fixed, omissions
        names = format_list(f"“{factor}”" for factor in factors)
        reason = f"The outcome follows without fail from {names}"
        n_certain = int(design.weights[is_certain].sum())
        omissions.row_notes.append(
            f"{reason} in {format_count(n_certain, unit)} (separation), so those are left out."
        )
        design = design.with_rows(~is_certain)
        _check_remainder(design, unit, f"{reason} (separation)")


def _with_estimable_terms(design: Design, omissions: Omissions) -> tuple[Design, FixedPart]:
    design = _without_constants(design, omissions)
    design = _with_sound_references(design)
    return _without_collinear_terms(design, omissions)


def _check_variation(design: Design, unit: str) -> None:
    """Refuse a measurement whose residuals can't be told from a random intercept."""
    for random in design.formula.random:
        n_values = Series(design.outcome).groupby(design.group_numbers(random.group)).nunique()
        if random.has_intercept and n_values.max() == 1:
            group = term_name(random.group)
            raise NoFitError(
                f"it never varies within one “{group}”. That random effect takes several "
                f"{plural(unit)} in a group, each with a measurement of its own."
            )


def _check_outcomes(design: Design, unit: str) -> None:
    if min(design.n_outcomes, design.n_observations - design.n_outcomes) < FEWEST_EVENTS:
        raise NoFitError(
            f"it happens in {design.n_outcomes:,} of the "
            f"{format_count(design.n_observations, unit)} that it can use. A model takes "
            f"{FEWEST_EVENTS} in which it does, and as many in which it doesn't."
        )


def _check_remainder(design: Design, unit: str, reason: str) -> None:
    """Refuse the rows that remain after some were left out, if they are too few."""
    n_rarer = min(design.n_outcomes, design.n_observations - design.n_outcomes)
    if n_rarer < FEWEST_EVENTS or design.n_independent_groups < FEWEST_FOR_AN_INTERVAL:
        raise NoFitError(
            f"{reason[0].lower()}{reason[1:]}, and too few other {plural(unit)} remain. Leave that "
            "term out of the formula."
        )


def _without_knockouts(
    design: Design, unit: str, words: OutcomeWords, omissions: Omissions
) -> Design:
    """Leave out each level, or cell of an interaction, that has one outcome throughout."""
    n_rows_before = len(design.outcome)
    for term in design.formula.terms_and_slopes:
        columns = [design.levels_of(name) for name in term]
        categories = [column for column in columns if column is not None]
        if len(categories) < len(term):
            continue
        cells = combination_numbers([column.codes for column in categories])
        shares = np.bincount(cells, design.outcome) / np.bincount(cells)
        for share in (0, 1):
            if not (shares == share).any():
                continue
            knocked_out = np.flatnonzero(shares == share)
            conditions = [
                _record_knockout(design, term, cells == n, omissions) for n in knocked_out
            ]
            where = format_list(dict.fromkeys(sorted(conditions)), separator=", or where ")
            reason = f"{'Every' if share else 'No'} {unit} {words.predicate} where {where}"
            n_left_out = int(design.weights[shares[cells] == share].sum())
            those = "that one is" if n_left_out == 1 else f"those {n_left_out:,} are"
            omissions.row_notes.append(f"{reason} (a knockout), so {those} left out.")
        is_kept = (shares[cells] > 0) & (shares[cells] < 1)
        if not is_kept.all():
            design = design.with_rows(is_kept)
            _check_remainder(design, unit, f"{reason} (a knockout)")
    if len(design.outcome) < n_rows_before:  # without those rows, another level may be one
        return _without_knockouts(design, unit, words, omissions)
    return design


def _record_knockout(design: Design, term: Term, in_cell: Mask, omissions: Omissions) -> str:
    """Keep a knockout's counts for the table, and return the words for where it is."""
    row = design.values[list(term)].iloc[int(in_cell.argmax())]
    levels = [value if isinstance(value, str) else f"{value:g}" for value in row]
    if Support(design).singles_out(term, in_cell):
        return f"“{term_name(term)}” has a value that under {FEWEST_UNITS} people have"

    cell = design.with_rows(in_cell)
    knockout = Level(
        factor=term_name(term),
        level=":".join(levels),
        rows=cell.n_observations,
        outcomes=cell.n_outcomes,
        speakers=cell.count("speaker"),
        mean=cell.mean(),
    )
    omissions.knockouts.append(knockout)
    conditions = []
    for name, level in zip(term, levels, strict=True):
        is_quoted = design.is_category(name) and level not in TRUTH_VALUES
        conditions.append(f"“{name}” is “{level}”" if is_quoted else f"“{name}” is {level.lower()}")
    return " and ".join(conditions)


def _without_constants(design: Design, omissions: Omissions) -> Design:
    """Take each variable that has one value out of the terms, so that `g/x` becomes `x`."""
    formula = design.formula
    used = dict.fromkeys(name for term in formula.terms_and_slopes for name in term)
    constants = [name for name in used if design.values[name].nunique() < 2]
    if not constants:
        return design

    def reduced(terms: Sequence[Term]) -> tuple[Term, ...]:
        shorter = (tuple(name for name in term if name not in constants) for term in terms)
        return tuple(sorted(dict.fromkeys(term for term in shorter if term), key=len))

    explained = {knockout.factor for knockout in omissions.knockouts}
    for name in constants:
        if name not in explained:
            omissions.term_notes.append(f"“{name}” has one value throughout, so it is left out.")
    random = [replace(term, slopes=reduced(term.slopes)) for term in formula.random]
    random = [term for term in dict.fromkeys(random) if term.slopes or term.has_intercept]
    return replace(design, formula=formula.with_terms(reduced(formula.terms), random))


def _with_sound_references(design: Design) -> Design:
    """Set each category against the first of its levels that enough people have."""
    support = Support(design)
    values = design.values.copy(deep=False)
    for name in filter(design.is_category, values):
        levels = list(values[name].cat.categories)
        rare = support.rare_cells((name,))
        reference = next((level for level in levels if (level,) not in rare), levels[0])
        levels.sort(key=lambda level: level != reference)
        values[name] = values[name].cat.reorder_categories(levels)
    return replace(design, values=values)


def _without_collinear_terms(design: Design, omissions: Omissions) -> tuple[Design, FixedPart]:
    """Leave out each term that adds nothing to the earlier ones."""
    formula = design.formula
    fixed = fixed_part(design)
    terms_of_columns = [coefficient.term for coefficient in fixed.coefficients]
    fitted_terms = {terms_of_columns[place] for place in np.flatnonzero(fixed.is_fitted)}
    for term in formula.terms:
        if term in fitted_terms:
            continue
        is_own_column = np.array([other == term for other in terms_of_columns])
        is_involved = fixed.dependencies[is_own_column[~fixed.is_fitted]].any(axis=0)
        others = dict.fromkeys(terms_of_columns[place] for place in np.flatnonzero(is_involved))
        names = format_list(f"“{term_name(other)}”" for other in others if other not in ((), term))
        if names:
            omissions.term_notes.append(
                f"“{term_name(term)}” is collinear with {names}, so it is left out, and its effect "
                "is counted with that."
            )
        else:
            omissions.term_notes.append(
                f"“{term_name(term)}” has an empty cell, so it is left out."
            )
        terms = [other for other in formula.terms if other != term]
        smaller = replace(design, formula=formula.with_terms(terms, formula.random))
        return _without_collinear_terms(smaller, omissions)
    return design, fixed


def fixed_part(design: Design) -> FixedPart:
    """Make a design's model matrix, and find the columns that follow from earlier ones."""
    matrix, coefficients = model_matrix(design.values, design.formula.terms)
    means = matrix.mean(axis=0)
    centred = matrix - means
    products = centred.T @ centred
    variations = products.diagonal()
    is_constant = variations <= _NEGLIGIBLE**2 * len(matrix) * means**2

    fitted: list[int] = []
    dependencies = []
    for place in range(1, len(coefficients)):
        dependency = np.zeros(len(coefficients))
        dependency[place] = -1
        if not is_constant[place]:
            weights = np.linalg.solve(products[np.ix_(fitted, fitted)], products[fitted, place])
            unexplained = variations[place] - products[place, fitted] @ weights
            if unexplained > _NEGLIGIBLE * variations[place]:
                fitted.append(place)
                continue
            matters = weights**2 * variations[fitted] > _NEGLIGIBLE * variations[place]
            dependency[fitted] = weights * matters
        dependency[0] = -dependency @ means
        dependencies.append(dependency)
    return FixedPart(
        matrix=matrix,
        coefficients=coefficients,
        is_fitted=np.isin(np.arange(len(coefficients)), [0, *fitted]),
        dependencies=np.reshape(dependencies, (-1, len(coefficients))),
    )


def _find_separation(design: Design, fixed: FixedPart) -> tuple[Mask, list[str]]:
    """Find the rows whose outcome the terms predict without fail, and the terms that do so.

    Plain logistic regression has no optimum then. Newton's method keeps moving those rows' log
    odds by about 1 a step, along those terms, long after all else has settled.
    """
    matrix = fixed.matrix[:, fixed.is_fitted]
    columns, to_coefficients = orthonormal(matrix)
    *_, last_step = logistic_steps(columns, design.outcome, design.weights)
    is_certain = (columns @ last_step) * (2 * design.outcome - 1) > 0.1
    movements = np.abs(to_coefficients @ last_step) * matrix.std(axis=0)
    moving = np.flatnonzero(fixed.is_fitted)[movements > 1e-3 * movements.max()]
    return is_certain, list(dict.fromkeys(fixed.coefficients[place].factor for place in moving))


def _with_useful_random_terms(design: Design, omissions: Omissions) -> Design:
    """Leave out each random term that has too few groups, or that repeats an earlier one."""
    kept: list[RandomTerm] = []
    for random in design.formula.random:
        groups = design.group_numbers(random.group)
        repeated = [
            other.name
            for other in kept
            if replace(other, group=random.group) == random
            and np.array_equal(design.group_numbers(other.group), groups)
        ]
        if groups.max() + 1 < FEWEST_UNITS:
            reason = "it has too few groups"
        elif repeated:
            reason = f"it repeats {repeated[0]}"
        else:
            kept.append(random)
            continue
        omissions.term_notes.append(f"the random effect of {random.name} is left out, as {reason}.")
    if not kept:
        raise NoFitError("no random effect has enough groups. Add (1 | speaker).")
    if len(kept) == len(design.formula.random):
        return design
    return replace(design, formula=design.formula.with_terms(design.formula.terms, kept))
