"""Make a regression estimable, by dropping knockouts, separated rows and collinear terms."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from pandas import Series

from sociolect.arrays import Floats, Mask
from sociolect.errors import format_count, format_list, plural
from sociolect.statistics import MIN_CLUSTERS_FOR_INTERVAL, NoFitError
from sociolect.statistics.clusters import MIN_CLUSTERS, Clusters
from sociolect.statistics.design import (
    TRUTH_VALUES,
    Coefficient,
    Design,
    combination_codes,
    design_matrix,
)
from sociolect.statistics.fitting import logistic_steps, orthonormalise
from sociolect.statistics.formulas import RandomTerm, Term, term_name, variables_in
from sociolect.statistics.model import Level, OutcomeWords

# Rows of the rarer outcome. A model needs this many, and warns if it has fewer for each term.
MIN_EVENTS = 10
_MIN_SEPARATED_STEP = 0.1  # a row whose log odds still move this far in the last step is separated
_MIN_SEPARATING_SHARE = 1e-3  # of the largest movement, for a coefficient to count as a cause
_RANK_TOLERANCE = 1e-7


@dataclass(frozen=True)
class FixedEffectsMatrix:
    """The design matrix of the fixed effects, which may be rank-deficient.

    Attributes:
        matrix, coefficients: The result of `design_matrix`.
        is_fitted: For each column, whether it is linearly independent of the earlier columns. The
            others are dropped, as in lme4.
        dependencies: A basis of the null space, with one row for each dropped column.
    """

    matrix: Floats
    coefficients: Sequence[Coefficient]
    is_fitted: Mask
    dependencies: Floats

    def is_estimable(self, contrast: Floats) -> bool:
        """Return whether a contrast is estimable: the same whichever columns are dropped."""
        tolerances = 1e-4 * (np.abs(self.dependencies) @ np.abs(contrast))
        is_orthogonal = np.abs(self.dependencies @ contrast) <= tolerances
        return bool(contrast.any() and is_orthogonal.all())


@dataclass
class Omissions:
    """The rows and terms that were left out of a model, with the reasons.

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
) -> tuple[Design, FixedEffectsMatrix, Omissions]:
    """Reduce a regression's data to the rows and terms whose effects can be estimated.

    It returns the reduced data, its fixed-effects matrix, and a record of what was left out. `unit`
    (the word for a row) and `words` are used in messages.

    Raises:
        NoFitError: If too little remains.
    """
    omissions = Omissions()
    design_matrix(design.values[:0], design.formula.terms)  # fail early on too many terms
    if design.is_linear:
        design, fixed = _with_estimable_terms(design, omissions)
        design = _with_estimable_random_terms(design, omissions)
        _check_within_group_variation(design, unit)
        return design, fixed, omissions

    _check_enough_events(design, unit)
    while True:
        design = _without_knockouts(design, unit, words, omissions)
        design, fixed = _with_estimable_terms(design, omissions)
        is_separated, factors = _find_separation(design, fixed)
        if not is_separated.any():
            return _with_estimable_random_terms(design, omissions), fixed, omissions
        names = format_list(f"“{factor}”" for factor in factors)
        reason = f"The outcome is perfectly predicted by {names}"
        n_separated = int(design.weights[is_separated].sum())
        omissions.row_notes.append(
            f"{reason} in {format_count(n_separated, unit)} (separation), so those are left out."
        )
        design = design.with_rows(~is_separated)
        _check_enough_rows_remain(design, unit, f"{reason} (separation)")


def _with_estimable_terms(
    design: Design, omissions: Omissions
) -> tuple[Design, FixedEffectsMatrix]:
    """Drop constant and collinear terms, and return the design with its design matrix."""
    design = _without_constants(design, omissions)
    design = _with_common_reference_levels(design)
    return _without_collinear_terms(design, omissions)


def _check_within_group_variation(design: Design, unit: str) -> None:
    """Raise if a continuous outcome is constant within every group of a random intercept."""
    for random in design.formula.random:
        n_values = Series(design.outcome).groupby(design.group_codes(random.group)).nunique()
        if random.has_intercept and n_values.max() == 1:
            group = term_name(random.group)
            raise NoFitError(
                f"it never varies within one “{group}”. That random effect takes several "
                f"{plural(unit)} in a group, each with a measurement of its own."
            )


