"""Turn a formula and a table into a regression's numbers, and find the terms they can't support."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import NamedTuple, Self

import numpy as np
from pandas import Categorical, DataFrame, Series, concat, factorize
from scipy.sparse import block_array, coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from sociolect.arrays import Floats, Ints, Mask
from sociolect.errors import SociolectError, counted, listed
from sociolect.statistics.formulas import Formula, Variable

MAX_TERMS = 200
_DRIFT = 0.2  # of a term's range; an age that rises so little between talks is still a person's
WEIGHT = "Weight"  # of a table's row. No column of a user's has a capital letter
UNITS = ("speaker", "partner", "conversation")
_PART = re.compile(r"v(\d+)(?:\[(T\.)?(\d+)\])?")  # of a column's name from formulaic
FEWEST_APART = 3  # speakers on each side of a comparison
_NEWTON_STEPS = 22  # a finite optimum takes under half as many
_NOTHING, _SETTLED = 1e-7, 1e-4


class Coefficient(NamedTuple):
    """One coefficient of a formula's `factor`. A category's sets a value against its first."""

    name: str
    factor: str
    level: str = ""
    reference: str = ""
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
        weights: How many of the table's rows each stands for.
        fixed: As (rows, terms), without the intercept.
        terms: Its columns.
        groups: The random effects.
        units: Each row's speaker, partner and conversation. One that is unknown is -1.
        values: Each row's value of each variable of the fixed part.
    """

    outcome: Floats
    weights: Floats
    fixed: Floats
    terms: Sequence[Coefficient]
    groups: Sequence[Group]
    units: Mapping[str, Ints]
    values: Mapping[str, Series]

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
            values={name: own[kept] for name, own in self.values.items()},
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
    weights = table.get(WEIGHT, Series(1, table.index))
    lacking = weights.to_numpy() @ absent.to_numpy()
    missing = {name: int(n) for name, n in zip(names, lacking, strict=True) if n}

    keys = DataFrame({name: factorize(table[name])[0] for name in (*UNITS, *grouping)}, table.index)
    whole = concat([values, keys], axis=1)[~absent.any(axis=1)]
    distinct = whole.assign(**{WEIGHT: weights}).groupby(list(whole), observed=True, sort=False)
    distinct = distinct[WEIGHT].sum()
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
        {variable.name: own[variable] for variable in formula.variables},
    ), missing


