"""The page of a switch model's run."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, islice
from pathlib import Path

import numpy as np
from sklearn.calibration import calibration_curve
from sklearn.metrics import precision_recall_curve

from sociolect.arrays import Floats
from sociolect.codeswitch.data.boundaries import boundaries
from sociolect.codeswitch.evaluation.breakdown import (
    Ablation,
    KindScores,
    read_breakdown,
    read_families,
)
from sociolect.codeswitch.explain.excerpts import Excerpt
from sociolect.codeswitch.explain.explainers import BoundaryRemovals, Explainer
from sociolect.codeswitch.explain.facts import FAMILIES
from sociolect.codeswitch.explain.removal import switch_attributions
from sociolect.codeswitch.report import (
    always_f1,
    families_table,
    switch_tables,
)
from sociolect.corpora.quotations import UNTRANSCRIBED
from sociolect.corpora.tables import read_output_table
from sociolect.errors import printable
from sociolect.prediction.explanation import Attribution, largest_first
from sociolect.prediction.report import faithfulness_finding
from sociolect.results.charts import Bar, Chart, bars, curves
from sociolect.results.evidence import NO_INTERVAL, About
from sociolect.results.methods import BOOTSTRAP
from sociolect.results.page import Block, Choice, Page, Reason, ShadedWord, Transcript
from sociolect.results.summary import Summary
from sociolect.runs.folder import PREDICTIONS_FILE
from sociolect.statistics.intervals import Estimate

EXPLAINED_TALK = "Where it expects a switch, and why"  # a section, which needs the model
_QUESTION = "How well can a model predict a switch of language?"
_POINTS = 200  # of a curve
_SHOWN = {"family": 4, "utterance": 4, "attribute": 3}  # facts, phrases and attributes for a word
_SHADES = (0.25, 0.5, 1)  # of the threshold; the last shade starts halfway from it to certainty
_FAITHFUL = 0.5  # a rank correlation below which LIL's phrases come with a caution
_METHODS = (
    "A boundary is the point after a word, and a switch if the next word is in the other language. "
    f"F1 is that of the switches. {BOOTSTRAP.format('conversations')}"
)
_LABELS = {
    "majority": "baseline: never a switch",
    "always": "baseline: always a switch",
    "trees": "baseline: trees on the history",
    "model": "the model",
    "AP": "average precision",
    **{f"{score} {end}": end for score in ("F1", "AP") for end in ("low", "high")},
    "without the shortcut": "in an utterance of one language so far",
    "after a mixed prefix": "in an utterance that has switched",
}


def switch_page(folder: Path, about: About, scores: Mapping[str, float]) -> Page:
    """The page of a switch model's scores and curves. It has a place for `explained_talk`."""
    rows = read_output_table(folder / PREDICTIONS_FILE)
    probability, label = (np.array([float(r[c]) for r in rows]) for c in ("probability", "label"))
    shown: dict[str, list[Block]] = defaultdict(list)
    for table in switch_tables(scores, folder):
        shown[table.name] = [table.relabelled(_LABELS, table.columns[0])]
    if shown["baselines"]:
        shown["baselines"].append(NO_INTERVAL)
    sections: dict[str, list[Block]] = {
        "Scores": shown["scores"] + shown["baselines"],
        EXPLAINED_TALK: [],
        "What matters in the history": list(_families(read_families(folder))),
        "Can its phrase scores be trusted?": shown["faithfulness"],
        "Curves": list(_curves(probability, label)) if 0 < label.mean() < 1 else [],
        "Kinds of boundary": shown["breakdown"],
    }
    findings = list(_findings(scores, folder, any(row["predicted"] == "1" for row in rows)))
    whole = read_breakdown(folder).get("all")
    return Page(
        title="Predicting a switch of language",
        about=about,
        findings=findings,
        sections=sections,
        methods=_METHODS,
        summary=Summary(_QUESTION, list(_summary_lines(scores, whole, folder))),
        chart=_f1_chart(scores, whole, share_of_switches=float(label.mean())),
    )