def _check_enough_events(design: Design, unit: str) -> None:
    """Raise if either value of a binary outcome has too few observations."""
    if design.n_rarer_outcome < MIN_EVENTS:
        raise NoFitError(
            f"it happens in {design.n_outcomes:,} of the "
            f"{format_count(design.n_observations, unit)} that it can use. A model takes "
            f"{MIN_EVENTS} in which it does, and as many in which it doesn't."
        )


def _check_enough_rows_remain(design: Design, unit: str, reason: str) -> None:
    """Raise if too few events or groups remain after rows were dropped for `reason`."""
    has_few_events = design.n_rarer_outcome < MIN_EVENTS
    if has_few_events or design.n_independent_groups < MIN_CLUSTERS_FOR_INTERVAL:
        raise NoFitError(
            f"{reason[0].lower()}{reason[1:]}, and too few other {plural(unit)} remain. Leave that "
            "term out of the formula."
        )


def _without_knockouts(
    design: Design, unit: str, words: OutcomeWords, omissions: Omissions
) -> Design:
    """Drop the rows of each knockout: a level or cell whose outcome never varies."""
    n_rows_before = len(design.outcome)
    for term in design.formula.terms_and_slopes:
        columns = [design.as_categorical(name) for name in term]
        categories = [column for column in columns if column is not None]
        if len(categories) < len(term):
            continue
        cells = combination_codes([column.codes for column in categories])
        shares = np.bincount(cells, design.outcome) / np.bincount(cells)
        for share in (0, 1):
            if not (shares == share).any():
                continue
            knocked_out = np.flatnonzero(shares == share)
            conditions = [
                _record_knockout(design, term, cells == cell, omissions) for cell in knocked_out
            ]
            where = format_list(dict.fromkeys(sorted(conditions)), separator=", or where ")
            quantifier = "Every" if share == 1 else "No"
            reason = f"{quantifier} {unit} {words.predicate} where {where}"
            n_left_out = int(design.weights[shares[cells] == share].sum())
            subject = "that one is" if n_left_out == 1 else f"those {n_left_out:,} are"
            omissions.row_notes.append(f"{reason} (a knockout), so {subject} left out.")
        is_kept = (shares[cells] > 0) & (shares[cells] < 1)
        if not is_kept.all():
            design = design.with_rows(is_kept)
            _check_enough_rows_remain(design, unit, f"{reason} (a knockout)")
    if len(design.outcome) < n_rows_before:  # without those rows, another level may be one
        return _without_knockouts(design, unit, words, omissions)
    return design


def _record_knockout(design: Design, term: Term, in_cell: Mask, omissions: Omissions) -> str:
    """Record a knockout (a level whose outcome never varies), and return a phrase naming it.

    Its counts are added to `omissions`, unless they could identify individuals. `in_cell` masks its
    rows.
    """
    row = design.values[list(term)].iloc[int(in_cell.argmax())]
    levels = [value if isinstance(value, str) else f"{value:g}" for value in row]
    if Clusters(design).is_identifying(term, in_cell):
        return f"“{term_name(term)}” has a value that under {MIN_CLUSTERS} people have"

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
    """Remove each constant variable from the terms, so that `g/x` becomes `x`."""
    formula = design.formula
    variables = variables_in(formula.terms_and_slopes)
    constants = [name for name in variables if design.values[name].nunique() < 2]
    if not constants:
        return design

    def drop_constants(terms: Sequence[Term]) -> tuple[Term, ...]:
        shorter = (tuple(name for name in term if name not in constants) for term in terms)
        return tuple(sorted(dict.fromkeys(term for term in shorter if term), key=len))

    explained = {knockout.factor for knockout in omissions.knockouts}
    for name in constants:
        if name not in explained:
            omissions.term_notes.append(f"“{name}” has one value throughout, so it is left out.")
    random = [replace(term, slopes=drop_constants(term.slopes)) for term in formula.random]
    random = [term for term in dict.fromkeys(random) if term.slopes or term.has_intercept]
    return replace(design, formula=formula.with_terms(drop_constants(formula.terms), random))


def _with_common_reference_levels(design: Design) -> Design:
    """Reorder each factor's levels so that its reference level is not a rare one.

    The reference becomes the first level that occurs in enough speakers or other clusters.
    """
    clusters = Clusters(design)
    values = design.values.copy(deep=False)
    for name in filter(design.is_category, values):
        levels = list(values[name].cat.categories)
        rare_cells = clusters.rare_cells((name,))
        reference = next((level for level in levels if (level,) not in rare_cells), levels[0])
        levels.remove(reference)
        values[name] = values[name].cat.reorder_categories([reference, *levels])
    return replace(design, values=values)


