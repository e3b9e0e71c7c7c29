"""Find what a regression's data can't tell: constant, collinear, separating or rare terms."""

from typing import NamedTuple

import numpy as np
from pandas import DataFrame
from scipy.special import expit

from sociolect.arrays import Floats
from sociolect.errors import counted, listed
from sociolect.statistics.design import UNITS, Design

FEWEST_APART = 3  # speakers on each side of a comparison
_NEWTON_STEPS = 22  # a finite optimum takes under half as many
_NOTHING = 1e-7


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
    for place, (name, _) in enumerate(design.terms):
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


def separation(design: Design) -> tuple[np.ndarray, list[str]]:
    """The rows whose outcome the terms predict without fail, and the terms that do so.

    Plain logistic regression has no optimum then. Newton's method keeps moving those rows' log
    odds by about 1 a step, along those terms, long after all else has settled.
    """
    x, y = standardised(design).matrix, design.outcome
    odds = np.zeros(len(y))
    for _ in range(_NEWTON_STEPS):
        chance = expit(odds)
        curvature = (x.T * (design.weights * chance * expit(-odds))) @ x
        step = np.linalg.lstsq(curvature, x.T @ (design.weights * (y - chance)), rcond=1e-15)[0]
        odds += (moved := x @ step)
        if np.abs(moved).max() < 1e-4:
            return np.zeros(len(y), bool), []
    moving = np.flatnonzero(np.abs(step[1:]) > 1e-3 * np.abs(step[1:]).max(initial=0))
    return moved * (2 * y - 1) > 0.1, [design.terms[place].name for place in moving.tolist()]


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
    speakers allows. The same goes for partners and conversations.
    """
    freedom, widening = np.full(len(design.terms), np.inf), np.ones(len(design.terms))
    problems: dict[str, str] = {}
    for unit in UNITS:
        known = design.units[unit] >= 0
        by_unit = DataFrame(design.fixed[known]).groupby(design.units[unit][known])
        low, high = by_unit.min(), by_unit.max()
        steady = ((low == high).all() & (low.min() < high.max())).to_numpy()
        left = max(len(low) - 1 - steady.sum(), 1)
        fewer = steady & (left < freedom)
        freedom[fewer], widening[fewer] = left, np.sqrt(len(low) / left)
        for place, (name, _) in enumerate(design.terms):
            alike = low[place][low[place] == high[place]].value_counts()
            apart = len(low) - max(alike, default=0)
            if (steady[place] or unit == "speaker") and (
                apart < FEWEST_APART or freedom[place] < 2
            ):
                few = counted(apart if apart < FEWEST_APART else len(low), unit)
                problems.setdefault(name, f"{name} rests on {few}, too few for an estimate.")
    return TermSupport(freedom, widening, problems)
