"""The page of a switch model's run."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from sklearn.calibration import calibration_curve
from sklearn.metrics import precision_recall_curve

from sociolect.about import About
from sociolect.codeswitch.data.boundaries import boundaries
from sociolect.codeswitch.explain.excerpts import Excerpt, read_excerpts
from sociolect.codeswitch.explain.explainers import Explainer, Reasons
from sociolect.codeswitch.explain.removal import Removal
from sociolect.corpora.tables import read_written
from sociolect.errors import SociolectError, printable
from sociolect.report import switches
from sociolect.report.charts import Bar, Chart, bars, curves
from sociolect.report.page import Block, Choice, Page, Reason, Transcript, Word
from sociolect.report.privacy import without_folders
from sociolect.report.scores import detail_tables
from sociolect.report.tables import Table
from sociolect.report.transcripts import ranked
from sociolect.runs.folder import RunFolder
from sociolect.runs.predictions import PREDICTIONS_FILE

_POINTS = 200  # of a curve
_SHOWN = {"family": 4, "utterance": 4, "attribute": 3}  # facts, phrases and attributes for a word
_LIGHT = 15e6  # weights in an encoder's layers; a larger one has time for one excerpt only
_SHADES = (0.25, 0.5, 1)  # of the threshold; the last shade starts halfway from it to certainty
_FAITHFUL = 0.5  # a rank correlation below which LIL's phrases come with a caution
_LABELS = {
    "majority": "baseline: never a switch",
    "trees": "baseline: trees on the history",
    "model": "the model",
    "AP": "average precision",
    **{f"{score} {end}": end for score in ("F1", "AP") for end in ("low", "high")},
    "without the shortcut": "in an utterance of one language so far",
    "after a mixed prefix": "in an utterance that has switched",
}


class Trained(Protocol):
    """A run's model, its data and its explainer, which are loaded only if a page asks for them."""

    @property
    def model(self) -> Any: ...
    @property
    def data(self) -> Any: ...
    @property
    def explainer(self) -> Explainer: ...


def switch_page(
    run: RunFolder, trained: Trained, folder: Path, about: About, scores: Mapping[str, Any]
) -> Page:
    """The page of a switch model's scores and curves, with some talk and its reasons."""
    rows = read_written(folder / PREDICTIONS_FILE)
    probability, label = (np.array([float(r[c]) for r in rows]) for c in ("probability", "label"))
    details = {table.name: table for table in detail_tables(scores, folder)}
    shown: dict[str, list[Block]] = {
        name: [table.relabelled(_LABELS, table.columns[0])] for name, table in details.items()
    }
    sections: dict[str, list[Block]] = {
        "Scores": [switches.score_table(scores), *shown.get("baselines", [])],
        "Where it expects a switch, and why": list(_excerpts(run, trained, scores)),
        "What matters in the history": list(_families(details.get("families"))),
        "Can its phrase scores be trusted?": shown.get("faithfulness", []),
        "Curves": list(_curves(probability, label)) if 0 < label.mean() < 1 else [],
        "Kinds of boundary": shown.get("breakdown", []),
    }
    findings = list(_findings(scores, details, any(row["predicted"] == "1" for row in rows)))
    return Page("Predicting a switch of language", about, findings, sections)


def _findings(
    scores: Mapping[str, Any], details: Mapping[str, Table], any_predicted: bool
) -> Iterator[str]:
    found = (
        f"it finds {scores['recall']:.0%} of the switches, and {scores['precision']:.0%} of those "
        "that it predicts are real"
        if any_predicted
        else "it predicts no switch at all"
    )
    yield f"On these boundaries, the model has an F1 of {scores['f1']:.3f}: {found}."
    for name, _, f1, *_ in details["baselines"].rows if "baselines" in details else ():
        if name == "trees":
            yield f"A baseline, trees on the history of the talk, has an F1 of {f1 or 0:.3f}."
    if scores.get("every_examples", 0) > scores["examples"]:
        yield (
            f"On running speech, all {scores['every_examples']:,.0f} boundaries, its F1 is "
            f"{scores['every_f1']:.3f}. Switches are rarer there, so false alarms weigh more."
        )
    if "families" in details:
        family, fall, low, *_ = details["families"].rows[0]
        if isinstance(low, float) and low > 0:
            yield (
                f"Of the history, it rests most on {family}: without that, its average precision "
                f"falls by {fall:.3f}."
            )
    if (correlation := scores.get("lil_correlation")) is not None:
        yield (
            f"The model's phrase scores (LIL) have a rank correlation of {correlation:.2f} with "
            "what really removing the phrases does. A baseline that knows only how near a phrase "
            f"is has {scores['distance_correlation']:.2f}."
        )


