"""Put a label model's results into tables and sentences."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from math import isnan
from pathlib import Path

from sociolect.errors import format_list
from sociolect.labels.results import MODEL, LabelResults, PredictorScore, ScoreDifference
from sociolect.prediction.report import faithfulness_finding, faithfulness_table
from sociolect.results.scores import find_score
from sociolect.results.summary import Summary
from sociolect.results.tables import Cell, Table, confusion_matrix, p_value_cell
from sociolect.statistics import SIGNIFICANCE_LEVEL

PREDICTOR_NAMES = {
    "commonest": "always the commonest class",
    "linear": "a linear model on word counts",
    MODEL: "the model",
}
_MAX_ATTRIBUTES_IN_SUMMARY = 4
_MAX_ATTRIBUTES_IN_FINDING = 20
_UNIT_NOTE = "Scores run from 0 to 1."
_NOT_SIGNIFICANT_AFTER_CORRECTION = (
    "The interval leaves out 0, but p is not significant once the number of tests is allowed for."
)


def label_tables(scores: Mapping[str, float], folder: Path) -> Iterator[Table]:
    """Yield a label model's result tables: overall, against baselines, by class and by group.

    The results are read from `folder`, and nothing is yielded if it has none. `scores`, the run's
    metrics by name, adds a table on how well the estimated phrase effects match real removals.
    """
    results = LabelResults.read(folder)
    if not results:
        return
    tables = [_score_table(results)]
    if results.gains:
        tables.append(_baselines_table(results))
    tables.append(_class_table(results))
    counts = {(cell.label, cell.predicted): cell.labels for cell in results.confusion}
    tables.append(confusion_matrix(counts, [row.name for row in results.classes]))
    if results.groups:
        tables.append(_group_table(results))
    if results.falls:
        tables.append(_attribute_table(results))
    if scores.get("lil_examples"):
        tables.append(faithfulness_table(scores, f"{results.unit}s"))
    for table in tables:
        yield replace(table, private=results.private)


def _score_title(key: str) -> str:
    return find_score(key, "label").title


def _difference_cells(gap: ScoreDifference) -> list[Cell]:
    """Return a score difference's table cells: its value, 95% interval limits and p-value."""
    return [gap.value, gap.low, gap.high, p_value_cell(gap.p)]


def _score_table(results: LabelResults) -> Table:
    """Tabulate the scores of the model and each baseline, with an interval for the main score."""
    all_keys = dict.fromkeys(row.score for row in results.scores)
    other_keys = [key for key in all_keys if key != results.headline]
    predictors = {row.predictor for row in results.scores}
    rows: list[list[Cell]] = []
    for predictor, name in reversed(PREDICTOR_NAMES.items()):
        if predictor in predictors:
            headline = results.score(predictor, results.headline)
            others = [results.score(predictor, key).value for key in other_keys]
            rows.append([name, headline.value, headline.low, headline.high, *others])
    n_labels = sum(row.labels for row in results.classes)
    title = f"How well “{results.label}” is predicted for {n_labels:,} {results.unit}s"
    columns = ["predictor", _score_title(results.headline), "95% low", "95% high"]
    columns += map(_score_title, other_keys)
    return Table("scores", title, columns, rows, notes=[_UNIT_NOTE])


def _baselines_table(results: LabelResults) -> Table:
    """Tabulate the model's score minus each baseline's, with a paired bootstrap test."""
    score = _score_title(results.headline)
    note = (
        f"{_UNIT_NOTE} Both baselines learnt from the training labels, and read no prompt. p is of "
        "a paired test, with Holm's correction. The intervals have no such correction."
    )
    return Table(
        name="baselines",
        title=f"The model's lead in {score} over each baseline, with 95% intervals",
        columns=("baseline", "lead", "low", "high", "p"),
        rows=[(PREDICTOR_NAMES[gain.name], *_difference_cells(gain)) for gain in results.gains],
        notes=[note],
    )


def _class_table(results: LabelResults) -> Table:
    """Tabulate the precision, recall and F1 of each class."""
    columns = ("class", "labels", "precision", "recall", "F1")
    return Table("classes", "Scores by class", columns, results.classes, notes=[_UNIT_NOTE])


def _group_table(results: LabelResults) -> Table:
    """Tabulate the scores for each group of speakers who share an attribute's value."""
    columns = ["attribute", "group", "people", "labels"]
    columns += ["accuracy", "low", "high", "commonest", "macro F1"]
    title = "Scores by group of speakers, with the accuracy's 95% interval"
    note = (
        f"{_UNIT_NOTE} “Commonest” is the share of the group's own commonest class: where that is "
        "high, so is any model's accuracy. A group of under three people is left out."
    )
    return Table("groups", title, columns, results.groups, names=2, notes=[note])


def _attribute_table(results: LabelResults) -> Table:
    """Tabulate the drop in the main score when each speaker attribute is shuffled."""
    score = _score_title(results.headline)
    rows = [
        (fall.name, *_difference_cells(fall), results.lil_tops.get(fall.name))
        for fall in results.falls
    ]
    note = (
        f"{_UNIT_NOTE} Each person was given another person's value, and a sample of the labels "
        "was predicted again. p has Holm's correction, and the intervals have none. The last "
        "column is the share of the prompts in which LIL ranks the attribute first. That a model "
        "relies on an attribute shows no cause."
    )
    return Table(
        name="attributes",
        title=f"The fall in {score} when an attribute is shuffled, with 95% intervals",
        columns=("attribute", "fall", "low", "high", "p", "LIL's first"),
        rows=rows,
        notes=[note],
    )


