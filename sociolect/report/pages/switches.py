"""The page of a switch model's run."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from sklearn.calibration import calibration_curve
from sklearn.metrics import precision_recall_curve

from sociolect.codeswitch.data.boundaries import boundaries
from sociolect.codeswitch.explain.excerpts import Excerpt, read_excerpts
from sociolect.codeswitch.explain.explainers import Explainer, Reasons
from sociolect.corpora.tables import read_written
from sociolect.errors import SociolectError, printable
from sociolect.folders import read_json
from sociolect.report.charts import Chart, curves
from sociolect.report.page import Block, Choice, Page, Transcript, Word
from sociolect.report.switches import switch_tables
from sociolect.report.tables import Table
from sociolect.runs.folder import RunFolder

_POINTS = 200  # of a curve
_PHRASES, _ATTRIBUTES = 6, 3  # shown for a boundary
_LIGHT = 15e6  # weights in an encoder's layers; a larger one has time for one excerpt only
_SHADES = (0.25, 0.5, 1)  # of the threshold; the last shade starts halfway from it to certainty


class Trained(Protocol):
    """A run's model, its data and its explainer, which are loaded only if a page asks for them."""

    @property
    def model(self) -> Any: ...
    @property
    def data(self) -> Any: ...
    @property
    def explainer(self) -> Explainer: ...


def switch_page(
    run: RunFolder, trained: Trained, folder: Path, split: str, scores: Mapping[str, Any]
) -> Page:
    """The page of a switch model's scores and curves, with some talk and its reasons."""
    rows = read_written(folder / "predictions.csv")
    probability, label = (np.array([float(r[c]) for r in rows]) for c in ("probability", "label"))
    findings = [
        f"On {len(rows):,} {split} boundaries, of which {label.mean():.0%} are switches, the model "
        f"has an F1 of {scores['f1']:.3f}: it finds {scores['recall']:.0%} of the switches, and "
        f"{scores['precision']:.0%} of those that it predicts are real."
    ]
    names = ("accuracy", "precision", "recall", "f1", "average_precision")
    tables = [Table("scores", f"Scores on the {split} set", names, [[scores[n] for n in names]])]
    if (folder / "breakdown.json").exists():
        results = read_json(folder / "breakdown.json")
        tables = list(switch_tables(results))
        if trees := results["all"].get("trees"):
            findings.append(f"Trees on the history of the talk reach {trees['f1'][0] or 0:.3f}.")
    if scores.get("every_examples", 0) > len(rows):
        findings.append(
            f"Running speech is harder: on all {scores['every_examples']:,.0f} boundaries, F1 is "
            f"{scores['every_f1']:.3f}."
        )
    sections: dict[str, list[Block]] = {
        "Scores": [tables[0]],
        "Where it expects a switch, and why": list(_excerpts(run, trained)),
        "Curves": list(_curves(probability, label)) if 0 < label.mean() < 1 else [],
        "Kinds of boundary": [*tables[1:]],
    }
    return Page("Code-switch prediction", findings, sections)


def _curves(probability: Any, label: Any) -> Iterator[Chart]:
    precision, recall, _ = precision_recall_curve(label, probability, drop_intermediate=True)
    kept = np.unique(np.linspace(0, len(recall) - 2, _POINTS).astype(int))
    lines = {
        "the model": list(zip(recall[kept].tolist(), precision[kept].tolist(), strict=True)),
        "chance": [(0.0, float(label.mean())), (1.0, float(label.mean()))],
    }
    yield curves("precision-recall", "Precision and recall", ("Recall", "Precision"), lines)

    observed, predicted = calibration_curve(label, probability, n_bins=10)
    lines = {
        "the model": list(zip(predicted.tolist(), observed.tolist(), strict=True)),
        "perfect": [(0.0, 0.0), (1.0, 1.0)],
    }
    axes = ("Predicted probability", "Share that are switches")
    yield curves("calibration", "Calibration, in ten bins", axes, lines)


def _excerpts(run: RunFolder, trained: Trained) -> Iterator[Block]:
    if not (run.best.exists() and run.excerpts.exists()):
        yield "This needs the run's best.ckpt and excerpts.json."
        return
    excerpts, encoder = read_excerpts(run.excerpts), trained.model.network.encoder
    try:
        model, languages = trained.explainer, trained.data.languages or ()
    except SociolectError as error:  # a user's own model may have no explainer
        yield f"None is shown: {error}"
        return
    light = encoder.num_parameters(exclude_embeddings=True) < _LIGHT
    how = (
        "Each phrase was really removed: its score is the probability that it adds."
        if model.removes_phrases
        else "A phrase's score is LIL's estimate of what removing it changes, and is negative if "
        "the prediction flips. It can differ much from real removal, as in sociolect explain. "
        "A model that learnt from a sample expects too many switches."
    )
    yield f"Stretches of validation talk, picked for their many switches. Choose a word. {how}"
    shown = excerpts if light else excerpts[:1]
    yield Choice(
        "Conversation", {one.talk.id: [_transcript(model, languages, one)] for one in shown}
    )


def _transcript(model: Explainer, languages: Sequence[str], excerpt: Excerpt) -> Transcript:
    talk, cuts = excerpt.talk, [share * model.threshold for share in _SHADES]
    cuts.append((1 + model.threshold) / 2)
    shown = boundaries(talk, languages)[excerpt.start : excerpt.stop]
    said = {utterance.number: utterance for utterance in talk.utterances}
    utterances = []
    for number, own in groupby(
        zip(shown, model.reasons(talk, shown), strict=True), lambda one: one[0].utterance
    ):
        words = [
            Word(
                printable(said[number].words[boundary.words - 1]),
                reasons.probability,
                bisect_right(cuts, reasons.probability),
                bool(boundary.switch),
                _phrases(reasons),
            )
            for boundary, reasons in own
        ]
        utterances.append((number, said[number].speaker, words))
    shades = [f"under {cuts[0]:.0%}", *(f"from {cut:.0%}" for cut in cuts)]
    shades[len(_SHADES)] += ": predicted"
    return Transcript(utterances, shades, "adds" if model.removes_phrases else "relevance")


def _phrases(reasons: Reasons) -> list[tuple[str, str, float]]:
    said = [(text, who, round(score, 3)) for text, who, name, score in reasons.phrases if not name]
    told = [(text, f"{who}'s {n}", round(score, 3)) for text, who, n, score in reasons.phrases if n]
    return said[:_PHRASES] + told[:_ATTRIBUTES]
