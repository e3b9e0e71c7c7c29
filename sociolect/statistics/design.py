"""Build a regression's data from a formula and a table, and its design matrix as R does."""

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
from sociolect.statistics.formulas import Formula, Term, term_name, variables_in

MAX_COEFFICIENTS = 200
# The column of frequency weights. The space keeps it apart from any column of the user's.
WEIGHT_COLUMN = " row count"
STANDARD_GROUPINGS = ("speaker", "partner", "conversation")
TRUTH_VALUES = ("FALSE", "TRUE")  # the levels of a comparison
_ZERO_OR_ONE = CategoricalDtype(["0", "1"])


@dataclass(frozen=True)
class Design:
    """The data of one regression, with identical rows merged into one weighted row.

    Attributes:
        formula: The formula to fit.
        outcome: Each row's outcome: 0 or 1, or a continuous measurement.
        is_linear: Whether the outcome is continuous, and so gets a linear model.
        weights: Frequency weights: how many of the table's rows each row stands for.
        values: One numeric or categorical column for each of the formula's variables.
        groups: Integer codes for the speaker, the partner, the conversation and the formula's other
            grouping columns. An unknown group is -1.
        source_rows: Maps the index label of each table row in use to its merged row's position.
    """

    formula: Formula
    outcome: Floats
    is_linear: bool
    weights: Floats
    values: DataFrame
    groups: DataFrame
    source_rows: Series

    @property
    def n_observations(self) -> int:
        """The number of observations, which is the sum of the frequency weights."""
        return int(self.weights.sum())

    @property
    def n_outcomes(self) -> int:
        """The number of observations whose binary outcome is 1."""
        return int(self.weights @ self.outcome)

    @property
    def n_rarer_outcome(self) -> int:
        """The number of observations that have the less frequent of the two binary outcomes."""
        return min(self.n_outcomes, self.n_observations - self.n_outcomes)

    @property
    def is_single_speaker(self) -> bool:
        """Whether all rows come from one speaker."""
        return self.count("speaker") == 1

    @property
    def n_independent_groups(self) -> int:
        """The number of speakers or, for a single speaker, of groups in the finest grouping."""
        if not self.is_single_speaker:
            return self.count("speaker")
        return max(self.n_groups(random.group) for random in self.formula.random)

    def n_groups(self, columns: Sequence[str]) -> int:
        """Count the distinct combinations of the given grouping columns."""
        return int(self.group_codes(columns).max(initial=-1)) + 1

    def mean(self, rows: Mask | slice = slice(None)) -> float:
        """Return the weighted mean outcome of the selected rows, or by default of all rows."""
        return float(np.average(self.outcome[rows], weights=self.weights[rows]))

    def count(self, unit: str) -> int:
        """Count the distinct known values of `speaker`, `partner` or `conversation`."""
        return int(self.groups[unit][self.groups[unit] >= 0].nunique())

    def group_codes(self, columns: Sequence[str]) -> Ints:
        """Return a code from 0 for each row's combination of grouping columns, or -1 if unknown."""
        groups = np.array([self.groups[name].to_numpy() for name in columns])
        codes = combination_codes(groups + 1)
        is_known = (groups >= 0).all(axis=0)
        codes[is_known] = factorize(codes[is_known])[0]
        codes[~is_known] = -1
        return codes

    def is_category(self, variable: str) -> bool:
        """Return whether a variable is categorical and not numeric."""
        return bool(self.values[variable].dtype == "category")

    def as_categorical(self, variable: str) -> Categorical | None:
        """Return a categorical or 0/1 variable as a `Categorical`, and any other as None."""
        values = self.values[variable]
        if values.dtype == "category":
            return values.array
        numbers = values.to_numpy()
        if ((numbers == 0) | (numbers == 1)).all():
            return Categorical.from_codes(numbers.astype(np.int8), dtype=_ZERO_OR_ONE)
        return None

    def with_rows(self, is_kept: Mask) -> Self:
        """Return the design restricted to the masked rows, without any unused levels."""
        source_rows = self.source_rows[is_kept[self.source_rows.to_numpy()]]
        new_positions = np.cumsum(is_kept) - 1
        return replace(
            self,
            outcome=self.outcome[is_kept],
            weights=self.weights[is_kept],
            values=_without_unused_levels(self.values[is_kept]),
            groups=self.groups[is_kept].reset_index(drop=True),
            source_rows=Series(new_positions[source_rows.to_numpy()], source_rows.index),
        )


