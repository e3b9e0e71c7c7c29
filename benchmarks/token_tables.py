"""How fast a token table's study is beside lme4, and how often it claims what isn't there.

python -m benchmarks.token_tables speed
python -m benchmarks.token_tables null [TABLES]

`speed` times the t/d study beside lme4's fit and `drop1`, in CPU seconds. It needs Rscript with
lme4, and tokens/deletiondata.txt in the data folder. `null` makes 200 tables of each kind, or as
many as are given, in which no factor has an effect.
"""

import logging
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from time import process_time

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.describe import DATA
from benchmarks.findings import model_claims, print_rates, shares
from sociolect import variable

_TERMS = "After + Morph.Type + Stress + Sex + (1 | Speaker)"
_IN_R = f"""
suppressMessages(library(lme4))
tokens <- read.delim(commandArgs(TRUE)[1])
tokens$deleted <- tokens$Dep.Var == "Deletion"
seconds <- system.time({{
  model <- glmer(deleted ~ {_TERMS}, tokens, binomial)
  tests <- drop1(model, test = "Chisq")
}})
cat(seconds[["user.self"]] + seconds[["sys.self"]], tests$LRT[-1])
"""


@dataclass(frozen=True)
class Community:
    """A kind of token table. Its speakers say unequal amounts, and its words follow Zipf's law.

    Attributes:
        slope_deviation: How much the speakers differ in the effect of `Style`, which averages 0.
        is_measured: Whether the outcome is a skewed measurement, with which some speakers are
            less steady than others. Otherwise it is one of two variants.
    """

    n_speakers: int = 24
    tokens_each: int = 30
    slope_deviation: float = 0.0
    is_measured: bool = True


NULL = {
    "linear": Community(),
    "linear, 10 speakers": Community(n_speakers=10),
    "linear, own slopes": Community(slope_deviation=0.6),
    "logistic, own slopes": Community(slope_deviation=0.8, is_measured=False),
}


def null_table(community: Community, seed: int) -> pd.DataFrame:
    """Make a token table whose speakers and words differ, and whose factors have no effect."""
    random = np.random.default_rng(seed)
    n_speakers = community.n_speakers
    sizes = 2 + (community.tokens_each * random.lognormal(0, 0.7, n_speakers)).astype(int)
    speaker = np.repeat(np.arange(n_speakers), sizes)
    n_tokens = len(speaker)
    frequencies = 1 / np.arange(1, 31)
    word = random.choice(30, n_tokens, p=frequencies / frequencies.sum())
    is_casual = random.random(n_tokens) < random.beta(3, 3, n_speakers)[speaker]

    means = random.normal(0, 0.8, n_speakers)[speaker] + random.normal(0, 0.5, 30)[word]
    means += (is_casual - 0.5) * random.normal(0, community.slope_deviation, n_speakers)[speaker]
    noise = (random.gamma(4, 0.5, n_tokens) - 2) * random.lognormal(0, 0.3, n_speakers)[speaker]
    variants = np.where(random.random(n_tokens) < expit(means), "a", "b")
    columns = {
        "Speaker": [f"P{number}" for number in speaker],
        "Word": [f"w{number}" for number in word],
        "Sex": np.array(["F", "M"])[speaker % 2],
        "Class": np.array(["noun", "verb"])[word % 2],
        "Style": np.where(is_casual, "casual", "careful"),
        "Following": random.choice(["consonant", "pause", "vowel"], n_tokens, p=[0.6, 0.1, 0.3]),
        "Outcome": np.round(500 + 40 * (means + noise)) if community.is_measured else variants,
    }
    return pd.DataFrame(columns)


def false_claims(community: Community, n_tables: int) -> pd.Series:
    """Find the share of tables in which the default model makes each claim."""
    tables = (null_table(community, seed) for seed in range(n_tables))
    return shares([model_claims(variable(table, outcome="Outcome").model) for table in tables])


def speed() -> None:
    """Time the study from its file to its sentences and tables. Neither side's imports count."""
    path = DATA / "tokens/deletiondata.txt"
    variable("sample/ing.csv", outcome="Ending", formula="~ (1 | Speaker)")  # for the imports
    start = process_time()
    study = variable(path, outcome="Dep.Var", variants=["Deletion", "Realized"], formula=_TERMS)
    size = f"{len(study.findings)} paragraphs and {len(study.paper_tables())} tables"
    our_seconds = process_time() - start

    command = ["Rscript", "-e", _IN_R, str(path)]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    r_seconds, *chi_squares = map(float, printed.split())
    difference = np.abs(study.model.tests["chi_square"] - chi_squares).max()
    print(f"sociolect: {our_seconds:.2f} s, with {size}. lme4: {r_seconds:.2f} s.")
    print(f"That is {r_seconds / our_seconds:.0f} times as fast.")
    print(f"The chi-squares differ by {difference:.4f} at most.")


def main(arguments: Sequence[str]) -> None:
    """Run the part that is named, or both."""
    logging.disable(logging.WARNING)
    if "null" not in arguments:
        speed()
    if "speed" not in arguments:
        n_tables = int(arguments[1]) if arguments[1:] else 200
        rates = pd.DataFrame({name: false_claims(kind, n_tables) for name, kind in NULL.items()})
        print_rates("False claims, in % of tables", rates.assign(mean=rates.mean(axis=1)))
        print_rates("Their means", rates.groupby(level=0).mean())


if __name__ == "__main__":
    main(sys.argv[1:])