def _without_collinear_terms(
    design: Design, omissions: Omissions
) -> tuple[Design, FixedEffectsMatrix]:
    """Drop each term whose columns are all linear combinations of earlier columns."""
    formula = design.formula
    fixed = fixed_effects_matrix(design)
    terms_of_columns = [coefficient.term for coefficient in fixed.coefficients]
    fitted_terms = {terms_of_columns[index] for index in np.flatnonzero(fixed.is_fitted)}
    for term in formula.terms:
        if term in fitted_terms:
            continue
        is_term_column = np.array([other == term for other in terms_of_columns])
        is_involved = fixed.dependencies[is_term_column[~fixed.is_fitted]].any(axis=0)
        others = dict.fromkeys(terms_of_columns[index] for index in np.flatnonzero(is_involved))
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


def fixed_effects_matrix(design: Design) -> FixedEffectsMatrix:
    """Build the fixed-effects design matrix, and find its linearly dependent columns."""
    matrix, coefficients = design_matrix(design.values, design.formula.terms)
    means = matrix.mean(axis=0)
    centred = matrix - means
    gram = centred.T @ centred
    sums_of_squares = gram.diagonal()
    is_constant = sums_of_squares <= _RANK_TOLERANCE**2 * len(matrix) * means**2

    fitted: list[int] = []
    dependencies = []
    for index in range(1, len(coefficients)):
        dependency = np.zeros(len(coefficients))
        dependency[index] = -1
        if not is_constant[index]:
            # Regress this column on the independent columns before it.
            weights = np.linalg.solve(gram[np.ix_(fitted, fitted)], gram[fitted, index])
            unexplained = sums_of_squares[index] - gram[index, fitted] @ weights
            if unexplained > _RANK_TOLERANCE * sums_of_squares[index]:
                fitted.append(index)
                continue
            is_involved = (
                weights**2 * sums_of_squares[fitted] > _RANK_TOLERANCE * sums_of_squares[index]
            )
            dependency[fitted] = weights * is_involved
        dependency[0] = -dependency @ means
        dependencies.append(dependency)
    return FixedEffectsMatrix(
        matrix=matrix,
        coefficients=coefficients,
        is_fitted=np.isin(np.arange(len(coefficients)), [0, *fitted]),
        dependencies=np.reshape(dependencies, (-1, len(coefficients))),
    )


def _find_separation(design: Design, fixed: FixedEffectsMatrix) -> tuple[Mask, list[str]]:
    """Detect separation: return the perfectly predicted rows, and the terms that predict them.

    Under complete or quasi-complete separation, logistic regression has no finite optimum. Newton's
    method keeps moving those rows' log odds by about 1 a step, long after all else has converged.
    """
    matrix = fixed.matrix[:, fixed.is_fitted]
    columns, to_coefficients = orthonormalise(matrix)
    *_, last_step = logistic_steps(columns, design.outcome, design.weights)
    is_separated = (columns @ last_step) * (2 * design.outcome - 1) > _MIN_SEPARATED_STEP
    movements = np.abs(to_coefficients @ last_step) * matrix.std(axis=0)
    moving = np.flatnonzero(fixed.is_fitted)[movements > _MIN_SEPARATING_SHARE * movements.max()]
    return is_separated, list(dict.fromkeys(fixed.coefficients[index].factor for index in moving))


def _with_estimable_random_terms(design: Design, omissions: Omissions) -> Design:
    """Drop each random term that has too few groups, or that repeats an earlier one."""
    estimable: list[RandomTerm] = []
    for random in design.formula.random:
        groups = design.group_codes(random.group)
        repeated = [
            other.name
            for other in estimable
            if replace(other, group=random.group) == random
            and np.array_equal(design.group_codes(other.group), groups)
        ]
        if groups.max() + 1 < MIN_CLUSTERS:
            reason = "it has too few groups"
        elif repeated:
            reason = f"it repeats {repeated[0]}"
        else:
            estimable.append(random)
            continue
        omissions.term_notes.append(f"the random effect of {random.name} is left out, as {reason}.")
    if not estimable:
        raise NoFitError("no random effect has enough groups. Add (1 | speaker).")
    if len(estimable) == len(design.formula.random):
        return design
    return replace(design, formula=design.formula.with_terms(design.formula.terms, estimable))