def _summary_lines(
    scores: Mapping[str, float], whole: KindScores | None, folder: Path
) -> Iterator[str]:
    yield f"The model has an F1 of {scores['f1']:.3f}, where 1 is perfect."
    if whole:
        yield from _baseline_verdicts(whole)
    if scores.get("every_examples", 0) > scores["examples"]:
        yield f"On running speech, where switches are rarer, its F1 is {scores['every_f1']:.3f}."
    for family, (fall, _) in islice(read_families(folder).items(), 1):
        if fall.low > 0:
            yield f"Of the history, it rests most on {family}."


def _baseline_verdicts(whole: KindScores) -> Iterator[str]:
    """Say whether the model's F1 is above or below each baseline's, and whether it surely is."""
    model = whole.models["model"]["f1"]
    always = always_f1(whole.switches / whole.examples)
    baselines = {"always guessing a switch": Estimate(always, always, always)}
    if "trees" in whole.models:
        baselines["the trees, a quick baseline"] = whole.models["trees"]["f1"]
    for name, baseline in baselines.items():
        verb = "beats" if model.value > baseline.value else "loses to"
        doubt = ""
        if round(model.value, 3) == round(baseline.value, 3):
            verb = "ties with"
        elif model.low <= baseline.high and baseline.low <= model.high:
            doubt = ", but that may be chance"
        yield f"It {verb} {name} (F1 {baseline.value:.3f}){doubt}."


def _f1_chart(
    scores: Mapping[str, float], whole: KindScores | None, share_of_switches: float
) -> Chart:
    estimates = {"model": Estimate(scores["f1"])}
    for name in ("model", "trees"):
        if whole and name in whole.models:
            estimates[name] = whole.models[name]["f1"]
    values = [Bar(_LABELS[name], "", *f1[:3]) for name, f1 in estimates.items()]
    values.append(Bar(_LABELS["always"], "", always_f1(share_of_switches)))
    chart = bars("f1", "F1 of the model and its baselines", ("F1", ""), values)
    return chart.with_key("A line is a 95% interval, where there is one.")


def _findings(scores: Mapping[str, float], folder: Path, any_predicted: bool) -> Iterator[str]:
    found = (
        f"it finds {scores['recall']:.0%} of the switches, and {scores['precision']:.0%} of those "
        "that it predicts are real"
        if any_predicted
        else "it predicts no switch at all"
    )
    yield f"On these boundaries, the model has an F1 of {scores['f1']:.3f}: {found}."
    if kinds := read_breakdown(folder):
        always = always_f1(kinds["all"].switches / kinds["all"].examples)
        yield f"Always guessing a switch has an F1 of {always:.3f}."
    if kinds and (trees := kinds["all"].models.get("trees")):
        yield f"A baseline, trees on the history of the talk, has an F1 of {trees['f1'].value:.3f}."
        if trees["f1"].value > scores["f1"]:
            yield "So the model loses to the trees here."
    if scores.get("every_examples", 0) > scores["examples"]:
        yield (
            f"On running speech, all {scores['every_examples']:,.0f} boundaries, its F1 is "
            f"{scores['every_f1']:.3f}. Switches are rarer there, so false alarms weigh more."
        )
    for family, (fall, _) in islice(read_families(folder).items(), 1):
        if fall.low > 0:
            yield (
                f"Of the history, it rests most on {family}: without that, its average precision "
                f"falls by {fall.value:.3f}."
            )
    yield from faithfulness_finding(scores)


def _families(results: Mapping[str, Ablation]) -> Iterator[Block]:
    if not results:
        return
    values = [Bar(family, "", *own.fall[:3]) for family, own in results.items()]
    axes = ("Fall in average precision", "Family")
    yield bars("families", "What is lost without each family", axes, values).with_key(
        "A line is a 95% interval. A family is taken away by giving it its average in training."
    )
    yield families_table(results)
    holds = " ".join(f"{name.capitalize()}: {about}." for name, about in FAMILIES.items())
    yield f"Families overlap, so the others may make up for one that is taken away. {holds}"