def label_summary(results: LabelResults) -> Summary:
    """Summarise how the model compares with its baselines, and which attributes it relies on."""
    headline = results.score(MODEL, results.headline).value
    value = "undefined" if isnan(headline) else f"{headline:.3f}"
    lines = [f"The model's {_score_title(results.headline)} is {value}, where 1 is perfect."]
    lines += [_baseline_finding(results, gain) for gain in results.gains]

    significant = [
        _quoted_attribute_name(fall) for fall in results.falls if _is_significant_gain(fall)
    ]
    suggestive = [_quoted_attribute_name(fall) for fall in results.falls if fall.low > 0]
    if significant:
        names = format_list(significant, _MAX_ATTRIBUTES_IN_SUMMARY)
        lines.append(f"Of the speakers' attributes, it relies on {names}.")
    elif suggestive:
        names = format_list(suggestive, _MAX_ATTRIBUTES_IN_SUMMARY)
        lines.append(f"It may rely on {names}, but that is not significant.")
    elif any(not isnan(fall.p) for fall in results.falls):
        lines.append("No attribute of the speakers helps significantly.")
    return Summary(f"How well can a model predict “{results.label}”?", lines)


def label_findings(results: LabelResults, scores: Mapping[str, float]) -> Iterator[str]:
    """Yield the report's sentences on the model's score, its baselines and speaker attributes.

    If `scores`, the run's metrics by name, has a check of the estimated phrase effects against real
    removals, a last finding reports it.
    """
    headline = _format_with_interval(results.score(MODEL, results.headline))
    if results.headline != "f1":
        headline += f", and its macro F1 {results.score(MODEL, 'f1').value:.3f}"
    yield f"The model's {_score_title(results.headline)} is {headline}."
    for gain in results.gains:
        yield _baseline_finding(results, gain)
    yield from _attribute_findings(results)
    yield from faithfulness_finding(scores)


def _baseline_finding(results: LabelResults, gain: ScoreDifference) -> str:
    """Return a sentence on whether the model beats one baseline on the main score.

    `gain` is the model's score minus that baseline's. A second sentence names any other metric that
    ranks the two the other way round.
    """
    value = results.score(gain.name, results.headline).value
    title = _score_title(results.headline)
    baseline = f"{PREDICTOR_NAMES[gain.name]}, whose {title} is {value:.3f}"
    if isnan(gain.p):
        return f"There is too little data to test it against {baseline}."
    if gain.p >= SIGNIFICANCE_LEVEL:
        finding = f"It doesn't differ significantly from {baseline}."
        if _interval_excludes_zero(gain):
            finding += f" {_NOT_SIGNIFICANT_AFTER_CORRECTION}"
        return finding

    is_better = gain.value > 0
    finding = f"It is {'better' if is_better else 'worse'} than {baseline}."
    contrary_scores = []
    for row in results.scores:
        if row.predictor == gain.name:
            lead = results.score(MODEL, row.score).value - row.value
            if round(lead, 3) * gain.value < 0:
                contrary_scores.append(f"{_score_title(row.score)} ({row.value:.3f})")
    if contrary_scores:
        direction = "higher" if is_better else "lower"
        finding += f" But that baseline has the {direction} {' and '.join(contrary_scores)}."
    return finding


def _is_significant_gain(gap: ScoreDifference) -> bool:
    return gap.p < SIGNIFICANCE_LEVEL and gap.value > 0


def _interval_excludes_zero(gap: ScoreDifference) -> bool:
    return gap.low > 0 or gap.high < 0


def _attribute_findings(results: LabelResults) -> Iterator[str]:
    """Yield sentences on how much the score drops when each speaker attribute is shuffled.

    Each attribute whose interval excludes 0 has its own sentence, and the rest share one.
    """
    title = _score_title(results.headline)
    unhelpful = []
    for fall in results.falls:
        if isnan(fall.p):
            continue
        name = _quoted_attribute_name(fall)
        amount = _format_with_interval(fall)
        change = f"if its values are shuffled among people, the {title} falls by {amount}."
        if _is_significant_gain(fall):
            yield f"It relies on {name}: {change}"
        elif fall.p < SIGNIFICANCE_LEVEL:
            yield f"It is misled by {name}: {change}"
        elif _interval_excludes_zero(fall):
            yield f"{name} may matter: {change} {_NOT_SIGNIFICANT_AFTER_CORRECTION}"
        else:
            unhelpful.append(name)
    if unhelpful:
        names = format_list(unhelpful, _MAX_ATTRIBUTES_IN_FINDING)
        yield f"It gains nothing significant from {names}."


def _quoted_attribute_name(fall: ScoreDifference) -> str:
    """Return the quoted name of the speaker attribute whose shuffling gave a score difference."""
    return f"“{fall.name}”"


def _format_with_interval(estimate: PredictorScore | ScoreDifference) -> str:
    """Format a score or a difference, with its 95% interval if it has one."""
    if isnan(estimate.value):
        return "undefined"
    if isnan(estimate.low):
        return f"{estimate.value:.3f}"
    return f"{estimate.value:.3f} (95% interval {estimate.low:.3f} to {estimate.high:.3f})"
