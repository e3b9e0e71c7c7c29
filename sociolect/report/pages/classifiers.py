"""The page of a neural style classifier's run."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from sociolect.about import About
from sociolect.corpora.tables import read_written
from sociolect.report.charts import heat_map
from sociolect.report.labels import CONFUSION_AXES, STYLE_WORDS
from sociolect.report.page import Page
from sociolect.report.tables import Cell, Table
from sociolect.runs.predictions import PREDICTIONS_FILE


def classifier_page(folder: Path, about: About, scores: Mapping[str, float]) -> Page:
    """The page of a classifier's scores and confusions, from an evaluation's folder."""
    guesses = [(row["style"], row["predicted"]) for row in read_written(folder / PREDICTIONS_FILE)]
    styles = sorted({style for guess in guesses for style in guess})
    counts, sizes = Counter(guesses), Counter(style for style, _ in guesses)
    rows: list[list[Cell]] = [
        [true, *(counts[true, s] / sizes[true] for s in styles)] for true in sorted(sizes)
    ]
    title = "The share of each style's documents given to each style"
    confusion = Table("confusion", title, ("true", *styles), rows).relabelled(STYLE_WORDS, "true")
    guessing, commonest = 1 / len(styles), max(sizes.values()) / len(guesses)
    finding = (
        f"On {len(guesses):,} documents of pooled replies, the classifier tells "
        f"the styles apart with macro F1 {scores['f1']:.2f}, and gets "
        f"{scores['accuracy']:.0%} right. The baseline of guessing gets {guessing:.0%}. "
        f"Always naming the commonest style gets {commonest:.0%}."
    )
    chart = heat_map(confusion, CONFUSION_AXES)
    accuracies = [
        ("the classifier", scores["accuracy"]),
        ("baseline: guessing", guessing),
        ("baseline: the commonest style", commonest),
    ]
    table = Table("accuracy", "The share of documents told right", ("by", "accuracy"), accuracies)
    return Page("Telling styles apart", about, [finding], {"Scores": [table, chart]})
