"""How well does LIL's ranking of phrases agree with really removing them?

Usage: python benchmarks/lil_agreement.py WINDOW_RUN

It takes random validation examples that have at least five phrases.
"""

import sys
from random import Random

import numpy as np
from scipy.stats import sem, spearmanr

from sociolect import open_run

EXAMPLES, FEWEST_PHRASES = 200, 5


def main(run: str) -> None:
    """Print the rank correlation of the sizes of change, and how often the top phrase is shared."""
    opened = open_run(run)
    model, data = opened.explainer, opened.data
    data.setup("validate")
    examples, rows = data.examples["val"], []
    for boundary in Random(0).sample(examples, len(examples)):
        talk = data.conversations[boundary.conversation]
        (whole,), removals = model.probabilities(talk, [boundary]), model.removals(talk, boundary)
        if len(removals) < FEWEST_PHRASES:
            continue
        real = np.abs([removal.probability - whole for removal in removals])
        estimated = np.abs(np.array([removal.estimate for removal in removals]))
        top = real.argmax() == estimated.argmax()
        rows.append((spearmanr(real, estimated).statistic, top, 1 / len(removals)))
        if len(rows) == EXAMPLES:
            break
    correlation, shared, chance = np.array(rows).T
    print(
        f"{len(rows)} examples. Spearman: {correlation.mean():.2f} ± {sem(correlation):.2f} (s.e.)"
    )
    print(f"The same top phrase: {shared.mean():.0%}, against {chance.mean():.0%} by chance")


if __name__ == "__main__":
    main(*sys.argv[1:])
