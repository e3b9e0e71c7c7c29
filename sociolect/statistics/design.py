"""Turn a formula and a table of utterances into the numbers that a regression is fitted to."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import NamedTuple, Self

import numpy as np
from pandas import Categorical, DataFrame, Series, concat, factorize

from sociolect.arrays import Floats, Ints
from sociolect.errors import SociolectError
from sociolect.statistics.formulas import Formula, Variable

MAX_TERMS = 200
UNITS = ("speaker", "partner", "conversation")
_PART = re.compile(r"v(\d+)(?:\[(T\.)?(\d+)\])?")  # of a column's name from formulaic


class Coefficient(NamedTuple):
    """One coefficient's name and, for a category, which value it sets against which."""

    name: str
    contrast: str = ""


class Group(NamedTuple):
    """A random effect's name, each row's group, and each row's value if it is a slope."""

    name: str
    codes: Ints
    slope: Floats | None


@dataclass(frozen=True)
class Design:
    """The distinct rows of a regression.

    Attributes:
        outcome: 0 or 1.
        weights: How many utterances each row stands for.
        fixed: As (rows, terms), without the intercept.
        terms: Its columns.
        groups: The random effects.
        units: Each row's speaker, partner and conversation. One that is unknown is -1.
    """

    outcome: Floats
    weights: Floats
    fixed: Floats
    terms: Sequence[Coefficient]
    groups: Sequence[Group]
    units: Mapping[str, Ints]

    def count(self, unit: str) -> int:
        """How many speakers, partners or conversations it has."""
        return len(np.unique(self.units[unit][self.units[unit] >= 0]))

    def rows(self, kept: np.ndarray) -> Self:
        """The same with only some rows."""
        return replace(
            self,
            outcome=self.outcome[kept],
            weights=self.weights[kept],
            fixed=self.fixed[kept],
            groups=[
                Group(name, codes[kept], None if slope is None else slope[kept])
                for name, codes, slope in self.groups
            ],
            units={name: codes[kept] for name, codes in self.units.items()},
        )

    def columns(self, kept: Sequence[int]) -> Self:
        """The same with only some terms."""
        return replace(self, fixed=self.fixed[:, kept], terms=[self.terms[n] for n in kept])


def design_of(formula: Formula, table: DataFrame) -> tuple[Design, dict[str, int]]:
    """A formula's design, and how many rows lack each variable. Those rows are left out."""
    slopes = [slope for _, slope in formula.random if slope]
    variables = list(dict.fromkeys([*formula.variables, formula.outcome, *slopes]))
    values = concat([variable.values(table) for variable in variables], axis=1, ignore_index=True)
    grouping = [*dict.fromkeys(name for group, _ in formula.random for name in group)]
    names = [*(variable.name for variable in variables), *grouping]
    absent = concat([values, table[grouping]], axis=1).isna()
    missing = {name: int(n) for name, n in zip(names, absent.sum(), strict=True) if n}

    keys = DataFrame({name: factorize(table[name])[0] for name in (*UNITS, *grouping)}, table.index)
    whole = concat([values, keys], axis=1)[~absent.any(axis=1)]
    distinct = whole.groupby(list(whole), observed=True, sort=False).size()
    rows = distinct.index.to_frame(index=False)
    own = {variable: rows[place] for place, variable in enumerate(variables)}
    groups = [
        Group(
            effect.name,
            rows.groupby(list(effect.group), sort=False).ngroup().to_numpy(),
            _numbers(effect.slope, own[effect.slope]) if effect.slope else None,
        )
        for effect in formula.random
    ]
    return Design(
        _outcome(formula.outcome, own[formula.outcome]),
        distinct.to_numpy(float),
        *_fixed(formula, [own[variable] for variable in formula.variables], len(rows)),
        groups,
        {name: rows[name].to_numpy() for name in UNITS},
    ), missing


def _outcome(variable: Variable, values: Series) -> Floats:
    if values.dtype == "category" or not values.isin([0, 1]).all():
        raise SociolectError(
            f"formula: the outcome must be 0 or 1, and {variable.name} isn't. Use mixed, or a "
            'comparison such as I(language == "eng").'
        )
    return np.asarray(values, float)


def _numbers(variable: Variable, values: Series) -> Floats:
    if values.dtype == "category":
        raise SociolectError(
            f"formula: a random slope needs numbers, and {variable.name} has none."
        )
    return np.asarray(values, float)


def _fixed(
    formula: Formula, columns: Sequence[Series], size: int
) -> tuple[Floats, list[Coefficient]]:
    """The fixed part's matrix and terms. formulaic sees only placeholders and numbers."""
    import formulaic  # slow to import

    data = {}
    levels: list[list[str]] = []
    for place, column in enumerate(columns):
        levels.append([])
        if column.dtype == "category":
            used = column.cat.remove_unused_categories().cat
            levels[-1] = list(used.categories)
            column = Categorical(used.codes) if len(levels[-1]) > 1 else np.ones(size)
        data[f"v{place}"] = column
    try:
        algebra = formulaic.Formula(formula.fixed)
        factors = [[str(factor) for factor in term.factors] for term in algebra]
    except formulaic.errors.FormulaicError as error:
        raise SociolectError("formula: two terms need a +, * or : between them.") from error
    if ["1"] not in factors or not all(name in data for own in factors[1:] for name in own):
        raise SociolectError("formula: keep the intercept, and put any other number inside I().")
    widths = (prod(max(1, len(levels[int(name[1:])]) - 1) for name in own) for own in factors[1:])
    if (width := sum(widths)) > MAX_TERMS:
        raise SociolectError(
            f"formula: it has {width:,} terms, and the most is {MAX_TERMS}. A column with many "
            "values can be a random effect, as (1 | speaker)."
        )
    if len(factors) == 1 or not size:
        return np.empty((size, 0)), []
    matrix = formulaic.model_matrix(algebra, DataFrame(data), context={}).iloc[:, 1:]
    return matrix.to_numpy(float), [_term(name, formula.variables, levels) for name in matrix]


def _term(
    column: str, variables: Sequence[Variable], levels: Sequence[Sequence[str]]
) -> Coefficient:
    """A category goes by its column's name, with its value in brackets if there are over two."""
    names, contrasts = [], []
    for number, against, code in _PART.findall(column):
        name, own = variables[int(number)].name, levels[int(number)]
        names.append(
            f"{name}[{own[int(code)]}]" if code and (len(own) > 2 or not against) else name
        )
        contrasts += [f"{own[int(code)]} against {own[0]}"] if against else []
    return Coefficient(":".join(names), "; ".join(contrasts))
