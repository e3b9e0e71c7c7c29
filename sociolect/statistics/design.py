"""Turn a formula and a table into the rows of a regression, and code its terms as R does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from typing import Self

import numpy as np
from pandas import Categorical, CategoricalDtype, DataFrame, Series, concat, factorize

from sociolect.arrays import Floats, Ints, Mask
from sociolect.errors import SociolectError
from sociolect.statistics.expressions import Variable
from sociolect.statistics.formulas import Formula, Term, term_name

MAX_COEFFICIENTS = 200
WEIGHT = " row count"  # of a table's row. No column of a user's starts with a space
UNITS = ("speaker", "partner", "conversation")
TRUTH_VALUES = ("FALSE", "TRUE")  # the levels of a comparison
_ZERO_OR_ONE = CategoricalDtype(["0", "1"])


@dataclass(frozen=True)
class Design:
    """The distinct rows of a regression.

    Attributes:
        formula: What is fitted to them.
        outcome: 0 or 1, or else a measurement.
        is_linear: Whether it is a measurement.
        weights: How many of the table's rows each stands for.
        values: A column for each of the formula's variables, with numbers or categories.
        groups: A column of numbers for the speaker, the partner, the conversation, and whatever
            else the formula groups by. One that is unknown is -1.
        origins: For each of the table's rows that it holds, by its label, which row that became.
    """

    formula: Formula
    outcome: Floats
    is_linear: bool
    weights: Floats
    values: DataFrame
    groups: DataFrame
    origins: Series

    @property
    def n_observations(self) -> int:
        """How many of the table's rows it holds."""
        return int(self.weights.sum())

    @property
    def n_outcomes(self) -> int:
        """For how many of those the outcome holds."""
        return int(self.weights @ self.outcome)

    @property
    def is_case_study(self) -> bool:
        """Whether all its rows are one speaker's."""
        return self.count("speaker") == 1

    @property
    def n_independent_groups(self) -> int:
        """How many speakers it has or, in a case study, how many conversations or other groups."""
        if not self.is_case_study:
            return self.count("speaker")
        return max(self.n_groups(random.group) for random in self.formula.random)

    def n_groups(self, columns: Sequence[str]) -> int:
        """Count the combinations of some grouping columns."""
        return int(self.group_numbers(columns).max(initial=-1)) + 1

    def mean(self, rows: Mask | slice = slice(None)) -> float:
        """Compute the mean outcome, of some rows or of all. Of 0 and 1, that is a share."""
        return float(np.average(self.outcome[rows], weights=self.weights[rows]))

    def count(self, unit: str) -> int:
        """Count its speakers, partners or conversations."""
        return int(self.groups[unit][self.groups[unit] >= 0].nunique())

    def group_numbers(self, columns: Sequence[str]) -> Ints:
        """Number each row's combination of some grouping columns from 0, or -1 if it is unknown."""
        groups = np.array([self.groups[name].to_numpy() for name in columns])
        numbers = combination_numbers(groups + 1)
        is_known = (groups >= 0).all(axis=0)
        numbers[is_known] = factorize(numbers[is_known])[0]
        numbers[~is_known] = -1
        return numbers

    def is_category(self, variable: str) -> bool:
        """Tell whether a variable has levels, and not numbers."""
        return bool(self.values[variable].dtype == "category")

    def levels_of(self, variable: str) -> Categorical | None:
        """Give a variable as categories, if it has them or is only ever 0 or 1."""
        values = self.values[variable]
        if values.dtype == "category":
            return values.array
        numbers = values.to_numpy()
        if ((numbers == 0) | (numbers == 1)).all():
            return Categorical.from_codes(numbers.astype(np.int8), dtype=_ZERO_OR_ONE)
        return None

    def with_rows(self, is_kept: Mask) -> Self:
        """Keep only some rows, and the levels that those have."""
        origins = self.origins[is_kept[self.origins.to_numpy()]]
        new_places = np.cumsum(is_kept) - 1
        return replace(
            self,
            outcome=self.outcome[is_kept],
            weights=self.weights[is_kept],
            values=_without_unused_levels(self.values[is_kept]),
            groups=self.groups[is_kept].reset_index(drop=True),
            origins=Series(new_places[origins.to_numpy()], origins.index),
        )


def build_design(formula: Formula, table: DataFrame) -> tuple[Design, dict[str, int]]:
    """Compute a formula's variables, and merge the rows that are the same.

    Returns:
        The design, and how many rows lack each variable. Those rows are left out.
    """
    outcome = formula.outcome.values(table)
    variables = {name: _values(variable, table) for name, variable in formula.variables.items()}
    values = DataFrame(variables, table.index)
    weights = table[WEIGHT].to_numpy(float) if WEIGHT in table else np.ones(len(table))

    needed = [values, outcome.rename(formula.outcome.name), table[formula.grouping_columns]]
    is_missing = concat(needed, axis=1).isna()
    n_missing = zip(is_missing, weights @ is_missing.to_numpy(), strict=True)
    missing = {name: int(count) for name, count in n_missing if count}
    is_complete = ~is_missing.any(axis=1).to_numpy()
    outcome = outcome[is_complete]
    is_linear = _is_a_measurement(outcome, formula)
    if is_linear and WEIGHT in table:
        raise SociolectError(
            f"formula: the rows are counts of one variant, so {formula.outcome.name} can't be the "
            "outcome. Give two variants, or a table with --outcome."
        )

    values = values[is_complete]
    group_names = list(dict.fromkeys([*UNITS, *formula.grouping_columns]))
    members = table.reindex(columns=group_names)[is_complete]
    groups = DataFrame({name: factorize(members[name])[0] for name in group_names})
    columns = [outcome, *(values[name] for name in values), *(groups[name] for name in groups)]
    distinct = combination_numbers([factorize(column)[0] for column in columns])
    _, first_rows = np.unique(distinct, return_index=True)
    design = Design(
        formula=formula,
        outcome=outcome.to_numpy(float)[first_rows],
        is_linear=is_linear,
        weights=np.bincount(distinct, weights[is_complete]).astype(float),
        values=_without_unused_levels(values.iloc[first_rows]),
        groups=groups.iloc[first_rows].reset_index(drop=True),
        origins=Series(distinct, outcome.index),
    )
    return design, missing


