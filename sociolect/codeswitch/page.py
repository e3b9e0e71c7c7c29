"""Build the report page of a switch model's run."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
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
    read_feature_ablations,
)
from sociolect.codeswitch.explain.excerpts import Excerpt
from sociolect.codeswitch.explain.explainers import BoundaryRemovals, Explainer
from sociolect.codeswitch.explain.facts import FAMILIES
from sociolect.codeswitch.explain.removal import switch_attributions
from sociolect.codeswitch.report import (
    always_switch_f1,
    feature_ablation_table,
    has_all_boundary_scores,
    most_important_family,
    switch_summary,
    switch_tables,
)
from sociolect.corpora import Conversation
from sociolect.corpora.quotations import UNTRANSCRIBED
from sociolect.corpora.tables import read_output_table
from sociolect.errors import printable
from sociolect.prediction.explanation import Attribution, sort_by_effect_size
from sociolect.prediction.report import faithfulness_finding
from sociolect.results.charts import Bar, Chart, bar_chart, curve_chart
from sociolect.results.evidence import NO_INTERVAL_NOTE, DataDescription
from sociolect.results.methods import BOOTSTRAP_METHOD
from sociolect.results.page import Block, Choice, Page, Reason, ShadedWord, Transcript
from sociolect.runs.folder import PREDICTIONS_FILE
from sociolect.statistics.intervals import Estimate

EXCERPTS_HEADING = "Where it expects a switch, and why"
_MAX_CURVE_POINTS = 200
# The most history facts, dialogue phrases and speaker attributes that explain one word.
_MAX_FACTS = 4
_MAX_PHRASES = 4
_MAX_ATTRIBUTES = 3
# Where the shades start, as shares of the threshold. One more starts halfway from it to 1.
_SHADE_STARTS = (0.25, 0.5, 1)
_MIN_FAITHFUL_CORRELATION = 0.5  # below this, LIL's estimates come with a caution
_METHODS = (
    "A boundary is the point after a word, and a switch if the next word is in the other language. "
    f"F1 is that of the switches. {BOOTSTRAP_METHOD.format('conversations')}"
)
_DISPLAY_NAMES = {
    "majority": "baseline: never a switch",
    "always": "baseline: always a switch",
    "trees": "baseline: trees on the history",
    "model": "the model",
    "AP": "average precision",
    "F1 low": "low",
    "F1 high": "high",
    "AP low": "low",
    "AP high": "high",
    "without the shortcut": "in an utterance of one language so far",
    "after a mixed prefix": "in an utterance that has switched",
}


def switch_page(folder: Path, about: DataDescription, scores: Mapping[str, float]) -> Page:
    """Build the report page of a switch model's scores and curves, from an evaluation's folder.

    `about` describes the scored data. The section of explained transcripts (`EXCERPTS_HEADING`)
    needs the model itself, so it is left empty for `explained_excerpts` to fill.
    """
    predictions = read_output_table(folder / PREDICTIONS_FILE)
    probabilities = np.array([float(row["probability"]) for row in predictions])
    labels = np.array([float(row["label"]) for row in predictions])
    predicts_any_switch = any(row["predicted"] == "1" for row in predictions)
    switch_rate = float(labels.mean())
    overall = read_breakdown(folder).get("all")
    ablations = read_feature_ablations(folder)

    tables: dict[str, list[Block]] = defaultdict(list)
    for table in switch_tables(scores, folder):
        tables[table.name] = [table.relabelled(_DISPLAY_NAMES, table.columns[0])]
    if tables["baselines"]:
        tables["baselines"].append(NO_INTERVAL_NOTE)
    curve_charts: list[Block] = []
    if 0 < switch_rate < 1:
        curve_charts.append(_precision_recall_chart(probabilities, labels))
        curve_charts.append(_calibration_chart(probabilities, labels))
    return Page(
        title="Predicting a switch of language",
        about=about,
        findings=list(_switch_finding_sentences(scores, overall, ablations, predicts_any_switch)),
        sections={
            "Scores": tables["scores"] + tables["baselines"],
            EXCERPTS_HEADING: [],
            "What matters in the history": _ablation_section(ablations),
            "Can its phrase scores be trusted?": tables["faithfulness"],
            "Curves": curve_charts,
            "Kinds of boundary": tables["breakdown"],
        },
        methods=_METHODS,
        summary=switch_summary(folder, scores),
        chart=_f1_chart(scores, overall, switch_rate),
    )


def _f1_chart(scores: Mapping[str, float], overall: KindScores | None, switch_rate: float) -> Chart:
    """Draw a bar chart of the F1 of a switch model and its baselines.

    `overall` has each model's scores with intervals on all the examples, if they were computed.
    `switch_rate`, the proportion of examples that are switches, gives the F1 of always predicting
    one.
    """
    estimates = {"model": Estimate(scores["f1"])}
    for name in ("model", "trees"):
        if overall and name in overall.models:
            estimates[name] = overall.models[name]["f1"]
    values = [
        Bar(_DISPLAY_NAMES[name], "", f1.value, f1.low, f1.high) for name, f1 in estimates.items()
    ]
    values.append(Bar(_DISPLAY_NAMES["always"], "", always_switch_f1(switch_rate)))
    chart = bar_chart("f1", "F1 of the model and its baselines", ("F1", ""), values)
    return chart.with_key("A line is a 95% interval, where there is one.")


def _switch_finding_sentences(
    scores: Mapping[str, float],
    overall: KindScores | None,
    ablations: Mapping[str, Ablation],
    predicts_any_switch: bool,
) -> Iterator[str]:
    """Yield a report's sentences on a switch model's scores, baselines and explanations.

    `overall` has each model's scores with intervals on all the examples, if they were computed.
    `ablations` has the effect of removing each group of features, from the most important.
    """
    detail = "it predicts no switch at all"
    if predicts_any_switch:
        detail = (
            f"it finds {scores['recall']:.0%} of the switches, and {scores['precision']:.0%} of "
            "those that it predicts are real"
        )
    yield f"On these boundaries, the model has an F1 of {scores['f1']:.3f}: {detail}."
    if overall:
        always = always_switch_f1(overall.switches / overall.examples)
        yield f"Always guessing a switch has an F1 of {always:.3f}."
    if overall and "trees" in overall.models:
        trees_f1 = overall.models["trees"]["f1"].value
        yield f"A baseline, trees on the conversation's history, has an F1 of {trees_f1:.3f}."
        if trees_f1 > scores["f1"]:
            yield "So the model loses to the trees here."
    if has_all_boundary_scores(scores):
        yield (
            f"On running speech, all {scores['every_examples']:,.0f} boundaries, its F1 is "
            f"{scores['every_f1']:.3f}. Switches are rarer there, so false alarms weigh more."
        )
    family = most_important_family(ablations)
    if family:
        yield (
            f"Of the history, it rests most on {family}: without that, its average precision "
            f"falls by {ablations[family].fall.value:.3f}."
        )
    yield from faithfulness_finding(scores)


def _ablation_section(ablations: Mapping[str, Ablation]) -> list[Block]:
    """Return the report's chart, table and note on ablating each family of history features.

    A family is a group of related features of the conversation so far, such as recent switches or
    turn-taking.
    """
    if not ablations:
        return []
    values = [
        Bar(family, "", ablation.fall.value, ablation.fall.low, ablation.fall.high)
        for family, ablation in ablations.items()
    ]
    axes = ("Fall in average precision", "Family")
    chart = bar_chart("families", "What is lost without each family", axes, values).with_key(
        "A line is a 95% interval. A family is removed by setting it to its average in training."
    )
    definitions = " ".join(f"{name.capitalize()}: {text}." for name, text in FAMILIES.items())
    note = f"Families overlap, so the others may make up for one that is removed. {definitions}"
    return [chart, feature_ablation_table(ablations), note]


def _precision_recall_chart(probabilities: Floats, labels: Floats) -> Chart:
    """Draw the model's precision-recall curve, beside that of guessing."""
    precision, recall, _ = precision_recall_curve(labels, probabilities, drop_intermediate=True)
    last_index = len(recall) - 2  # scikit-learn appends a point that belongs to no threshold
    indices = np.unique(np.linspace(0, last_index, _MAX_CURVE_POINTS).astype(int))
    switch_rate = float(labels.mean())
    lines = {
        "the model": list(zip(recall[indices].tolist(), precision[indices].tolist(), strict=True)),
        "guessing": [(0.0, switch_rate), (1.0, switch_rate)],
    }
    title = "Precision and recall, over all thresholds"
    return curve_chart("precision-recall", title, ("Recall", "Precision"), lines)