def build_design(formula: Formula, table: DataFrame) -> tuple[Design, dict[str, int]]:
    """Evaluate a formula's variables on a table, drop incomplete rows and merge equal ones.

    Returns:
        The design, and for each variable the number of rows that were dropped for lack of it.
    """
    outcome = formula.outcome.values(table)
    variables = {
        name: _variable_values(variable, table) for name, variable in formula.variables.items()
    }
    values = DataFrame(variables, table.index)
    weights = (
        table[WEIGHT_COLUMN].to_numpy(float) if WEIGHT_COLUMN in table else np.ones(len(table))
    )

    needed = [values, outcome.rename(formula.outcome.name), table[formula.grouping_columns]]
    is_missing = concat(needed, axis=1).isna()
    n_missing = zip(is_missing, weights @ is_missing.to_numpy(), strict=True)
    missing = {name: int(count) for name, count in n_missing if count}
    is_complete = ~is_missing.any(axis=1).to_numpy()
    outcome = outcome[is_complete]
    is_linear = _is_continuous(outcome, formula)
    if is_linear and WEIGHT_COLUMN in table:
        raise SociolectError(
            f"formula: the rows are counts of one variant, so {formula.outcome.name} can't be the "
            "outcome. Give two variants, or a table with --outcome."
        )

    values = values[is_complete]
    group_names = list(dict.fromkeys([*STANDARD_GROUPINGS, *formula.grouping_columns]))
    group_columns = table.reindex(columns=group_names)[is_complete]
    groups = DataFrame({name: factorize(group_columns[name])[0] for name in group_names})
    columns = [outcome]
    columns += [values[name] for name in values]
    columns += [groups[name] for name in groups]
    row_codes = combination_codes([factorize(column)[0] for column in columns])
    _, first_rows = np.unique(row_codes, return_index=True)
    design = Design(
        formula=formula,
        outcome=outcome.to_numpy(float)[first_rows],
        is_linear=is_linear,
        weights=np.bincount(row_codes, weights[is_complete]).astype(float),
        values=_without_unused_levels(values.iloc[first_rows]),
        groups=groups.iloc[first_rows].reset_index(drop=True),
        source_rows=Series(row_codes, outcome.index),
    )
    return design, missing


def _is_continuous(outcome: Series, formula: Formula) -> bool:
    """Return whether an outcome is continuous and not binary, and raise if it is neither."""
    is_category = outcome.dtype == "category"
    if not is_category and outcome.isin([0, 1]).all():
        return False
    if is_category or outcome.nunique() <= 2 or formula.outcome.name in formula.grouping_columns:
        raise SociolectError(
            f"formula: the outcome must be 0 or 1, or a measurement, and {formula.outcome.name} "
            'is neither. Use a comparison, such as I(language == "eng").'
        )
    return True


def _variable_values(variable: Variable, table: DataFrame) -> Series | Categorical:
    """Evaluate a variable on a table. As in R, a comparison becomes a two-level factor."""
    values = variable.values(table)
    if variable.is_comparison:
        return Categorical.from_codes(values.fillna(-1).astype(int), TRUTH_VALUES)
    return values


def combination_codes(columns: Sequence[Ints] | Ints) -> Ints:
    """Return a code for each row's combination of integer columns, in order of appearance."""
    codes = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        codes, _ = factorize(codes * (int(column.max(initial=0)) + 1) + column)
    return codes


