"""How often `describe` claims an effect in its sentences and tables, with none and with one.

python -m benchmarks.findings [CORPORA] makes 200 corpora of each kind, or as many as are given.
"""

import logging
import sys
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from benchmarks.worlds import World, bilinguals
from sociolect import describe
from sociolect.mixing.describe import side_by_side
from sociolect.mixing.description import Description
from sociolect.statistics import LEVEL
from sociolect.statistics.model import Model

NULL = {
    "topics of 5": World(topic=5),
    "topics of 10": World(topic=10, shared="inserted"),
    "topics of 25": World(topic=25),
    "topics of 100": World(topic=100, shared="inserted"),
    "habits, no topics": World(topic=0, habit=1, shared="inserted"),
    "recurring people": World(people=12, rounds=6, turns=110),
    "few speakers": World(people=10, turns=400, habit=1),
}
_ON_PEOPLE = {"age": -0.04, "gender": 1.2, "school": 1.5}
_ON_CHOICE = {f"choice {name}": log_odds for name, log_odds in _ON_PEOPLE.items()}
PLANTED = {
    "people": World(planted=_ON_PEOPLE | _ON_CHOICE),
    "convergence": World(planted={"convergence": 1.0}, spread=1.5),
    "context": World(
        shared="inserted",
        planted=dict.fromkeys(("own_mixed", "heard_mixed", "shared", "own_shared"), 0.7)
        | {"heard_shared": 0.7, "length": 0.7, "before": 0.2}
        | {"choice partner": 0.7, "choice last": 0.7},
    ),
}
# The names that `World.planted` has for some terms.
_PLANTED_NAMES = {"log(clear)": "length", "partner_in_spa": "partner", "last_in_spa": "last"}

Claim = tuple[str, str]
"""Where a claim is made, as `sentence`, and what it is about, as `choice age`."""


def model_claims(model: Model, prefix: str = "") -> dict[Claim, bool]:
    """Tell whether each of a model's sentences claims an effect, and each p of its table does."""
    claims = {}
    for name, factor in model.factors.items():
        if name in model.controls:  # they have no sentence, and their rows have no p
            continue
        subject = prefix + _PLANTED_NAMES.get(name, name)
        claims["sentence", subject] = model.has_finding(name)
        if factor.test:
            claims["test", subject] = factor.test.p < LEVEL
        for effect in factor.effects:
            claims["effect", subject + effect.term.removeprefix(name)] = effect.is_significant
    return claims


def description_claims(description: Description) -> dict[Claim, bool]:
    """Tell which claims a description makes."""
    models = (description.mixing_model, description.choice_model)
    return {
        **model_claims(description.mixing_model),
        **model_claims(description.choice_model, "choice "),
        ("sentence", "convergence"): description.convergence.closing.p < LEVEL,
        ("sentence", "before"): bool((description.triggers["q"] < LEVEL).any()),
        ("warning", "no model"): not all(model.fit for model in models),
    }


def difference_claims(first: Description, second: Description) -> dict[Claim, bool]:
    """Tell in which effects two communities are said to differ."""
    communities = side_by_side([first, second])
    p_values = communities.differences.drop_duplicates("term").set_index("term")["p"]
    claims = {
        ("difference", _PLANTED_NAMES.get(term, term)): p < LEVEL for term, p in p_values.items()
    }
    return claims | {("difference", "amount"): communities.amount_model.has_finding("corpus")}


def is_false(claim: Claim, world: World) -> bool:
    """Tell whether a claim is about something that a world with no planted effect doesn't have."""
    place, subject = claim
    if place == "difference":  # corpora that each draw their own topics do mix in other amounts
        return not (subject == "amount" and world.topic)
    if subject == "continues":
        return not world.habit
    # A shared word that takes the place of another can hide a switch, above all in a short
    # utterance. The table shows that association, and the placebo keeps it from the sentences.
    if subject == "length" or (subject == "shared" and place != "sentence"):
        return world.shared == "inserted"
    return True


def described(world: World, seed: int) -> Description:
    """Describe a made-up corpus."""
    return describe(bilinguals(world, seed), languages=["eng", "spa"])


def rates(world: World, n_corpora: int, other: World | None = None) -> pd.Series:
    """Find the share of corpora in which each claim is made.

    Each corpus is compared with one from `other`, or else with the one before it.
    """
    rows = []
    previous = described(other or world, n_corpora)
    for seed in range(n_corpora):
        description = described(world, seed)
        rows.append(description_claims(description) | difference_claims(description, previous))
        previous = described(other, n_corpora + 1 + seed) if other else description
    return shares(rows)


def shares(rows: Sequence[dict[Claim, bool]]) -> pd.Series:
    """Find the share of rows that make each claim. A row that lacks it doesn't make it."""
    claims = sorted({claim for row in rows for claim in row})
    return pd.Series(
        {claim: sum(row.get(claim, 0) for row in rows) / len(rows) for claim in claims}
    )


def print_rates(title: str, table: pd.DataFrame) -> None:
    """Print some worlds' rates side by side, in %."""
    text = (100 * table).sort_index().to_string(float_format="{:.1f}".format, na_rep="")
    print(title, text, sep="\n", end="\n\n", flush=True)


def main(arguments: Sequence[str]) -> None:
    """Print the rates of false claims, and of true ones."""
    n_corpora = int(arguments[0]) if arguments else 200
    logging.disable(logging.WARNING)

    every = pd.DataFrame({name: rates(world, n_corpora) for name, world in NULL.items()})
    falsity = {
        name: [is_false(claim, world) for claim in every.index] for name, world in NULL.items()
    }
    are_false = pd.DataFrame(falsity, every.index)
    false = every.where(are_false).dropna(how="all")
    print_rates("False claims, in % of corpora", false.assign(mean=false.mean(axis=1)))
    print_rates("Their means", false.groupby(level=0).mean())
    print_rates("Associations that are there unplanted", every.mask(are_false).dropna(how="all"))

    true = {}
    for name, world in PLANTED.items():
        all_rates = rates(world, n_corpora // 3, replace(world, planted={}))
        true[name] = all_rates[[subject in world.planted for _, subject in all_rates.index]]
    print_rates("Planted effects that are found, in %", pd.DataFrame(true))


if __name__ == "__main__":
    main(sys.argv[1:])