def _families(table: Table | None) -> Iterator[Block]:
    if table is None:
        return
    rows: Any = table.rows
    values = [Bar(family, "", *figures[:3]) for family, *figures in rows]
    axes = ("Fall in average precision", "Family")
    yield bars("families", "What is lost without each family", axes, values).with_key(
        "A line is a 95% interval. A family is taken away by giving it its average in training."
    )
    yield table
    yield (
        "Families overlap, so the others may make up for one that is taken away. The last column "
        f"is the mean size of the change in the chance of a switch. {switches.families_key()}"
    )


def _curves(probability: Any, label: Any) -> Iterator[Chart]:
    precision, recall, _ = precision_recall_curve(label, probability, drop_intermediate=True)
    kept = np.unique(np.linspace(0, len(recall) - 2, _POINTS).astype(int))
    lines = {
        "the model": list(zip(recall[kept].tolist(), precision[kept].tolist(), strict=True)),
        "guessing": [(0.0, float(label.mean())), (1.0, float(label.mean()))],
    }
    yield curves(
        "precision-recall",
        "Precision and recall, over all thresholds",
        ("Recall", "Precision"),
        lines,
    )

    observed, predicted = calibration_curve(label, probability, n_bins=10)
    lines = {
        "the model": list(zip(predicted.tolist(), observed.tolist(), strict=True)),
        "perfect": [(0.0, 0.0), (1.0, 1.0)],
    }
    axes = ("Predicted chance of a switch", "Share that are switches")
    yield curves("calibration", "Calibration, in ten bins", axes, lines)


def _excerpts(run: RunFolder, trained: Trained, scores: Mapping[str, Any]) -> Iterator[Block]:
    if not (run.best.exists() and run.excerpts.exists()):
        yield "This needs the run's best.ckpt and excerpts.json."
        return
    excerpts, encoder = read_excerpts(run.excerpts), getattr(trained.model.network, "encoder", None)
    try:
        model, languages = trained.explainer, trained.data.languages or ()
    except SociolectError as error:  # a user's own model may have no explainer
        yield f"None is shown: {without_folders(str(error))}"
        return
    light = encoder is None or encoder.num_parameters(exclude_embeddings=True) < _LIGHT
    how = (
        "Each row was really taken away, and the model run again. The chances and the threshold "
        "are those for running speech."
        if model.removes_phrases
        else "The figures are LIL's estimates"
        + ", and say little of what removing a phrase really does"
        * ((scores.get("lil_correlation") or 0) < _FAITHFUL)
        + ". A model that learnt from a sample of boundaries expects too many switches."
    )
    yield (
        "Stretches of validation talk, picked for their many switches. Choose a word to see what "
        "moved the chance of a switch after it, in percentage points: plus is towards a switch, "
        f"and minus away from one. Without a row marked “decides”, the verdict would flip. {how}"
    )
    shown = excerpts if light else excerpts[:1]
    yield Choice(
        "Conversation", {one.talk.id: [_transcript(model, languages, one)] for one in shown}
    )


def _transcript(model: Explainer, languages: Sequence[str], excerpt: Excerpt) -> Transcript:
    talk, cuts = excerpt.talk, [share * model.threshold for share in _SHADES]
    cuts.append((1 + model.threshold) / 2)
    shown = boundaries(talk, languages)[excerpt.start : excerpt.stop]
    said = {utterance.number: utterance for utterance in talk.utterances}
    reasons = [(one, _main_removals(one)) for one in model.reasons(talk, shown)]
    utterances = []
    for number, own in groupby(zip(shown, reasons, strict=True), lambda one: one[0].utterance):
        words = [
            Word(
                printable(said[number].words[boundary.words - 1]),
                found.probability,
                bisect_right(cuts, found.probability),
                bool(boundary.switch),
                [_reason(one, found.probability, model.threshold) for one in removals],
            )
            for boundary, (found, removals) in own
        ]
        utterances.append((number, said[number].speaker, words))
    first = shown[0].utterance
    quoted = min((one.utterance or first for _, own in reasons for one in own), default=first)
    earlier = [
        (number, one.speaker, printable(" ".join(one.words)))
        for number, one in said.items()
        if quoted <= number < first
    ]
    shades = [f"under {cuts[0]:.0%}", *(f"from {cut:.0%}" for cut in cuts)]
    shades[len(_SHADES)] += ", the threshold"
    return Transcript(earlier, utterances, shades)


def _main_removals(reasons: Reasons) -> list[Removal]:
    """The facts, then the phrases, and then the attributes that change the probability most."""
    every = ranked(reasons.removals, reasons.probability)
    kinds = ([one for one in every if getattr(one, kind)][:most] for kind, most in _SHOWN.items())
    return [one for own in kinds for one in own]


def _reason(removal: Removal, probability: float, threshold: float) -> Reason:
    text, source = f"“{removal.text}”", f"{removal.speaker}, line {removal.utterance}"
    if removal.family:
        text, source = removal.text, "the history"
    elif removal.attribute:
        source = f"the prompt on {removal.speaker}: {removal.attribute.replace('_', ' ')}"
    adds = round(probability - removal.probability, 3)
    return Reason(printable(text), source, adds, removal.flips(probability, threshold))
