"""A label model's results, as tables and as sentences."""

from collections.abc import Iterator, Mapping, Sequence
from math import isnan
from pathlib import Path

from sociolect.errors import listed
from sociolect.labels.results import MODEL, Gap, LabelResults, Scored
from sociolect.prediction.report import faithfulness_finding, faithfulness_table
from sociolect.results.scores import find_score
from sociolect.results.tables import Cell, Table, confusion_matrix, p_value
from sociolect.statistics import LEVEL

_PREDICTORS = {
    "commonest": "always the commonest class",
    "linear": "a linear model on word counts",
    MODEL: "the model",
}


def label_tables(scores: Mapping[str, float], folder: Path) -> Iterator[Table]:
    """Lay out one evaluation's scores, beside the baselines' and broken down."""
    if not (results := LabelResults.read(folder)):
        return
    yield _score_table(results)
    title = _title(results.headline)
    if results.gains:
        rows = [(_PREDICTORS[gap.name], *_cells(gap)) for gap in results.gains]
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
        for own, name in reversed(_PREDICTORS.items())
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


def label_findings(results: LabelResults, scores: Mapping[str, float]) -> Iterator[str]:
    """Say how good the model is, whether it beats the baselines, and what it rests on."""
    title, f1 = _title(results.headline), results.score(MODEL, "f1").value
    own = _with_interval(results.score(MODEL, results.headline))
    macro_f1 = "" if results.headline == "f1" else f", and its macro F1 {f1:.3f}"
    yield f"The model's {title} is {own}{macro_f1}."
    for gap in results.gains:
        verdict = "doesn't clearly differ from"
        if isnan(gap.p):
            verdict = "can't be tested, on so little talk, against"
        elif gap.p < LEVEL:
            verdict = "is better than" if gap.value > 0 else "is worse than"
        theirs = results.score(gap.name, results.headline).value
        yield f"It {verdict} {_PREDICTORS[gap.name]}, whose {title} is {theirs:.3f}."
    yield from _attribute_findings([gap for gap in results.falls if not isnan(gap.p)], title)
    yield from faithfulness_finding(scores)


def _attribute_findings(falls: Sequence[Gap], title: str) -> Iterator[str]:
    clear = [gap for gap in falls if gap.p < LEVEL and gap.value > 0]
    for gap in clear:
        yield (
            f"It rests on {_plain(gap.name)}: if each person is given another's, its {title} falls "
            f"by {_with_interval(gap)}."
        )
    if rest := [_plain(gap.name) for gap in falls if gap not in clear]:
        yield f"It gains nothing clear from being told: {listed(rest, 20)}."


def _plain(attribute: str) -> str:
    return attribute.replace("_", " ")


def _with_interval(one: Scored | Gap) -> str:
    interval = f" (95% interval {one.low:.3f} to {one.high:.3f})"
    return "undefined" if isnan(one.value) else f"{one.value:.3f}" + interval * (not isnan(one.low))
