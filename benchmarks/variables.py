"""Measure how often `variable` gives each verdict and claims each effect, in made-up corpora.

Usage: python -m benchmarks.variables [CORPORA]

It makes CORPORA corpora of each kind, 200 by default.
"""

import logging
import sys
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from benchmarks.claims import (
    Claim,
    claim_shares,
    model_claims,
    print_false_claim_rates,
    print_rates,
)
from benchmarks.worlds import World, make_filler_corpus
from sociolect import VariableAnalysis, variable
from sociolect.statistics import SIGNIFICANCE_LEVEL


class Case(NamedTuple):
    """A kind of made-up corpus, the variants to study in it, and its true claims' subjects."""

    world: World
    truths: Collection[str]
    variants: Sequence[str] = ("um", "uh")


_CALLERS = World(people=60, rounds=6, typical_utterances=50)
# These are true wherever a speaker's gender matters and she responds to her partner in any way.
_GENDER_TRUTHS = {"gender", "matching gender", "partner_gender"}
CASES = {
    "shared topics": Case(_CALLERS, truths={"neither"}),
    "one long topic": Case(replace(_CALLERS, topic_length=1000), truths={"neither"}),
    "12 people": Case(World(people=12, rounds=6, typical_utterances=100), truths={"neither"}),
    "one variant": Case(_CALLERS, truths={"neither"}, variants=["um"]),
    "one conversation each": Case(World(topic_length=10), truths={"unknown"}),
    "audience design": Case(
        replace(_CALLERS, planted={"gender": -1.2, "partner_gender": -0.8}),
        truths=_GENDER_TRUTHS | {"audience design", "matching partner_gender"},
    ),
    "matching": Case(
        replace(_CALLERS, planted={"gender": -1.2, "partner_habit": 0.4}),
        truths=_GENDER_TRUTHS | {"matching", "matching partner_habit"},
    ),
    "last token": Case(
        World(planted={"partner_last": 0.7}), truths={"unknown", "matching partner_last"}
    ),
}
VERDICTS = ("audience design", "matching", "both", "neither", "unknown")


def variable_claims(analysis: VariableAnalysis) -> dict[Claim, bool]:
    """Tell, for each verdict and each claim that `variable` can make, whether it made it."""
    fits = analysis.fits[analysis.variants[0]]
    is_claimed = {Claim("verdict", verdict): verdict == analysis.verdict for verdict in VERDICTS}
    is_claimed |= model_claims(fits.model)
    if fits.matching:
        is_claimed |= model_claims(fits.matching, prefix="matching ")
    is_claimed[Claim("sentence", "convergence")] = (
        analysis.convergence.closing.p < SIGNIFICANCE_LEVEL
    )
    return is_claimed


def claim_rates(case: Case, n_corpora: int) -> pd.Series:
    """Return the share of a case's corpora in which `variable` makes each claim."""
    analyses = []
    for seed in range(n_corpora):
        corpus = make_filler_corpus(case.world, seed)
        analyses.append(variable_claims(variable(corpus, variants=case.variants)))
    return claim_shares(analyses)


def main(arguments: Sequence[str]) -> None:
    """Print the rates of false claims, and then those of true ones."""
    logging.disable(logging.WARNING)
    n_corpora = int(arguments[0]) if arguments else 200
    rates = pd.DataFrame({name: claim_rates(case, n_corpora) for name, case in CASES.items()})
    subjects = rates.index.get_level_values(1)
    are_true = pd.DataFrame(
        {name: subjects.isin(case.truths) for name, case in CASES.items()}, index=rates.index
    )
    print_false_claim_rates("False claims, in % of corpora", rates.mask(are_true).dropna(how="all"))
    print_rates("True claims, in % of corpora", rates.where(are_true).dropna(how="all"))


if __name__ == "__main__":
    main(sys.argv[1:])
