"""The listener-identity paper's analysis, from replies to results."""

import logging
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np

from sociolect.errors import listed
from sociolect.style import pivots
from sociolect.style.classifiers import Classifier, Tuner, bow
from sociolect.style.contrasts import listener_contrasts
from sociolect.style.controls import read_controls
from sociolect.style.documents import Documents, Sample
from sociolect.style.listeners import listener_test
from sociolect.style.replies import Replies
from sociolect.style.schemes import Scheme, TooFewRepliesError, build_scheme, kind_of
from sociolect.style.scores import confusion, interval, macro_f1
from sociolect.style.settings import StyleSettings
from sociolect.style.splits import TEST, TRAIN
from sociolect.style.support import (
    about_replies,
    count_copies,
    power_warnings,
    reasons_against_an_interval,
    style_warnings,
    support,
)
from sociolect.style.tuning import CLASSIFIERS, training_documents

log = logging.getLogger(__name__)

TUNERS: dict[str, Tuner] = {name: kind.tune for name, kind in CLASSIFIERS.items()}
_RESAMPLES = 30


@dataclass(frozen=True)
class Analysis:
    """All that goes into a style kit. Classifiers and pivots are by scheme name, then their own."""

    settings: StyleSettings
    replies: Replies
    schemes: list[Scheme]
    classifiers: dict[str, dict[str, Classifier]]
    pivots: dict[str, dict[str, list[pivots.Pivot]]]
    metrics: dict[str, Any]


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
    analysis = Analysis(
        settings, replies, _schemes(replies, settings, warnings), {}, {}, defaultdict(dict)
    )
    metrics = analysis.metrics
    # What needs every reply comes first, while no classifier takes up memory.
    warnings = style_warnings(replies, analysis.schemes) + warnings
    unfounded = {one.name: reasons_against_an_interval(replies, one) for one in analysis.schemes}
    warnings += dict.fromkeys(reason for own in unfounded.values() for reason in own)
    metrics["copies"] = count_copies(replies)
    if settings.permutations:
        log.info("Testing whether the listener matters.")
        metrics["listener"] = listener_test(replies, settings.permutations)
        metrics["contrast"] = listener_contrasts(replies, controls, settings.permutations)
        warnings += power_warnings(metrics["contrast"], metrics["listener"]["p"])
    for scheme in analysis.schemes:
        _analyse_scheme(analysis, scheme, tuners, 0 if unfounded[scheme.name] else _RESAMPLES)
    metrics.update(replies=replies.counts(), skipped=dict(replies.skipped.most_common()))
    metrics["about"] = about_replies(replies, replies.rows(TEST), "test")._asdict()
    metrics["warnings"] = warnings
    return analysis


def _analyse_scheme(
    analysis: Analysis, scheme: Scheme, tuners: Mapping[str, Tuner], resamples: int
) -> None:
    """Train and score a scheme's classifiers, and find its pivots. No `resamples`, no intervals."""
    replies, metrics = analysis.replies, analysis.metrics
    train, test = (Sample.of(replies, scheme, part) for part in (TRAIN, TEST))
    metrics["length"][scheme.name] = _lengths(replies, scheme)
    metrics["support"][scheme.name] = support(replies, test.rows)
    metrics["lost_styles"][scheme.name] = [style.code for style in scheme.lost]
    metrics["documents"][scheme.name] = {
        "train": int(train.sizes.min()) * len(scheme.styles),
        "test": int(test.sizes.sum()),
    }
    analysis.classifiers[scheme.name] = {}
    for name in dict.fromkeys(["bow", *analysis.settings.classifiers]):
        _classify(analysis, name, tuners[name], train, test, resamples)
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


def _classify(
    analysis: Analysis, name: str, tuner: Tuner, train: Sample, test: Sample, resamples: int
) -> None:
    start, scheme = perf_counter(), train.scheme
    classifier, chosen = tuner(train)

    def matrix(documents: Documents) -> Any:
        return confusion(documents.labels, classifier.predict(documents.texts), len(scheme.styles))

    scored = matrix(test.for_scoring)
    random = analysis.replies.random("bootstrap", scheme.kind)
    drawn = (test.resampled(random) for _ in range(resamples))
    spread = [macro_f1(matrix(documents)) for documents in drawn if documents.texts]
    results = {
        "f1": (f1 := macro_f1(scored)),
        "f1_interval": interval(f1, spread) if len(spread) > 1 else (None, None),
        "confusion": scored.tolist(),
        "tuned": chosen,
    }
    analysis.classifiers[scheme.name][name] = classifier
    for key, result in results.items():
        analysis.metrics[key].setdefault(scheme.name, {})[name] = result
    log.info(f"{scheme.name}, {name}: macro F1 {f1:.3f} ({perf_counter() - start:.0f} s)")


def _find_pivots(analysis: Analysis, model: bow.BagOfWords, train: Sample) -> None:
    scheme, settings = train.scheme, analysis.settings.pivots
    found = pivots.find_pivots(model, training_documents(train), settings)
    ranked = analysis.pivots[scheme.name] = {}
    for label, (style, counts) in enumerate(zip(scheme.styles, found, strict=True)):
        own = np.flatnonzero(train.labels == label)
        places = pivots.examples(counts, (train.texts[index] for index in own))
        texts = analysis.replies.text(train.rows[own[[places[w] for w in counts]]], "reply")
        ranked[style.code] = list(map(pivots.Pivot, counts, counts.values(), texts))
    analysis.metrics["pivot_use"][scheme.name] = _pivot_use(train, model, found)
    analysis.metrics["pivots"][scheme.name] = {code: len(words) for code, words in ranked.items()}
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
    analysis.metrics["pivot_free"][scheme.name] = {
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
