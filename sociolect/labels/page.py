"""Build the report page of a label model's run."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from sociolect.labels.explanation import LabelExplanation
from sociolect.labels.report import PREDICTOR_NAMES, label_findings, label_summary, label_tables
from sociolect.labels.results import LabelResults
from sociolect.results.charts import Bar, Chart, bar_chart, heat_map
from sociolect.results.evidence import DataDescription
from sociolect.results.methods import BOOTSTRAP_METHOD
from sociolect.results.page import Block, Choice, Page, Personal
from sociolect.results.scores import find_score
from sociolect.results.tables import Cell, Table

_METHODS = (
    "The baselines are the commonest class in training, and a linear support vector machine on "
    "which words a window has. An attribute's weight is the fall in the score when its values are "
    f"shuffled among speakers. {BOOTSTRAP_METHOD.format('speakers or conversations')}"
)


def label_page(folder: Path, about: DataDescription, scores: Mapping[str, float]) -> Page:
    """Build the report page of a label model's scores, errors and explained predictions.

    `folder` has the saved results of one validation or test run, `about` describes its data, and
    `scores` has its metrics by name.
    """
    results = LabelResults.read(folder)
    if not results:
        return Page("Predicting a label", about, findings=[], sections={})
    tables: dict[str, list[Table]] = defaultdict(list)
    for table in label_tables(scores, folder):
        tables[table.name] = [table]
    (confusion,) = tables["confusion"]
    return Page(
        title=f"Predicting “{results.label}”",
        about=about,
        findings=list(label_findings(results, scores)),
        sections={
            "Scores": tables["scores"] + tables["baselines"],
            "Which attributes the model relies on": [
                *_attribute_charts(results),
                *tables["attributes"],
            ],
            "Classes": [*tables["classes"], _confusion_heat_map(results, confusion), confusion],
            "Groups of speakers": tables["groups"],
            "Explained examples": _examples_section(results),
            "Can its phrase scores be trusted?": tables["faithfulness"],
        },
        methods=_METHODS,
        private=results.private,
        summary=label_summary(results),
        chart=_scores_chart(results),
    )


def _scores_chart(results: LabelResults) -> Chart:
    """Draw a bar chart of the main score and macro F1 of the model and of each baseline."""
    values = []
    for key in dict.fromkeys([results.headline, "f1"]):
        title = find_score(key, "label").title
        values += [
            Bar(PREDICTOR_NAMES[row.predictor], title, row.value, row.low, row.high)
            for row in reversed(results.scores)
            if row.score == key
        ]
    axis = "Macro F1" if results.headline == "f1" else "Score"
    chart = bar_chart("scores", "The model and its baselines", (axis, ""), values)
    return chart.with_key("A line is a 95% interval, where there is one.")


def _attribute_charts(results: LabelResults) -> list[Chart]:
    """Chart the drop in score when each speaker attribute is shuffled among people.

    Return a list of that one chart, or an empty list if no attribute was shuffled.
    """
    if not results.falls:
        return []
    values = [
        Bar(fall.name.replace("_", " "), "", fall.value, fall.low, fall.high)
        for fall in results.falls
    ]
    axes = (f"Fall in {find_score(results.headline, 'label').title}", "Attribute")
    chart = bar_chart("attributes", "What is lost when an attribute is shuffled", axes, values)
    return [chart.with_key("A line is a 95% interval.")]


def _confusion_heat_map(results: LabelResults, confusion: Table) -> Block:
    """Draw a confusion matrix of counts as percentages of each true class."""
    class_sizes = {scores.name: scores.labels for scores in results.classes}
    rows: list[list[Cell]] = []
    for name, *counts in confusion.rows:
        size = class_sizes[str(name)]
        if size:
            percentages = [100 * int(count or 0) / size for count in counts]
            rows.append([name, *percentages])
    table = replace(confusion, title="What each class is taken for", rows=rows)
    return heat_map(table, ("Predicted", "True class", "Share of the true class, %"), ".0f")


def _examples_section(results: LabelResults) -> list[Block]:
    """Return the report section of explained predictions, which a reader picks from a menu.

    Each has its input text and the effect of removing its most influential phrases.
    """
    if not results.examples:
        return []
    introduction = (
        "Some right predictions and some errors, drawn at random. Each row was really removed, and "
        f"the model run again. {LabelExplanation.key} [EOU] separates one speaker's utterances, "
        "and [EOT] two turns."
    )
    options: dict[str, list[Block]] = {}
    for number, example in enumerate(results.examples, start=1):
        verdict = "right" if example.predicted == example.label else f"wrong, for {example.label}"
        rows = [[text] for text in example.read]
        model_input = Table("input", repr(example), ["text that the model read"], rows)
        option = f"{number}. {example.predicted}: {verdict}"
        options[option] = [model_input, *example.ground_tables()]
    return [Personal([introduction, Choice("Example", options)])]