def _curves(probability: Floats, label: Floats) -> Iterator[Chart]:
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


def explained_talk(
    model: Explainer, languages: Sequence[str], excerpts: Sequence[Excerpt], faithful: float
) -> Iterator[Block]:
    """Show some excerpts with each word's reasons. `faithful` is LIL's correlation, if any."""
    if model.removes_phrases:
        how = (
            "Each row was really taken away, and the model run again. The chances and the "
            "threshold are those for running speech."
        )
    else:
        how = "The figures are LIL's estimates"
        if faithful < _FAITHFUL:
            how += ", and say little of what removing a phrase really does"
        how += ". A model that learnt from a sample of boundaries expects too many switches."
    yield (
        "Stretches of validation talk, picked for their many switches. Choose a word to see what "
        "moved the chance of a switch after it, in percentage points: plus is towards a switch, "
        f"and minus away from one. Without a row marked “decides”, the verdict would flip. {how}"
    )
    yield Choice(
        "Conversation",
        {one.conversation.id: [_transcript(model, languages, one)] for one in excerpts},
    )


def _transcript(model: Explainer, languages: Sequence[str], excerpt: Excerpt) -> Transcript:
    talk, cuts = excerpt.conversation, [share * model.threshold for share in _SHADES]
    cuts.append((1 + model.threshold) / 2)
    shown = boundaries(talk, languages)[excerpt.start : excerpt.stop]
    said = {utterance.number: utterance for utterance in talk.utterances}
    reasons = [
        (one, _main_attributions(one, model.threshold)) for one in model.reasons(talk, shown)
    ]
    utterances: list[tuple[int | None, str, list[ShadedWord]]] = []
    for number, own in groupby(zip(shown, reasons, strict=True), lambda one: one[0].utterance):
        words = [
            ShadedWord(
                printable(said[number].words[boundary.words - 1]),
                found.probability,
                bisect_right(cuts, found.probability),
                bool(boundary.switch),
                [_reason(attribution) for attribution in attributions],
            )
            for boundary, (found, attributions) in own
        ]
        utterances += [(None, speaker, []) for speaker in said[number].gap]
        utterances.append((number, said[number].speaker, words))
    first = shown[0].utterance
    quoted = min((one.utterance or first for _, own in reasons for one in own), default=first)
    earlier: list[tuple[int | None, str, str]] = []
    for number, utterance in said.items():
        if quoted <= number < first:
            earlier += [(None, speaker, UNTRANSCRIBED) for speaker in utterance.gap]
            earlier.append((number, utterance.speaker, printable(" ".join(utterance.words))))
    shades = [f"under {cuts[0]:.0%}", *(f"from {cut:.0%}" for cut in cuts)]
    shades[len(_SHADES)] += ", the threshold"
    return Transcript(earlier, utterances, shades)


def _main_attributions(reasons: BoundaryRemovals, threshold: float) -> list[Attribution]:
    """Choose the main facts, phrases and attributes, and put the largest of them all first."""
    attributions = switch_attributions(reasons.removals, reasons.probability, threshold)
    main = []
    for field, count in _SHOWN.items():
        main += [attribution for attribution in attributions if getattr(attribution, field)][:count]
    return largest_first(main)


def _reason(attribution: Attribution) -> Reason:
    text = f"“{attribution.text}”"
    source = f"{attribution.speaker}, line {attribution.utterance}"
    if attribution.family:
        text = attribution.text
        source = "the history"
    elif attribution.attribute:
        source = f"the prompt on {attribution.speaker}: {attribution.attribute.replace('_', ' ')}"
    return Reason(printable(text), source, round(attribution.adds, 3), attribution.flips)
