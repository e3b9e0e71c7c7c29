"""The page of a label model's run."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from sociolect.labels.explanation import LabelExplanation
from sociolect.labels.report import PREDICTORS, label_findings, label_summary, label_tables
from sociolect.labels.results import LabelResults
from sociolect.results.charts import Bar, Chart, bars, heat_map
from sociolect.results.evidence import About
from sociolect.results.methods import BOOTSTRAP
from sociolect.results.page import Block, Choice, Page, Personal
from sociolect.results.scores import find_score
from sociolect.results.tables import Table

_METHODS = (
    "The baselines are the commonest class in training, and a linear support vector machine on "
    "which words a window has. An attribute's weight is the fall in the score when its values are "
    f"shuffled among speakers. {BOOTSTRAP.format('speakers or conversations')}"
)


def label_page(folder: Path, about: About, scores: Mapping[str, float]) -> Page:
    """The page of a label model's scores, its errors, and what it rests on."""
    if not (results := LabelResults.read(folder)):
        return Page("Predicting a label", about, [], {})
    tables = {table.name: table for table in label_tables(scores, folder)}
    shown: dict[str, list[Block]] = defaultdict(list)
    for name, table in tables.items():
        shown[name] = [table]
    sections: dict[str, list[Block]] = {
        "Scores": shown["scores"] + shown["baselines"],
        "Which attributes it rests on": [*_falls(results), *shown["attributes"]],
        "Classes": [
            *shown["classes"],
            _confusion(results, tables["confusion"]),
            *shown["confusion"],
        ],
        "Groups of speakers": shown["groups"],
        "Explained examples": [Personal(list(_examples(results)))] if results.examples else [],
        "Can its phrase scores be trusted?": shown["faithfulness"],
    }
    return Page(
        title=f"Predicting “{results.label}”",
        about=about,
        findings=list(label_findings(results, scores)),
        sections=sections,
        methods=_METHODS,
        private=results.private,
        summary=label_summary(results),
        chart=_scores_chart(results),
    )


def _scores_chart(results: LabelResults) -> Chart:
    """Draw the headline score and macro F1 of the model and of each baseline."""
    values = [
        Bar(PREDICTORS[row.predictor], find_score(key, "label").title, row.value, row.low, row.high)
        for key in dict.fromkeys([results.headline, "f1"])
        for row in reversed(results.scores)
        if row.score == key
    ]
    axis = "Macro F1" if results.headline == "f1" else "Score"
    chart = bars("scores", "The model and its baselines", (axis, ""), values)
    return chart.with_key("A line is a 95% interval, where there is one.")


def _falls(results: LabelResults) -> Iterator[Block]:
    if values := [Bar(gap.name.replace("_", " "), "", *gap[1:4]) for gap in results.falls]:
        axes = (f"Fall in {find_score(results.headline, 'label').title}", "Attribute")
        chart = bars("attributes", "What is lost when an attribute is shuffled", axes, values)
        yield chart.with_key("A line is a 95% interval.")


def _confusion(results: LabelResults, counts: Table) -> Block:
    totals = {one.name: one.labels for one in results.classes}
    rows = [
        [name, *(100 * int(count or 0) / totals[str(name)] for count in own)]
        for name, *own in counts.rows
        if totals[str(name)]
    ]
    shares = replace(counts, title="What each class is taken for", rows=rows)
    return heat_map(shares, ("Predicted", "True class", "Share of the true class, %"), ".0f")


def _examples(results: LabelResults) -> Iterator[Block]:
    yield (
        "Some right predictions and some errors, drawn at random. Each row was really removed, and "
        f"the model run again. {LabelExplanation.key} [EOU] parts one speaker's utterances, and "
        "[EOT] two turns."
    )
    options: dict[str, list[Block]] = {}
    for number, one in enumerate(results.examples, 1):
        verdict = "right" if one.predicted == one.label else f"wrong, for {one.label}"
        read = Table("input", repr(one), ["text that the model read"], [[own] for own in one.read])
        options[f"{number}. {one.predicted}: {verdict}"] = [read, *one.ground_tables()]
    yield Choice("Example", options)