def _is_a_measurement(outcome: Series, formula: Formula) -> bool:
    """Tell an outcome for a linear model from one for a logistic model, and refuse any other."""
    is_category = outcome.dtype == "category"
    if not is_category and outcome.isin([0, 1]).all():
        return False
    if is_category or outcome.nunique() <= 2 or formula.outcome.name in formula.grouping_columns:
        raise SociolectError(
            f"formula: the outcome must be 0 or 1, or a measurement, and {formula.outcome.name} "
            'is neither. Use a comparison, such as I(language == "eng").'
        )
    return True


def _values(variable: Variable, table: DataFrame) -> Series | Categorical:
    values = variable.values(table)
    if variable.is_comparison:
        return Categorical.from_codes(values.fillna(-1).astype(int), TRUTH_VALUES)
    return values


def combination_numbers(columns: Sequence[Ints] | Ints) -> Ints:
    """Number the distinct combinations of some columns of numbers from 0, as they first appear."""
    numbers = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        numbers, _ = factorize(numbers * (int(column.max(initial=0)) + 1) + column)
    return numbers


def _without_unused_levels(values: DataFrame) -> DataFrame:
    values = values.reset_index(drop=True)
    for name in values.columns[values.dtypes == "category"]:
        values[name] = values[name].cat.remove_unused_categories()
    return values


@dataclass(frozen=True)
class Coefficient:
    """One column of a model matrix.

    Attributes:
        name: As `gender`, `region[north]` or `gender[male]:slot`.
        term: The term that it belongs to. The intercept's is empty.
        levels: For each category in that term, the level that it is about.
        references: For each category whose level is set against another, that other level.
    """

    name: str
    term: Term
    levels: Mapping[str, str]
    references: Mapping[str, str]

    @property
    def factor(self) -> str:
        """The name of its term."""
        return term_name(self.term)


def model_matrix(
    values: DataFrame, terms: Sequence[Term], has_intercept: bool = True
) -> tuple[Floats, list[Coefficient]]:
    """Make the columns that R's `model.matrix` makes, in its order, and say what each is.

    A category is set against its first level if the rest of its term is within an earlier term.
    Otherwise each of its levels has a column, so that `g:x` has a slope for each level of `g`.
    """
    arrays = {name: values[name].array for term in terms for name in term}
    levels = {
        name: list(array.categories) for name, array in arrays.items() if array.dtype == "category"
    }
    widths = [prod(len(levels[name]) - 1 for name in term if name in levels) for term in terms]
    if sum(widths) > MAX_COEFFICIENTS:
        raise SociolectError(
            f"formula: it has {sum(widths):,} terms, and the most is {MAX_COEFFICIENTS}. A column "
            "with many values can be a random effect, as (1 | speaker)."
        )

    coefficients = [Coefficient("intercept", (), {}, {})] if has_intercept else []
    needs_a_baseline = not has_intercept
    for place, term in enumerate(terms):
        choices = {}
        references = {}
        for name in (name for name in term if name in levels):
            rest = set(term) - {name}
            has_margin = not rest or any(rest <= set(earlier) for earlier in terms[:place])
            if has_margin and not needs_a_baseline:
                references[name], *choices[name] = levels[name]
            else:
                choices[name] = levels[name]
            needs_a_baseline = False
        for backwards in product(*reversed(choices.values())):  # the first varies fastest
            chosen = dict(zip(choices, reversed(backwards), strict=True))
            name = _coefficient_name(term, chosen, references, levels)
            coefficients.append(Coefficient(name, term, chosen, references))

    matrix = np.ones((len(values), len(coefficients)), order="F")
    for column, coefficient in zip(matrix.T, coefficients, strict=True):
        for name in coefficient.term:
            if name in levels:
                column *= arrays[name].codes == levels[name].index(coefficient.levels[name])
            else:
                column *= np.asarray(arrays[name])
    return matrix, coefficients


def _coefficient_name(
    term: Term,
    chosen: Mapping[str, str],
    references: Mapping[str, str],
    levels: Mapping[str, Sequence[str]],
) -> str:
    """A category has its level in brackets, unless that is one of two and set against the other."""
    names = []
    for name in term:
        is_plain = name not in chosen or (name in references and len(levels[name]) == 2)
        names.append(name if is_plain else f"{name}[{chosen[name]}]")
    return ":".join(names)
