"""A label model's results, as tables and as sentences."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from math import isnan
from pathlib import Path

from sociolect.errors import format_list
from sociolect.labels.results import MODEL, Gap, LabelResults, Scored
from sociolect.prediction.report import faithfulness_finding, faithfulness_table
from sociolect.results.scores import find_score
from sociolect.results.summary import Summary
from sociolect.results.tables import Cell, Table, confusion_matrix, p_value
from sociolect.statistics import LEVEL

PREDICTORS = {
    "commonest": "always the commonest class",
    "linear": "a linear model on word counts",
    MODEL: "the model",
}
_UNIT = "Scores run from 0 to 1."
_ONLY_UNCORRECTED = (
    "The interval leaves out 0, but p is not significant once the number of tests is allowed for."
)
_NOTES = {
    "scores": _UNIT,
    "baselines": f"{_UNIT} Both baselines learnt from the training labels, and read no prompt. p "
    "is of a paired test, with Holm's correction. The intervals have no such correction.",
    "classes": _UNIT,
    "groups": f"{_UNIT} “Commonest” is the share of the group's own commonest class: where that is "
    "high, so is any model's accuracy. A group of under three people is left out.",
    "attributes": f"{_UNIT} Each person was given another person's value, and a sample of the "
    "labels was predicted again. p has Holm's correction, and the intervals have none. The last "
    "column is the share of the prompts in which LIL ranks the attribute first. That a model rests "
    "on an attribute shows no cause.",
}


def label_tables(scores: Mapping[str, float], folder: Path) -> Iterator[Table]:
    """Lay out one evaluation's scores, beside the baselines' and broken down."""
    results = LabelResults.read(folder)
    if not results:
        return
    for table in _tables(results, scores):
        notes = [_NOTES[table.name]] if table.name in _NOTES else table.notes
        yield replace(table, notes=notes, private=results.private)


def _tables(results: LabelResults, scores: Mapping[str, float]) -> Iterator[Table]:
    yield _score_table(results)
    title = _title(results.headline)
    if results.gains:
        rows = [(PREDICTORS[gap.name], *_cells(gap)) for gap in results.gains]
        lead = f"The model's lead in {title} over each baseline, with 95% intervals"
        yield Table("baselines", lead, ("baseline", "lead", "low", "high", "p"), rows)
    columns = ("class", "labels", "precision", "recall", "F1")
    yield Table("classes", "Scores by class", columns, results.classes)
    counts = {one[:2]: one.labels for one in results.confusion}
    yield confusion_matrix(counts, [one.name for one in results.classes])
    if results.groups:
        yield _group_table(results)
    if results.falls:
        rows = [(gap.name, *_cells(gap), results.lil_tops.get(gap.name)) for gap in results.falls]
        fall = f"The fall in {title} when an attribute is shuffled, with 95% intervals"
        yield Table(
            "attributes", fall, ("attribute", "fall", "low", "high", "p", "LIL's first"), rows
        )
    if scores.get("lil_examples"):
        yield faithfulness_table(scores, f"{results.unit}s")


def _title(key: str) -> str:
    return find_score(key, "label").title


def _cells(gap: Gap) -> tuple[Cell, ...]:
    return gap.value, gap.low, gap.high, p_value(gap.p)


def _score_table(results: LabelResults) -> Table:
    keys = list(dict.fromkeys([results.headline, *(one.score for one in results.scores)]))
    rows: list[list[Cell]] = [
        [name, *results.score(own, keys[0])[2:], *(results.score(own, k).value for k in keys[1:])]
        for own, name in reversed(PREDICTORS.items())
        if any(one.predictor == own for one in results.scores)
    ]
    count = sum(one.labels for one in results.classes)
    title = f"How well “{results.label}” is predicted for {count:,} {results.unit}s"
    columns = ("predictor", _title(keys[0]), "95% low", "95% high", *map(_title, keys[1:]))
    return Table("scores", title, columns, rows)


def _group_table(results: LabelResults) -> Table:
    columns = ("attribute", "group", "people", "labels", "accuracy", "low", "high", "commonest")
    title = "Scores by group of speakers, with the accuracy's 95% interval"
    return Table("groups", title, (*columns, "macro F1"), results.groups, names=2)


def label_summary(results: LabelResults) -> Summary:
    """Say in a few short lines how the model compares with its baselines, and what it uses."""
    headline = results.score(MODEL, results.headline).value
    value = "undefined" if isnan(headline) else f"{headline:.3f}"
    lines = [f"The model's {_title(results.headline)} is {value}, where 1 is perfect."]
    lines += [_baseline_finding(results, gain) for gain in results.gains]
    significant = [_plain(fall.name) for fall in results.falls if _is_a_gain(fall)]
    unsure = [_plain(fall.name) for fall in results.falls if fall.low > 0]
    if significant:
        lines.append(
            f"Of what it is told about the speakers, it rests on {format_list(significant, 4)}."
        )
    elif unsure:
        lines.append(f"It may rest on {format_list(unsure, 4)}, but the evidence falls short.")
    elif any(not isnan(fall.p) for fall in results.falls):
        lines.append("Nothing that it is told about the speakers helps significantly.")
    return Summary(f"How well can a model predict “{results.label}”?", lines)


def label_findings(results: LabelResults, scores: Mapping[str, float]) -> Iterator[str]:
    """Say how good the model is, whether it beats the baselines, and what it rests on."""
    title = _title(results.headline)
    headline = _with_interval(results.score(MODEL, results.headline))
    if results.headline != "f1":
        headline += f", and its macro F1 {results.score(MODEL, 'f1').value:.3f}"
    yield f"The model's {title} is {headline}."
    for gain in results.gains:
        yield _baseline_finding(results, gain)
    yield from _attribute_findings([gap for gap in results.falls if not isnan(gap.p)], title)
    yield from faithfulness_finding(scores)


def _baseline_finding(results: LabelResults, gain: Gap) -> str:
    """Set the model beside one baseline, and name any other score that points the other way."""
    name = PREDICTORS[gain.name]
    baseline_score = results.score(gain.name, results.headline).value
    figure = f"whose {_title(results.headline)} is {baseline_score:.3f}"
    if isnan(gain.p):
        return f"It can't be tested, on so little talk, against {name}, {figure}."
    if gain.p >= LEVEL:
        correction = f" {_ONLY_UNCORRECTED}" if _leaves_out_zero(gain) else ""
        return f"It doesn't differ significantly from {name}, {figure}.{correction}"

    is_better = gain.value > 0
    text = f"It is {'better' if is_better else 'worse'} than {name}, {figure}."
    contrary = []
    for baseline in results.scores:
        if baseline.predictor == gain.name:
            lead = results.score(MODEL, baseline.score).value - baseline.value
            if round(lead, 3) * gain.value < 0:
                contrary.append(f"{_title(baseline.score)} ({baseline.value:.3f})")
    if contrary:
        direction = "higher" if is_better else "lower"
        text += f" But that baseline has the {direction} {' and '.join(contrary)}."
    return text


def _is_a_gain(gap: Gap) -> bool:
    return gap.p < LEVEL and gap.value > 0


def _leaves_out_zero(gap: Gap) -> bool:
    return gap.low > 0 or gap.high < 0


def _attribute_findings(falls: Sequence[Gap], title: str) -> Iterator[str]:
    """Give each attribute whose interval leaves out 0 a sentence, and list the others."""
    others = []
    for fall in falls:
        name = _plain(fall.name)
        change = f"if each person is given another's, its {title} falls by {_with_interval(fall)}."
        if _is_a_gain(fall):
            yield f"It rests on {name}: {change}"
        elif fall.p < LEVEL:
            yield f"It is misled by {name}: {change}"
        elif _leaves_out_zero(fall):
            yield f"The evidence on {name} falls short: {change} {_ONLY_UNCORRECTED}"
        else:
            others.append(name)
    if others:
        yield f"It gains nothing significant from being told: {format_list(others, 20)}."


def _plain(attribute: str) -> str:
    return attribute.replace("_", " ")


def _with_interval(one: Scored | Gap) -> str:
    interval = f" (95% interval {one.low:.3f} to {one.high:.3f})"
    return "undefined" if isnan(one.value) else f"{one.value:.3f}" + interval * (not isnan(one.low))
