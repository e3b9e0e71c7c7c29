"""The listener-identity paper's analysis, from replies to results."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any, TypedDict

import numpy as np
from sklearn.metrics import confusion_matrix

from sociolect.arrays import Floats, Item
from sociolect.errors import listed
from sociolect.statistics.intervals import Estimate, bootstrap
from sociolect.style import pivots
from sociolect.style.classifiers import Classifier, Tuner, bow, macro_f1
from sociolect.style.contrasts import ListenerContrast, listener_contrasts, read_controls
from sociolect.style.documents import Documents, Sample
from sociolect.style.replies import TEST, TRAIN, Replies
from sociolect.style.schemes import (
    Scheme,
    TooFewRepliesError,
    build_scheme,
    kind_of,
    style_warnings,
)
from sociolect.style.settings import StyleSettings
from sociolect.style.tuning import TUNERS, training_documents

log = logging.getLogger(__name__)

_RESAMPLES = 20  # each is pooled and classified afresh, which is slow
ByClassifier = dict[str, dict[str, Item]]  # by scheme, and then by classifier


class PivotFree(TypedDict):
    """Each style's recall with every word, and without each style's pivots."""

    recall: dict[str, float]
    without: dict[str, dict[str, float]]


@dataclass
class KitResults:
    """The content of a kit's `metrics.json`, which docs/styles.md defines. Most is by scheme."""

    f1: ByClassifier[float] = field(default_factory=dict)
    f1_interval: ByClassifier[Sequence[float | None]] = field(default_factory=dict)
    confusion: ByClassifier[list[list[int]]] = field(default_factory=dict)
    tuned: ByClassifier[dict[str, float]] = field(default_factory=dict)
    documents: dict[str, dict[str, int]] = field(default_factory=dict)
    length: dict[str, dict[str, dict[str, float]]] = field(default_factory=dict)
    pivots: dict[str, dict[str, int]] = field(default_factory=dict)
    pivot_use: dict[str, dict[str, dict[str, dict[str, float]]]] = field(default_factory=dict)
    pivot_free: dict[str, PivotFree] = field(default_factory=dict)
    lost_styles: dict[str, list[str]] = field(default_factory=dict)
    support: dict[str, dict[str, int]] = field(default_factory=dict)
    contrast: dict[str, ListenerContrast] = field(default_factory=dict)
    replies: dict[str, int] = field(default_factory=dict)
    skipped: dict[str, int] = field(default_factory=dict)
    copies: int = 0
    about: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Analysis:
    """All that goes into a style kit. Pivots are by scheme, and then by style."""

    settings: StyleSettings
    replies: Replies
    schemes: list[Scheme]
    classifiers: ByClassifier[Classifier]
    pivots: dict[str, dict[str, list[pivots.Pivot]]]
    results: KitResults


def analyse(
    settings: StyleSettings, tuners: Mapping[str, Tuner] = TUNERS, replies: Replies | None = None
) -> Analysis:
    """Train and score the classifiers, find pivots, and test whether the listener matters.

    Args:
        settings: What to analyse.
        tuners: How to train each classifier that `settings` names.
        replies: The replies of `settings.data`, if they have been read already.
    """
    replies = replies or Replies(settings.data)
    controls, warnings = read_controls(settings.data, settings.controls)
    schemes, results = _schemes(replies, settings, warnings), KitResults()
    analysis = Analysis(settings, replies, schemes, {}, {}, results)
    # Whatever needs every reply comes first, while no classifier takes up memory.
    unfounded = {scheme.name: scheme.reasons_against_an_interval(replies) for scheme in schemes}
    results.warnings = style_warnings(replies, schemes) + warnings
    results.warnings += dict.fromkeys(reason for own in unfounded.values() for reason in own)
    results.copies = replies.evidence.copies
    if settings.permutations:
        log.info("Testing whether the listener matters.")
        results.contrast = listener_contrasts(replies, controls, settings.permutations)
    lacks = [
        f"for {n} speakers, {c['no_power']}" for n, c in results.contrast.items() if c["no_power"]
    ]
    if lacks:
        results.warnings.append(f"The listener contrast has no power: {listed(lacks, 3, '; ')}.")
    for scheme in schemes:
        _analyse_scheme(analysis, scheme, tuners, has_interval=not unfounded[scheme.name])
    results.replies, results.skipped = replies.counts(), dict(replies.skipped.most_common())
    results.about = replies.about(replies.rows(TEST), "test")._asdict()
    return analysis


def estimate_f1(classifier: Classifier, test: Sample, has_interval: bool) -> Estimate:
    """Estimate a classifier's macro F1, with an interval over the test's conversations."""
    random = test.replies.random("bootstrap", test.scheme.kind)

    def scorer(copies: Floats) -> dict[str, Floats]:
        return {"f1": np.array([macro_f1(classifier, test.resampled(c, random)) for c in copies])}

    resamples = _RESAMPLES if has_interval else 0
    return bootstrap(scorer, np.bincount(test.units), shares=True, resamples=resamples)["f1"]