def _without_unused_levels(values: DataFrame) -> DataFrame:
    values = values.reset_index(drop=True)
    for name in values.columns[values.dtypes == "category"]:
        values[name] = values[name].cat.remove_unused_categories()
    return values


@dataclass(frozen=True)
class Coefficient:
    """The description of one column of a design matrix.

    Attributes:
        name: Its name, such as `gender`, `region[north]` or `gender[male]:slot`.
        term: The term that it belongs to, which is empty for the intercept.
        levels: For each categorical variable of the term, the level that the column indicates.
        references: For each of those that has treatment contrasts, its reference level.
    """

    name: str
    term: Term
    levels: Mapping[str, str]
    references: Mapping[str, str]

    @property
    def factor(self) -> str:
        """The name of the term that the coefficient belongs to."""
        return term_name(self.term)


def design_matrix(
    values: DataFrame, terms: Sequence[Term], has_intercept: bool = True
) -> tuple[Floats, list[Coefficient]]:
    """Build the design matrix that R's `model.matrix` gives, and describe each of its columns.

    Raises:
        SociolectError: If the terms need more than `MAX_COEFFICIENTS` columns.
    """
    arrays = {name: values[name].array for name in variables_in(terms)}
    levels = {
        name: list(array.categories) for name, array in arrays.items() if array.dtype == "category"
    }
    n_coefficients = 0
    for term in terms:
        n_coefficients += prod(len(levels[name]) - 1 for name in term if name in levels)
    if n_coefficients > MAX_COEFFICIENTS:
        raise SociolectError(
            f"formula: it has {n_coefficients:,} terms, and the most is {MAX_COEFFICIENTS}. A "
            "column with many values can be a random effect, as (1 | speaker)."
        )

    coefficients = _list_coefficients(terms, levels, has_intercept)
    matrix = np.ones((len(values), len(coefficients)), order="F")
    for column, coefficient in zip(matrix.T, coefficients, strict=True):
        for name in coefficient.term:
            if name in levels:
                column *= arrays[name].codes == levels[name].index(coefficient.levels[name])
            else:
                column *= np.asarray(arrays[name])
    return matrix, coefficients


def _list_coefficients(
    terms: Sequence[Term], levels: Mapping[str, Sequence[str]], has_intercept: bool
) -> list[Coefficient]:
    """List the columns of a design matrix in R's order, given each categorical variable's levels.

    A variable gets treatment contrasts against its first level if the rest of its term is within
    an earlier term. Otherwise every level has a column, so `g:x` has a slope for each level of `g`.
    """
    coefficients = []
    if has_intercept:
        coefficients.append(Coefficient("intercept", term=(), levels={}, references={}))
    replaces_intercept = not has_intercept  # true of the first categorical variable only
    for index, term in enumerate(terms):
        coded_levels = {}
        references = {}
        for name in term:
            if name not in levels:
                continue
            rest = set(term) - {name}
            has_margin = not rest or any(rest <= set(earlier) for earlier in terms[:index])
            if has_margin and not replaces_intercept:
                references[name] = levels[name][0]
                coded_levels[name] = levels[name][1:]
            else:
                coded_levels[name] = levels[name]
            replaces_intercept = False
        # In R the first variable varies fastest, and in `product` the last.
        for reversed_cell in product(*reversed(coded_levels.values())):
            cell = dict(zip(coded_levels, reversed(reversed_cell), strict=True))
            name = _coefficient_name(term, cell, references, levels)
            coefficients.append(Coefficient(name, term, cell, references))
    return coefficients


def _coefficient_name(
    term: Term,
    cell: Mapping[str, str],
    references: Mapping[str, str],
    levels: Mapping[str, Sequence[str]],
) -> str:
    """Name a coefficient as `region[north]`, omitting the level of a two-level contrast."""
    names = []
    for name in term:
        omits_level = name not in cell or (name in references and len(levels[name]) == 2)
        names.append(name if omits_level else f"{name}[{cell[name]}]")
    return ":".join(names)
