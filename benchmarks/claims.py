"""Count the effects that analyses claim, for the benchmarks that measure false findings."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from sociolect.statistics import SIGNIFICANCE_LEVEL
from sociolect.statistics.model import Model

# The names that `World.planted` has for some of the models' terms.
_PLANTED_NAMES = {"log(clear)": "length", "partner_in_spa": "partner", "last_in_spa": "last"}


class Claim(NamedTuple):
    """Something that an analysis may say has an effect.

    Attributes:
        place: Where it would say so, such as a `sentence` or a table's `test`.
        subject: What would have the effect, such as `choice age`.
    """

    place: str
    subject: str


def planted_name(term: str) -> str:
    """Return the name by which `World.planted` knows a model's term."""
    return _PLANTED_NAMES.get(term, term)


def model_claims(model: Model, prefix: str = "") -> dict[Claim, bool]:
    """Tell whether each sentence about a regression, and each p in its table, claims an effect.

    `prefix` starts each claim's subject, to keep two models' claims apart.
    """
    claims = {}
    for name, factor in model.factors.items():
        if name in model.controls:  # they have no sentence, and their rows have no p
            continue
        subject = prefix + planted_name(name)
        claims[Claim("sentence", subject)] = model.has_finding(name)
        if factor.test:
            claims[Claim("test", subject)] = factor.test.p < SIGNIFICANCE_LEVEL
        for effect in factor.effects:
            level = effect.term.removeprefix(name)
            claims[Claim("effect", subject + level)] = effect.is_significant
    return claims


def claim_shares(analyses: Sequence[Mapping[Claim, bool]]) -> pd.Series:
    """Return the share of analyses that make each claim. One that lacks a claim doesn't make it."""
    all_claims = sorted({claim for claims in analyses for claim in claims})
    shares = {}
    for claim in all_claims:
        n_made = sum(claims.get(claim, False) for claims in analyses)
        shares[claim] = n_made / len(analyses)
    return pd.Series(shares)


def print_rates(title: str, rates: pd.DataFrame) -> None:
    """Print a table of rates in %, with a row for each claim and a column for each kind of data."""
    percentages = (100 * rates).sort_index()
    text = percentages.to_string(float_format="{:.1f}".format, na_rep="")
    print(title, text, sep="\n", end="\n\n", flush=True)


def print_false_claim_rates(title: str, rates: pd.DataFrame) -> None:
    """Print the rates of false claims with each claim's mean, and then each place's mean."""
    print_rates(title, rates.assign(mean=rates.mean(axis=1)))
    print_rates("Their means", rates.groupby(level=0).mean())
