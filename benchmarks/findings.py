"""How often each kind of sentence that `describe` prints claims an effect, with none and with one.

python -m benchmarks.findings [CORPORA] makes 200 corpora of each kind, or as many as are given.
"""

import logging
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from benchmarks.worlds import World, bilinguals
from sociolect import describe
from sociolect.mixing.communities import Communities
from sociolect.mixing.description import Description
from sociolect.results.effects import is_clear, is_told
from sociolect.statistics import LEVEL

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
PLANTED = {
    "people": World(planted=_ON_PEOPLE | {f"choice {k}": own for k, own in _ON_PEOPLE.items()}),
    "convergence": World(planted={"convergence": 1.0}, spread=1.5),
    "context": World(
        shared="inserted",
        planted=dict.fromkeys(("own_mixed", "heard_mixed", "shared", "own_shared"), 0.7)
        | {"heard_shared": 0.7, "length": 0.7, "before": 0.2}
        | {"choice partner": 0.7, "choice last": 0.7},
    ),
}
_NAMES = {
    "log(clear)": "length",
    "choice partner_in_spa": "choice partner",
    "choice last_in_spa": "choice last",
}


def claims(found: Description) -> dict[str, bool]:
    """For each kind of sentence, whether a description claims an effect."""
    models = {"": found.mixing_model, "choice ": found.choice_model}
    made = {
        _NAMES.get(start + factor, start + factor).removesuffix("_in_spa"): is_told(
            model, factor, found.wording(model)
        )
        for start, model in models.items()
        for factor in model.factors
    }
    made["convergence"] = found.convergence.closing.p < LEVEL
    made["no model"] = not all(model.terms for model in models.values())
    return made | {"before": bool((found.triggers["q"] < LEVEL).any())}


def differences(first: Description, second: Description) -> dict[str, bool]:
    """For each kind of sentence on two communities, whether it claims that they differ."""
    both = Communities([first, second])
    found = both.differences.drop_duplicates("term").set_index("term")["p"] < LEVEL
    model = both.amount_model
    amount = {"amount": "corpus" in model.factors and is_clear(model, "corpus")}
    return {f"corpora differ: {name}": own for name, own in {**found, **amount}.items()}


def is_false(kind: str, world: World) -> bool:
    """Whether a claim is about an effect that a world without any planted doesn't have."""
    if "recent" in kind:  # topics do make mixing come in runs, and so does a habit
        return not world.topic and not (world.habit and "mixed" in kind)
    if kind == "length":  # where shared words replace others, they hide a short utterance's switch
        return world.shared == "inserted"
    if kind == "continues":
        return not world.habit
    # Corpora that each draw their own topics do mix in different amounts.
    return not (kind.endswith("amount") and world.topic)


def described(world: World, seed: int) -> Description:
    """Describe a made-up corpus."""
    return describe(bilinguals(world, seed), languages=["eng", "spa"])


def rates(world: World, corpora: int, other: World | None = None) -> pd.Series:
    """The share of corpora in which each claim is made. Each is compared with one of `other`."""
    rows, last = [], described(other or world, corpora)
    for seed in range(corpora):
        found = described(world, seed)
        rows.append(claims(found) | differences(found, last))
        last = described(other, corpora + 1 + seed) if other else found
    return pd.DataFrame(rows).eq(True).mean()


def table(worlds: Mapping[str, World], rate: Callable[[World], pd.Series]) -> str:
    """Each world's rates in %, side by side."""
    found = pd.DataFrame({name: 100 * rate(world) for name, world in worlds.items()})
    return str(found.to_string(float_format="{:.1f}".format, na_rep=""))


def main(arguments: Sequence[str]) -> None:
    """Print the rates of false claims, and of true ones."""
    corpora = int(arguments[0]) if arguments else 200
    logging.disable(logging.WARNING)

    def false(world: World) -> pd.Series:
        found = rates(world, corpora)
        return found[[is_false(kind, world) for kind in found.index]]

    def true(world: World) -> pd.Series:
        found = rates(world, corpora // 4, replace(world, planted={}))
        return found[
            [kind.removeprefix("corpora differ: ") in world.planted for kind in found.index]
        ]

    print("False claims, in % of corpora", table(NULL, false), sep="\n", flush=True)
    print("\nPlanted effects that are found, in %", table(PLANTED, true), sep="\n")


if __name__ == "__main__":
    main(sys.argv[1:])