def _outcome(variable: Variable, values: Series) -> Floats:
    if values.dtype == "category" or not values.isin([0, 1]).all():
        raise SociolectError(
            f"formula: the outcome must be 0 or 1, and {variable.name} isn't. Use a comparison, "
            'such as I(language == "eng").'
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
    names, factors, contrasts = [], [], []
    for number, against, code in _PART.findall(column):
        name, own = variables[int(number)].name, levels[int(number)]
        factors.append(name)
        names.append(
            f"{name}[{own[int(code)]}]" if code and (len(own) > 2 or not against) else name
        )
        contrasts += [(own[int(code)], own[0])] if against else []
    level, reference = contrasts[0] if len(contrasts) == len(names) == 1 else ("", "")
    contrast = "; ".join(map(" against ".join, contrasts))
    return Coefficient(":".join(names), ":".join(factors), level, reference, contrast)


class Standardised(NamedTuple):
    """Terms with mean 0 and deviation 1, after a column of ones; and what they had before."""

    matrix: Floats
    means: Floats
    deviations: Floats


def standardised(design: Design) -> Standardised:
    """A design's terms on one scale. None may be constant."""
    means, deviations = design.fixed.mean(axis=0), design.fixed.std(axis=0)
    ones = np.ones((len(design.fixed), 1))
    return Standardised(np.hstack([ones, (design.fixed - means) / deviations]), means, deviations)


def independent(design: Design) -> tuple[Design, dict[str, str]]:
    """Without the terms that are constant, or follow from earlier ones. Each gets a sentence."""
    centred = design.fixed - design.fixed.mean(axis=0)
    products, sizes = centred.T @ centred, (design.fixed**2).sum(axis=0)
    kept: list[int] = []
    problems = {}
    for place, (name, *_) in enumerate(design.terms):
        if (own := products[place, place]) <= _NOTHING**2 * sizes[place]:
            problems[name] = f"{name} has one value throughout, so it has no estimate."
            continue
        weights = np.linalg.solve(products[np.ix_(kept, kept)], products[kept, place])
        if own - products[place, kept] @ weights > _NOTHING * own:
            kept.append(place)
            continue
        shares = weights**2 * products[kept, kept] / own
        others = listed(design.terms[kept[n]].name for n in np.flatnonzero(shares > _NOTHING))
        problems[name] = (
            f"{name} is collinear with {others}, so it has no estimate of its own, and its effect "
            "is counted with that."
        )
    return design.columns(kept), problems


def newton(x: Floats, outcome: Floats, weights: Floats) -> Iterator[Floats]:
    """The steps of Newton's method for a plain logistic regression, until they die away."""
    odds = np.zeros(len(outcome))
    for _ in range(_NEWTON_STEPS):
        chance = expit(odds)
        curvature = (x.T * (weights * chance * expit(-odds))) @ x
        step = np.linalg.lstsq(curvature, x.T @ (weights * (outcome - chance)), rcond=1e-15)[0]
        odds += (moved := x @ step)
        yield step
        if np.abs(moved).max() < _SETTLED:
            return


def separation(design: Design) -> tuple[Mask, list[str]]:
    """The rows whose outcome the terms predict without fail, and the terms that do so.

    Plain logistic regression has no optimum then. Newton's method keeps moving those rows' log
    odds by about 1 a step, along those terms, long after all else has settled.
    """
    x = standardised(design).matrix
    *_, step = newton(x, design.outcome, design.weights)
    moving = np.flatnonzero(np.abs(step[1:]) > 1e-3 * np.abs(step[1:]).max(initial=0))
    perfect = (x @ step) * (2 * design.outcome - 1) > 0.1
    return perfect, [design.terms[place].name for place in moving.tolist()]


class TermSupport(NamedTuple):
    """The number of people behind each term, and its consequences.

    Attributes:
        freedom: Its degrees of freedom.
        widening: The factor by which its standard error is too small. Maximum likelihood takes a
            variance between n people over n, where it should be over the degrees of freedom.
        problems: By its name, a sentence for each that too few people are behind.
    """

    freedom: Floats
    widening: Floats
    problems: dict[str, str]


def support(design: Design) -> TermSupport:
    """Find how many speakers, partners or conversations each term rests on.

    A term that never changes within a speaker, such as age, is known only as well as the number of
    speakers allows. The same goes for partners and conversations. Where conversations have a random
    effect, people who talk only with each other share it, and such a couple is one comparison.
    """
    freedom, widening = np.full(len(design.terms), np.inf), np.ones(len(design.terms))
    problems: dict[str, str] = {}
    for unit in UNITS:
        if not (known := design.units[unit] >= 0).any():
            continue
        by_unit = DataFrame(design.fixed[known]).groupby(design.units[unit][known])
        low, high = by_unit.min(), by_unit.max()
        spread, drift = high.max() - low.min(), _DRIFT * (unit != "conversation")
        steady = (((high - low).max() <= drift * spread) & (spread > 0)).to_numpy()
        size, taken = len(low), 1 + steady.sum()
        if unit != "conversation" and any(group.name == "conversation" for group in design.groups):
            circles = _circles(design.units[unit][known], design.units["conversation"][known])
            if 1 < circles < size:
                size, taken = max(size - circles, circles), steady.sum()
        left = max(size - taken, 1)
        fewer = steady & (left < freedom)
        freedom[fewer], widening[fewer] = left, np.sqrt(size / left)
        for place, (name, *_) in enumerate(design.terms):
            alike = low[place][low[place] == high[place]].value_counts()
            apart = len(low) - max(alike, default=0)
            if (steady[place] or unit == "speaker") and (
                apart < FEWEST_APART or freedom[place] < 2
            ):
                few = counted(apart if apart < FEWEST_APART else len(low), unit)
                problems.setdefault(name, f"{name} rests on {few}, too few for an estimate.")
    return TermSupport(freedom, widening, problems)


def _circles(people: Ints, conversations: Ints) -> int:
    """Count the groups of people that no conversation links."""
    person, talk = (np.unique(own, return_inverse=True)[1] for own in (people, conversations))
    meetings = coo_array((np.ones(len(person)), (person, talk)))
    return int(connected_components(block_array([[None, meetings], [meetings.T, None]]))[0])
