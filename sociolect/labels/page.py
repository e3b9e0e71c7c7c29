"""The page of a label model's run."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from sociolect.labels.explanation import LabelExplanation
from sociolect.labels.report import label_findings, label_tables
from sociolect.labels.results import LabelResults
from sociolect.results.charts import Bar, bars, heat_map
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
_NOTES = {
    "baselines": "Both baselines learnt from the training labels, and read no prompt. p is of a "
    "paired test, with Holm's correction.",
    "groups": "“Commonest” is the share of the group's own commonest class: where that is high, so "
    "is any model's accuracy. A group of under three people is left out.",
    "attributes": "Each person was given another person's value, and a sample of the labels was "
    "predicted again. p has Holm's correction. The last column is the share of the prompts in "
    "which LIL ranks the attribute first. That a model rests on an attribute shows no cause.",
}


def label_page(folder: Path, about: About, scores: Mapping[str, float]) -> Page:
    """The page of a label model's scores, its errors, and what it rests on."""
    if not (results := LabelResults.read(folder)):
        return Page("Predicting a label", about, [], {})
    tables = {table.name: table for table in label_tables(scores, folder)}
    shown: dict[str, list[Block]] = defaultdict(list)
    for name, table in tables.items():
        shown[name] = [table, _NOTES[name]] if name in _NOTES else [table]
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
    findings = list(label_findings(results, scores))
    return Page(f"Predicting “{results.label}”", about, findings, sections, methods=_METHODS)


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