def _analyse_scheme(
    analysis: Analysis, scheme: Scheme, tuners: Mapping[str, Tuner], has_interval: bool
) -> None:
    """Train and score a scheme's classifiers, and find its pivots."""
    replies, results = analysis.replies, analysis.results
    train, test = (Sample.of(replies, scheme, part) for part in (TRAIN, TEST))
    results.length[scheme.name] = _lengths(replies, scheme)
    results.support[scheme.name] = replies.evidence.support(test.rows)
    results.lost_styles[scheme.name] = [style.code for style in scheme.lost]
    results.documents[scheme.name] = {
        "train": int(train.sizes.min()) * len(scheme.styles),
        "test": int(test.sizes.sum()),
    }
    for name in dict.fromkeys(["bow", *analysis.settings.classifiers]):
        start = perf_counter()
        classifier, chosen = tuners[name](train)
        f1, (texts, labels) = estimate_f1(classifier, test, has_interval), test.for_scoring
        matrix = confusion_matrix(labels, classifier.predict(texts), labels=range(len(test.sizes)))
        analysis.classifiers.setdefault(scheme.name, {})[name] = classifier
        results.f1.setdefault(scheme.name, {})[name] = f1.value
        results.f1_interval.setdefault(scheme.name, {})[name] = f1.low, f1.high
        results.confusion.setdefault(scheme.name, {})[name] = matrix.tolist()
        results.tuned.setdefault(scheme.name, {})[name] = chosen
        log.info(f"{scheme.name}, {name}: macro F1 {f1.value:.3f} ({perf_counter() - start:.0f} s)")
    model = analysis.classifiers[scheme.name]["bow"]
    assert isinstance(model, bow.BagOfWords)
    _find_pivots(analysis, model, train)
    _remove_pivots(analysis, model, scheme, test.for_scoring)


def _schemes(replies: Replies, settings: StyleSettings, warnings: list[str]) -> list[Scheme]:
    """The schemes with enough replies. The speaker's is first, as the others use its pivots.

    Each of the others adds a warning.
    """
    schemes, problems = [], []
    for kind in sorted(dict.fromkeys(map(kind_of, settings.schemes)), key=lambda k: k != "speaker"):
        try:
            schemes.append(build_scheme(replies, kind))
        except TooFewRepliesError as error:
            problems.append(error)
    if not schemes:
        raise problems[0]
    for problem in problems:
        log.warning(f"Left out a scheme, with {problem}")
        warnings.append(f"A scheme was left out, with {str(problem).splitlines()[0]}")
    return schemes


def _find_pivots(analysis: Analysis, model: bow.BagOfWords, train: Sample) -> None:
    scheme, settings = train.scheme, analysis.settings.pivots
    found = pivots.find_pivots(model, training_documents(train), settings)
    ranked = analysis.pivots[scheme.name] = {}
    for label, (style, counts) in enumerate(zip(scheme.styles, found, strict=True)):
        own = np.flatnonzero(train.labels == label)
        places = pivots.examples(counts, (train.texts[index] for index in own))
        texts = analysis.replies.text(train.rows[own[[places[w] for w in counts]]], "reply")
        ranked[style.code] = list(map(pivots.Pivot, counts, counts.values(), texts))
    analysis.results.pivot_use[scheme.name] = _pivot_use(train, model, found)
    analysis.results.pivots[scheme.name] = {code: len(words) for code, words in ranked.items()}
    if bare := [str(style) for style in scheme.styles if not ranked[style.code]]:
        log.warning(
            f"{scheme.name} has no pivots for {listed(bare)}: no word is decisive in more than "
            f"{settings.min_count} documents. A lower pivots.min_count may find some."
        )


def _pivot_use(
    train: Sample, model: bow.BagOfWords, found: Sequence[Collection[str]]
) -> dict[str, dict[str, dict[str, float]]]:
    """Each pivot's uses per thousand words, in its style and in the rest, and its speakers."""
    places = {word: place for place, word in enumerate(model.vocabulary)}
    wanted = {word: place for place, word in enumerate(set().union(*found))}
    counts = model.counts(train.texts)[:, [places[word] for word in wanted]].tocsc()
    lengths, speakers = train.replies.length[train.rows], train.replies.speaker[train.rows]
    sizes = np.bincount(train.labels, lengths, len(found))
    use: dict[str, dict[str, dict[str, float]]] = {}
    for label, (style, words) in enumerate(zip(train.scheme.styles, found, strict=True)):
        use[style.code] = {}
        for word in words:
            column = counts[:, [wanted[word]]]
            own = train.labels[column.indices] == label
            use[style.code][word] = {
                "rate": 1000 * float(column.data[own].sum() / sizes[label]),
                "others": 1000
                * float(column.data[~own].sum() / max(sizes.sum() - sizes[label], 1)),
                "speakers": len(np.unique(speakers[column.indices[own]])),
            }
    return use


def _remove_pivots(
    analysis: Analysis, model: bow.BagOfWords, scheme: Scheme, documents: Documents
) -> None:
    """The paper's Table 3: the sources are the scheme's own styles, and the speaker scheme's."""
    sources = dict(analysis.pivots[scheme.name])
    if (first := analysis.schemes[0]).kind == "speaker":
        sources |= analysis.pivots[first.name]
    removals = [[], *([pivot.word for pivot in words] for words in sources.values())]
    codes = [style.code for style in scheme.styles]
    whole, *rest = (
        dict(zip(codes, recalls, strict=True))
        for recalls in pivots.pivot_free_recalls(model, documents, removals)
    )
    analysis.results.pivot_free[scheme.name] = {
        "recall": whole,
        "without": dict(zip(sources, rest, strict=True)),
    }


def _lengths(replies: Replies, scheme: Scheme) -> dict[str, dict[str, float]]:
    rows = scheme.rows(replies)
    labels, words = scheme.label[rows], replies.length[rows]
    results = {}
    for label, style in enumerate(scheme.styles):
        own = words[labels == label]
        results[style.code] = {
            "replies": len(own),
            "mean": float(own.mean()),
            "median": float(np.median(own)),
            "90th": float(np.quantile(own, 0.9)),
        }
    return results