def _calibration_chart(probabilities: Floats, labels: Floats) -> Chart:
    """Plot the observed proportion of switches against the predicted probability, in ten bins."""
    observed, predicted = calibration_curve(labels, probabilities, n_bins=10)
    lines = {
        "the model": list(zip(predicted.tolist(), observed.tolist(), strict=True)),
        "perfect": [(0.0, 0.0), (1.0, 1.0)],
    }
    axes = ("Predicted chance of a switch", "Share that are switches")
    return curve_chart("calibration", "Calibration, in ten bins", axes, lines)


def explained_excerpts(
    explainer: Explainer,
    languages: Sequence[str],
    excerpts: Sequence[Excerpt],
    lil_correlation: float,
) -> list[Block]:
    """Return transcripts of the excerpts, in which each word shows why a switch is expected.

    `lil_correlation` is the rank correlation between the effects of removing phrases as the
    phrase-relevance head (LIL) estimates them and as they really are, or 0 if unknown.
    """
    if explainer.removes_phrases:
        method = (
            "Each row was really removed, and the model run again. The chances and the "
            "threshold are those for running speech."
        )
    else:
        method = "The figures are LIL's estimates"
        if lil_correlation < _MIN_FAITHFUL_CORRELATION:
            method += ", and say little of what removing a phrase really does"
        method += ". A model that learnt from a sample of boundaries expects too many switches."
    introduction = (
        "Excerpts of the validation data, picked for their many switches. Choose a word to see "
        "what moved the chance of a switch after it, in percentage points: plus is towards a "
        "switch, and minus away from one. Without a row marked “decides”, the prediction would "
        f"flip. {method}"
    )
    transcripts = {
        excerpt.conversation.id: [_shaded_transcript(explainer, languages, excerpt)]
        for excerpt in excerpts
    }
    return [introduction, Choice("Conversation", transcripts)]


