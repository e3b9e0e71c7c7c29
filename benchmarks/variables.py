"""How often `variable` gives each verdict and each claim, on made-up talk whose truth is known.

python -m benchmarks.variables [CORPORA] makes 200 corpora of each kind, or as many as are given.
"""

import logging
import sys
from collections.abc import Sequence
from functools import partial

import pandas as pd

from benchmarks.worlds import World, fillers
from sociolect import VariableAnalysis, variable
from sociolect.results.effects import is_clear
from sociolect.statistics import LEVEL

_callers = partial(World, people=60, rounds=6, turns=50)
_MEN = {"gender": -1.2}
# Each world, its variants, and the claims that are true in it.
WORLDS = {
    "shared topics": (_callers(topic=25), "um uh", {"neither"}),
    "one long topic": (_callers(topic=1000), "um uh", {"neither"}),
    "12 people": (World(people=12, rounds=6, turns=100), "um uh", {"neither"}),
    "one variant": (_callers(), "um", {"neither"}),
    "one talk each": (World(topic=10), "um uh", {"unknown"}),
    "audience design": (
        _callers(planted=_MEN | {"partner_gender": -0.8}),
        "um uh",
        {"audience design", "gender", "partner_gender", "partner_gender beside the habit"},
    ),
    "matching": (
        _callers(planted=_MEN | {"partner_habit": 0.4}),
        "um uh",
        {"matching", "gender", "partner_gender", "partner_habit"},
    ),
    "last token": (
        World(planted={"partner_last": 0.7}),
        "um uh",
        {"unknown", "partner_last"},
    ),
}
VERDICTS = ("audience design", "matching", "both", "neither", "unknown")


def claims(found: VariableAnalysis) -> dict[str, bool]:
    """Its verdict and, for each kind of sentence, whether it claims an effect."""
    fits = found.fits[found.variants[0]]
    made = {name: name == found.verdict for name in VERDICTS}
    made |= {name: is_clear(fits.model, name) for name in fits.model.factors}
    for name in fits.matching.factors:
        if name in ("partner_habit", "partner_last"):
            made[name] = is_clear(fits.matching, name)
        elif name.startswith("partner_") and fits.same_rows:
            made[f"{name} beside the habit"] = is_clear(fits.matching, name)
    return made | {"convergence": found.convergence.closing.p < LEVEL}


def rates(name: str, corpora: int) -> pd.Series:
    """The share of one world's corpora in which each claim is made."""
    world, variants, _ = WORLDS[name]
    found = (variable(fillers(world, seed), variants=variants.split()) for seed in range(corpora))
    return pd.DataFrame(map(claims, found)).eq(True).mean()


def main(arguments: Sequence[str]) -> None:
    """Print each claim's rate in %, with a star where it is true."""
    logging.disable(logging.WARNING)
    corpora = int(arguments[0]) if arguments else 200
    table = {
        name: {
            claim: f"{100 * rate:.1f}{'*' if claim in true else ' '}"
            for claim, rate in rates(name, corpora).items()
        }
        for name, (_, _, true) in WORLDS.items()
    }
    print(pd.DataFrame(table).fillna("").to_string())


if __name__ == "__main__":
    main(sys.argv[1:])
