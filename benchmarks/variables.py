"""How often `variable` gives each verdict and each claim, on made-up talk whose truth is known.

python -m benchmarks.variables [CORPORA] makes 200 corpora of each kind, or as many as are given.
"""

import logging
import sys
from collections.abc import Collection, Sequence
from functools import partial
from typing import NamedTuple

import pandas as pd

from benchmarks.findings import Claim, model_claims, print_rates, shares
from benchmarks.worlds import World, fillers
from sociolect import VariableAnalysis, variable
from sociolect.statistics import LEVEL


class Case(NamedTuple):
    """A kind of talk, the variants to study in it, and what is true of it."""

    world: World
    variants: Sequence[str]
    truths: Collection[str]


_callers = partial(World, people=60, rounds=6, turns=50)
_MEN = {"gender": -1.2}
_GENDERS = ("gender", "matching gender", "partner_gender")
_BOTH = ("um", "uh")
CASES = {
    "shared topics": Case(_callers(topic=25), _BOTH, {"neither"}),
    "one long topic": Case(_callers(topic=1000), _BOTH, {"neither"}),
    "12 people": Case(World(people=12, rounds=6, turns=100), _BOTH, {"neither"}),
    "one variant": Case(_callers(), ["um"], {"neither"}),
    "one talk each": Case(World(topic=10), _BOTH, {"unknown"}),
    "audience design": Case(
        _callers(planted=_MEN | {"partner_gender": -0.8}),
        _BOTH,
        {"audience design", *_GENDERS, "matching partner_gender"},
    ),
    "matching": Case(
        _callers(planted=_MEN | {"partner_habit": 0.4}),
        _BOTH,
        {"matching", *_GENDERS, "matching partner_habit"},
    ),
    "last token": Case(
        World(planted={"partner_last": 0.7}), _BOTH, {"unknown", "matching partner_last"}
    ),
}
VERDICTS = ("audience design", "matching", "both", "neither", "unknown")


def claims(analysis: VariableAnalysis) -> dict[Claim, bool]:
    """Tell its verdict, and which claims its sentences and tables make."""
    fits = analysis.fits[analysis.variants[0]]
    made = {("verdict", name): name == analysis.verdict for name in VERDICTS}
    made |= model_claims(fits.model)
    if fits.matching:
        made |= model_claims(fits.matching, "matching ")
    made["sentence", "convergence"] = analysis.convergence.closing.p < LEVEL
    return made


def rates(case: Case, n_corpora: int) -> pd.Series:
    """Find the share of one kind of corpora in which each claim is made."""
    corpora = (fillers(case.world, seed) for seed in range(n_corpora))
    return shares([claims(variable(corpus, variants=case.variants)) for corpus in corpora])


def main(arguments: Sequence[str]) -> None:
    """Print the rates of false claims, and of true ones."""
    logging.disable(logging.WARNING)
    n_corpora = int(arguments[0]) if arguments else 200
    every = pd.DataFrame({name: rates(case, n_corpora) for name, case in CASES.items()})
    subjects = every.index.get_level_values(1)
    truth = {name: subjects.isin(case.truths) for name, case in CASES.items()}
    are_true = pd.DataFrame(truth, every.index)
    false = every.mask(are_true).dropna(how="all")
    print_rates("False claims, in % of corpora", false.assign(mean=false.mean(axis=1)))
    print_rates("Their means", false.groupby(level=0).mean())
    print_rates("True claims, in % of corpora", every.where(are_true).dropna(how="all"))


if __name__ == "__main__":
    main(sys.argv[1:])