def _shaded_transcript(
    explainer: Explainer, languages: Sequence[str], excerpt: Excerpt
) -> Transcript:
    """Build an excerpt's transcript, with each word shaded by the probability of a switch."""
    conversation = excerpt.conversation
    utterances = {utterance.number: utterance for utterance in conversation.utterances}
    excerpt_boundaries = boundaries(conversation, languages)[excerpt.start : excerpt.stop]
    shade_starts = [share * explainer.threshold for share in _SHADE_STARTS]
    shade_starts.append((1 + explainer.threshold) / 2)

    words_by_utterance: dict[int, list[ShadedWord]] = defaultdict(list)
    quoted_numbers = []
    all_removals = explainer.removal_effects(conversation, excerpt_boundaries)
    for boundary, removals in zip(excerpt_boundaries, all_removals, strict=True):
        attributions = _main_attributions(removals, explainer.threshold)
        quoted_numbers += [reason.utterance for reason in attributions if reason.utterance]
        text = utterances[boundary.utterance].words[boundary.words - 1]
        word = ShadedWord(
            text=printable(text),
            probability=removals.probability,
            shade=bisect_right(shade_starts, removals.probability),
            switch=bool(boundary.switch),
            reasons=[_attribution_display_row(attribution) for attribution in attributions],
        )
        words_by_utterance[boundary.utterance].append(word)

    lines: list[tuple[int | None, str, list[ShadedWord]]] = []
    for number, words in words_by_utterance.items():
        lines += [(None, speaker, []) for speaker in utterances[number].gap]
        lines.append((number, utterances[number].speaker, words))

    # Show enough of what came before that every quoted phrase can be found.
    first_number = excerpt_boundaries[0].utterance
    earlier_numbers = range(min(quoted_numbers, default=first_number), first_number)
    return Transcript(
        earlier=_unshaded_lines(conversation, earlier_numbers),
        utterances=lines,
        shades=_shade_legend(shade_starts),
    )


def _unshaded_lines(
    conversation: Conversation, numbers: range
) -> list[tuple[int | None, str, str]]:
    """Return (number, speaker, text) for the given utterances, to show as plain context.

    An untranscribed turn before any of them gets a line too, with None as its number.
    """
    lines: list[tuple[int | None, str, str]] = []
    for utterance in conversation.utterances:
        if utterance.number in numbers:
            lines += [(None, speaker, UNTRANSCRIBED) for speaker in utterance.gap]
            text = printable(" ".join(utterance.words))
            lines.append((utterance.number, utterance.speaker, text))
    return lines


def _shade_legend(shade_starts: Sequence[float]) -> list[str]:
    """Return the legend of a transcript that is shaded by the probability of a switch.

    `shade_starts` has the probability at which each darker shade starts. Each shade gets a label,
    such as "under 10%" or "from 10%".
    """
    legend = [f"under {shade_starts[0]:.0%}"]
    legend += [f"from {start:.0%}" for start in shade_starts]
    threshold_index = len(_SHADE_STARTS)
    legend[threshold_index] += ", the threshold"
    return legend


def _main_attributions(removals: BoundaryRemovals, threshold: float) -> list[Attribution]:
    """Return the few inputs that most affect a switch prediction, from the largest effect.

    Sets of conversation-history features, dialogue phrases and speaker attributes each have their
    own limit. `removals` has the probability with and without each input. An input is marked if its
    removal takes the probability across `threshold`.
    """
    attributions = switch_attributions(removals.removals, removals.probability, threshold)
    history_features = [attribution for attribution in attributions if attribution.family]
    phrases = [attribution for attribution in attributions if attribution.utterance]
    attributes = [attribution for attribution in attributions if attribution.attribute]
    return sort_by_effect_size(
        history_features[:_MAX_FACTS] + phrases[:_MAX_PHRASES] + attributes[:_MAX_ATTRIBUTES]
    )


def _attribution_display_row(attribution: Attribution) -> Reason:
    """Convert one input's effect on a switch prediction into a row that the report displays.

    The row names the input's source: a line of the dialogue, a speaker's description, or the
    features of the conversation so far.
    """
    text = f"“{attribution.text}”"
    source = f"{attribution.speaker}, line {attribution.utterance}"
    if attribution.family:
        text = attribution.text
        source = "the history"
    elif attribution.attribute:
        source = f"the prompt on {attribution.speaker}: {attribution.attribute.replace('_', ' ')}"
    return Reason(printable(text), source, round(attribution.adds, 3), attribution.flips)
