"""Time `variable` on a token table against lme4, and measure how often it claims a false effect.

Usage:
    python -m benchmarks.token_tables speed
    python -m benchmarks.token_tables null [TABLES]

`speed` times the t/d study against lme4's fit and `drop1`, in CPU seconds. It needs Rscript with
lme4, and tokens/deletiondata.txt in the data folder. `null` makes TABLES tables of each kind (200
by default), in which no factor has an effect. With no argument, both run.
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

from benchmarks.claims import claim_shares, model_claims, print_false_claim_rates
from sociolect import variable
from sociolect.corpora.downloads import data_folder

_N_WORDS = 30
_TERMS = "After + Morph.Type + Stress + Sex + (1 | Speaker)"
# It prints its CPU seconds, and then each factor's chi-square.
_R_PROGRAM = f"""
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
    """The settings from which a token table is made up.

    Its speakers say unequal amounts, and its words follow Zipf's law.

    Attributes:
        n_speakers: The number of speakers.
        median_tokens: About how many tokens the median speaker has.
        slope_deviation: How much the speakers differ in the effect of `Style`, which averages 0.
        is_numeric: Whether the outcome is a skewed measurement, whose variance differs between
            speakers. Otherwise it is one of two variants.
    """

    n_speakers: int = 24
    median_tokens: int = 30
    slope_deviation: float = 0.0
    is_numeric: bool = True


NULL_COMMUNITIES = {
    "linear": Community(),
    "linear, 10 speakers": Community(n_speakers=10),
    "linear, random slopes": Community(slope_deviation=0.6),
    "logistic, random slopes": Community(slope_deviation=0.8, is_numeric=False),
}


def null_table(community: Community, seed: int) -> pd.DataFrame:
    """Make up a token table whose speakers and words differ, and whose factors have no effect."""
    random = np.random.default_rng(seed)
    n_speakers = community.n_speakers
    relative_amounts = random.lognormal(0, 0.7, n_speakers)
    tokens_per_speaker = 2 + (community.median_tokens * relative_amounts).astype(int)
    speaker = np.repeat(np.arange(n_speakers), tokens_per_speaker)
    n_tokens = len(speaker)
    word_frequencies = 1 / np.arange(1, _N_WORDS + 1)
    word = random.choice(_N_WORDS, n_tokens, p=word_frequencies / word_frequencies.sum())
    is_casual = random.random(n_tokens) < random.beta(3, 3, n_speakers)[speaker]

    speaker_effects = random.normal(0, 0.8, n_speakers)
    word_effects = random.normal(0, 0.5, _N_WORDS)
    style_slopes = random.normal(0, community.slope_deviation, n_speakers)
    means = speaker_effects[speaker] + word_effects[word]
    means += (is_casual - 0.5) * style_slopes[speaker]

    # Both outcomes are drawn, so that a seed gives the same factors with either.
    skewed_noise = random.gamma(4, 0.5, n_tokens) - 2
    noise_scales = random.lognormal(0, 0.3, n_speakers)
    measurements = np.round(500 + 40 * (means + skewed_noise * noise_scales[speaker]))
    variants = np.where(random.random(n_tokens) < expit(means), "a", "b")
    columns = {
        "Speaker": [f"P{number}" for number in speaker],
        "Word": [f"w{number}" for number in word],
        "Sex": np.array(["F", "M"])[speaker % 2],
        "Class": np.array(["noun", "verb"])[word % 2],
        "Style": np.where(is_casual, "casual", "careful"),
        "Following": random.choice(["consonant", "pause", "vowel"], n_tokens, p=[0.6, 0.1, 0.3]),
        "Outcome": measurements if community.is_numeric else variants,
    }
    return pd.DataFrame(columns)


def false_claim_rates(community: Community, n_tables: int) -> pd.Series:
    """Return the share of made-up tables in which the default model makes each claim."""
    analyses = []
    for seed in range(n_tables):
        analysis = variable(null_table(community, seed), outcome="Outcome")
        analyses.append(model_claims(analysis.model))
    return claim_shares(analyses)


def time_against_lme4() -> None:
    """Time the t/d study, from its file to its sentences and tables, and then lme4's fit.

    Neither side's imports are timed.
    """
    path = data_folder() / "tokens/deletiondata.txt"
    variable("sample/ing.csv", outcome="Ending", formula="~ (1 | Speaker)")  # for the imports
    start = process_time()
    analysis = variable(path, outcome="Dep.Var", variants=["Deletion", "Realized"], formula=_TERMS)
    n_paragraphs = len(analysis.findings)
    n_tables = len(analysis.paper_tables())
    our_seconds = process_time() - start

    command = ["Rscript", "-e", _R_PROGRAM, str(path)]
    r_output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    r_seconds, *r_chi_squares = map(float, r_output.split())
    difference = np.abs(analysis.model.tests["chi_square"] - r_chi_squares).max()
    print(
        f"sociolect: {our_seconds:.2f} s, with {n_paragraphs} paragraphs and {n_tables} tables. "
        f"lme4: {r_seconds:.2f} s."
    )
    print(f"That is {r_seconds / our_seconds:.0f} times as fast.")
    print(f"The chi-squares differ by {difference:.4f} at most.")


def main(arguments: Sequence[str]) -> None:
    """Run the part of the benchmark that the arguments name, or both parts."""
    logging.disable(logging.WARNING)
    if "null" not in arguments:
        time_against_lme4()
    if "speed" not in arguments:
        n_tables = int(arguments[1]) if len(arguments) > 1 else 200
        rates = {
            name: false_claim_rates(community, n_tables)
            for name, community in NULL_COMMUNITIES.items()
        }
        print_false_claim_rates("False claims, in % of tables", pd.DataFrame(rates))


if __name__ == "__main__":
    main(sys.argv[1:])
