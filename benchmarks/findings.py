"""Measure how often `describe` claims an effect, in made-up corpora without one and with one.

Usage: python -m benchmarks.findings [CORPORA]

It makes CORPORA corpora (200 by default) of each kind without an effect, and a third as many of
each kind with one.
"""

import logging
import sys
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from benchmarks.claims import (
    Claim,
    claim_shares,
    model_claims,
    planted_name,
    print_false_claim_rates,
    print_rates,
)
from benchmarks.worlds import World, make_bilingual_corpus
from sociolect import describe
from sociolect.mixing.describe import compare_descriptions
from sociolect.mixing.description import Description
from sociolect.statistics import SIGNIFICANCE_LEVEL

NULL_WORLDS = {
    "topics of 5": World(topic_length=5),
    "topics of 10": World(topic_length=10, shared_words="inserted"),
    "topics of 25": World(topic_length=25),
    "topics of 100": World(topic_length=100, shared_words="inserted"),
    "habits, no topics": World(topic_length=0, continuation_effect=1, shared_words="inserted"),
    "recurring people": World(people=12, rounds=6, typical_utterances=110),
    "few speakers": World(people=10, typical_utterances=400, continuation_effect=1),
}
PLANTED_WORLDS = {
    "people": World(
        planted={
            "age": -0.04,
            "gender": 1.2,
            "school": 1.5,
            "choice age": -0.04,
            "choice gender": 1.2,
            "choice school": 1.5,
        }
    ),
    "convergence": World(planted={"convergence": 1.0}, speaker_deviation=1.5),
    "context": World(
        shared_words="inserted",
        planted={
            "own_mixed": 0.7,
            "heard_mixed": 0.7,
            "shared": 0.7,
            "own_shared": 0.7,
            "heard_shared": 0.7,
            "length": 0.7,
            "before": 0.2,
            "choice partner": 0.7,
            "choice last": 0.7,
        },
    ),
}


def describe_made_up_corpus(world: World, seed: int) -> Description:
    """Make up a bilingual corpus, and return what `describe` finds in it."""
    return describe(make_bilingual_corpus(world, seed), languages=["eng", "spa"])


def description_claims(description: Description) -> dict[Claim, bool]:
    """Tell, for each claim that `describe` can make about one corpus, whether it made it."""
    claims = model_claims(description.mixing_model)
    claims |= model_claims(description.choice_model, prefix="choice ")
    claims[Claim("sentence", "convergence")] = (
        description.convergence.closing.p < SIGNIFICANCE_LEVEL
    )
    claims[Claim("sentence", "before")] = bool(
        (description.triggers["q"] < SIGNIFICANCE_LEVEL).any()
    )
    are_both_fitted = description.mixing_model.fit and description.choice_model.fit
    claims[Claim("warning", "no model")] = not are_both_fitted
    return claims


def difference_claims(first: Description, second: Description) -> dict[Claim, bool]:
    """Tell, for each effect and for the amount of mixing, if two corpora are said to differ."""
    communities = compare_descriptions([first, second])
    p_values = communities.differences.drop_duplicates("term").set_index("term")["p"]
    claims = {
        Claim("difference", planted_name(term)): p < SIGNIFICANCE_LEVEL
        for term, p in p_values.items()
    }
    claims[Claim("difference", "amount")] = communities.amount_model.has_finding("corpus")
    return claims


def is_false_claim(claim: Claim, world: World) -> bool:
    """Tell whether a claim would be false of a world with no planted effect.

    Some associations are really there, though nobody planted them.
    """
    if claim.place == "difference":
        # Corpora that each draw their own topics do mix in other amounts.
        return not (claim.subject == "amount" and world.topic_length)
    if claim.subject == "continues":
        return not world.continuation_effect
    # A shared word that takes the place of another can hide a switch, above all in a short
    # utterance. The table shows that association, and the placebo keeps it from the sentences.
    if claim.subject == "length" or (claim.subject == "shared" and claim.place != "sentence"):
        return world.shared_words == "inserted"
    return True


def claim_rates(world: World, n_corpora: int, comparison_world: World | None = None) -> pd.Series:
    """Return the share of a world's corpora in which `describe` makes each claim.

    Each corpus is also compared with one from `comparison_world`, or else with the one before it.
    """
    analyses = []
    comparison = describe_made_up_corpus(comparison_world or world, seed=n_corpora)
    for seed in range(n_corpora):
        description = describe_made_up_corpus(world, seed)
        claims = description_claims(description) | difference_claims(description, comparison)
        analyses.append(claims)
        if comparison_world:
            comparison = describe_made_up_corpus(comparison_world, seed=n_corpora + 1 + seed)
        else:
            comparison = description
    return claim_shares(analyses)


def print_null_rates(n_corpora: int) -> None:
    """Print how often each claim is made in the worlds with no planted effect."""
    rates = pd.DataFrame(
        {name: claim_rates(world, n_corpora) for name, world in NULL_WORLDS.items()}
    )
    are_false = pd.DataFrame(index=rates.index)
    for name, world in NULL_WORLDS.items():
        are_false[name] = [is_false_claim(Claim(*key), world) for key in rates.index]
    false_rates = rates.where(are_false).dropna(how="all")
    print_false_claim_rates("False claims, in % of corpora", false_rates)
    print_rates("Associations that are there unplanted", rates.mask(are_false).dropna(how="all"))


def print_planted_rates(n_corpora: int) -> None:
    """Print how often each planted effect is found."""
    planted_rates = {}
    for name, world in PLANTED_WORLDS.items():
        rates = claim_rates(world, n_corpora, comparison_world=replace(world, planted={}))
        is_planted = [subject in world.planted for _, subject in rates.index]
        planted_rates[name] = rates[is_planted]
    print_rates("Planted effects that are found, in %", pd.DataFrame(planted_rates))


def main(arguments: Sequence[str]) -> None:
    """Print the rates of false claims, and then those of true ones."""
    n_corpora = int(arguments[0]) if arguments else 200
    logging.disable(logging.WARNING)
    print_null_rates(n_corpora)
    print_planted_rates(n_corpora // 3)


if __name__ == "__main__":
    main(sys.argv[1:])
