"""Run the style analysis of Chen, Zheng and Du (2020): classifiers, pivots and the contrast."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any, TypedDict

import numpy as np
from sklearn.metrics import confusion_matrix

from sociolect.arrays import Floats, Item
from sociolect.errors import format_list
from sociolect.statistics.intervals import Estimate, bootstrap
from sociolect.style.classifiers import Classifier, Tuner, macro_f1
from sociolect.style.classifiers.bow import BagOfWords
from sociolect.style.contrasts import ListenerContrast, listener_contrasts, read_controls
from sociolect.style.documents import Documents, ReplySample
from sociolect.style.pivots import Pivot, choose_examples, find_pivots, recalls_without_words
from sociolect.style.replies import TEST, TRAIN, Replies
from sociolect.style.schemes import (
    Scheme,
    TooFewRepliesError,
    build_scheme,
    scheme_kind,
    style_warnings,
)
from sociolect.style.settings import StyleSettings
from sociolect.style.tuning import TUNERS, training_documents

log = logging.getLogger(__name__)

_N_RESAMPLES = 20  # few, because each is pooled into documents and classified again, which is slow
ByClassifier = dict[str, dict[str, Item]]  # by scheme name, and then by classifier name
PivotUse = dict[str, dict[str, dict[str, float]]]  # by style code, word, and the figure's name


class PivotFree(TypedDict):
    """The recall of the bag-of-words classifier before and after pivot words are removed.

    A pivot word is one that the bag-of-words classifier needs in order to recognise a style.

    Attributes:
        recall: Each style's recall on the unchanged test documents, by the style's code.
        without: The recalls after one style's pivot words are removed, keyed first by that style.
    """

    recall: dict[str, float]
    without: dict[str, dict[str, float]]


@dataclass
class KitResults:
    """The scores and counts of a style analysis, as saved in its `metrics.json`.

    The fields from `f1` to `support` are keyed by the name of a labelling scheme, such as `4-way`.
    docs/styles.md defines every field.
    """

    f1: ByClassifier[float] = field(default_factory=dict)
    f1_interval: ByClassifier[Sequence[float | None]] = field(default_factory=dict)
    confusion: ByClassifier[list[list[int]]] = field(default_factory=dict)
    tuned: ByClassifier[dict[str, float]] = field(default_factory=dict)
    documents: dict[str, dict[str, int]] = field(default_factory=dict)
    length: dict[str, dict[str, dict[str, float]]] = field(default_factory=dict)
    pivots: dict[str, dict[str, int]] = field(default_factory=dict)
    pivot_use: dict[str, PivotUse] = field(default_factory=dict)
    pivot_free: dict[str, PivotFree] = field(default_factory=dict)
    lost_styles: dict[str, list[str]] = field(default_factory=dict)
    support: dict[str, dict[str, int]] = field(default_factory=dict)
    contrast: dict[str, ListenerContrast] = field(default_factory=dict)
    replies: dict[str, int] = field(default_factory=dict)
    skipped: dict[str, int] = field(default_factory=dict)
    copies: int = 0
    has_rare_value: bool = False
    about: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Analysis:
    """The results of a style analysis in memory: trained classifiers, pivot words and scores.

    `write_kit` saves them as a folder, the style kit. A pivot word is one that the bag-of-words
    classifier needs in order to recognise a style.

    Attributes:
        pivots: The pivot words by scheme name, and then by style code.
    """

    settings: StyleSettings
    replies: Replies
    schemes: list[Scheme]
    classifiers: ByClassifier[Classifier]
    pivots: dict[str, dict[str, list[Pivot]]]
    results: KitResults


def analyse(
    settings: StyleSettings, tuners: Mapping[str, Tuner] = TUNERS, replies: Replies | None = None
) -> Analysis:
    """Train and score the style classifiers, find pivots, and test whether the listener matters.

    A pivot word is one that the bag-of-words classifier needs in order to recognise a style.

    Args:
        settings: What to analyse.
        tuners: The function that trains each classifier that `settings` names.
        replies: The replies of `settings.data`, if they have been read already.
    """
    if replies is None:
        replies = Replies(settings.data)
    controls, control_warnings = read_controls(settings.data, settings.controls)
    schemes, scheme_warnings = _build_schemes(replies, settings)
    results = KitResults()
    analysis = Analysis(settings, replies, schemes, classifiers={}, pivots={}, results=results)

    # Whatever needs every reply comes first, while no classifier takes up memory.
    no_interval_reasons = {scheme.name: scheme.bootstrap_warnings(replies) for scheme in schemes}
    results.warnings = style_warnings(replies, schemes) + control_warnings + scheme_warnings
    results.warnings += dict.fromkeys(
        reason for reasons in no_interval_reasons.values() for reason in reasons
    )
    results.copies = replies.row_sources.n_duplicate_conversations
    results.has_rare_value = replies.has_rare_value()
    if settings.permutations:
        log.info("Testing whether the listener matters.")
        results.contrast = listener_contrasts(replies, controls, settings.permutations)
        results.warnings += _power_warnings(results.contrast)

    for scheme in schemes:
        has_interval = not no_interval_reasons[scheme.name]
        _analyse_scheme(analysis, scheme, tuners, has_interval)
    results.replies = replies.counts()
    results.skipped = dict(replies.skipped.most_common())
    results.about = replies.describe_data(replies.rows(TEST), "test")._asdict()
    return analysis


def estimate_f1(classifier: Classifier, test: ReplySample, has_interval: bool) -> Estimate:
    """Estimate a classifier's macro F1, with a bootstrap interval over the test conversations.

    Without `has_interval`, nothing is resampled, and the estimate has no interval.
    """
    random = test.replies.random("bootstrap", test.scheme.kind)

    def score_resamples(resample_counts: Floats) -> dict[str, Floats]:
        scores = [
            macro_f1(classifier, test.resampled_documents(cluster_counts, random))
            for cluster_counts in resample_counts
        ]
        return {"f1": np.array(scores)}

    cluster_sizes = np.bincount(test.bootstrap_clusters)
    n_resamples = _N_RESAMPLES if has_interval else 0
    return bootstrap(score_resamples, cluster_sizes, shares=True, resamples=n_resamples)["f1"]


def _build_schemes(replies: Replies, settings: StyleSettings) -> tuple[list[Scheme], list[str]]:
    """Label the replies with styles in each requested way (scheme), such as by speaker gender.

    Return the schemes that have enough replies, and a warning for each of the rest. The scheme that
    labels by speaker alone comes first, because the analysis of the others uses its pivot words.
    """
    kinds = list(dict.fromkeys(scheme_kind(name) for name in settings.schemes))
    kinds.sort(key=lambda kind: kind != "speaker")
    schemes = []
    errors = []
    for kind in kinds:
        try:
            schemes.append(build_scheme(replies, kind))
        except TooFewRepliesError as error:
            errors.append(error)
    if not schemes:
        raise errors[0]

    warnings = []
    for problem in map(str, errors):
        log.warning(f"Left out a scheme, with {problem}")
        warnings.append(f"A scheme was left out, with {problem.splitlines()[0]}")
    return schemes, warnings


def _power_warnings(contrasts: Mapping[str, ListenerContrast]) -> list[str]:
    """Return a warning if the test for a listener effect has no power for some speaker group."""
    reasons = [
        f"for {group} speakers, {contrast['no_power']}"
        for group, contrast in contrasts.items()
        if contrast["no_power"]
    ]
    if not reasons:
        return []
    return [f"The listener contrast has no power: {format_list(reasons, 3, '; ')}."]


def _analyse_scheme(
    analysis: Analysis, scheme: Scheme, tuners: Mapping[str, Tuner], has_interval: bool
) -> None:
    """Train and score the style classifiers for one set of style labels, and find pivot words.

    The results are added to `analysis`. With `has_interval`, each F1 gets a bootstrap interval. A
    pivot word is one that the bag-of-words classifier needs in order to recognise a style.
    """
    replies = analysis.replies
    results = analysis.results
    train = ReplySample.from_split(replies, scheme, TRAIN)
    test = ReplySample.from_split(replies, scheme, TEST)
    results.length[scheme.name] = _reply_length_statistics(replies, scheme)
    results.support[scheme.name] = replies.row_sources.support(test.rows)
    results.lost_styles[scheme.name] = [style.code for style in scheme.dropped_styles]
    results.documents[scheme.name] = {
        "train": int(train.documents_per_style.min()) * len(scheme.styles),
        "test": int(test.documents_per_style.sum()),
    }

    for name in dict.fromkeys(["bow", *analysis.settings.classifiers]):
        start_time = perf_counter()
        classifier, hyperparameters = tuners[name](train)
        f1 = estimate_f1(classifier, test, has_interval)
        texts, labels = test.scoring_documents
        predicted = classifier.predict(texts)
        confusion = confusion_matrix(labels, predicted, labels=range(len(scheme.styles)))
        analysis.classifiers.setdefault(scheme.name, {})[name] = classifier
        results.f1.setdefault(scheme.name, {})[name] = f1.value
        results.f1_interval.setdefault(scheme.name, {})[name] = (f1.low, f1.high)
        results.confusion.setdefault(scheme.name, {})[name] = confusion.tolist()
        results.tuned.setdefault(scheme.name, {})[name] = hyperparameters
        seconds = perf_counter() - start_time
        log.info(f"{scheme.name}, {name}: macro F1 {f1.value:.3f} ({seconds:.0f} s)")

    bag_of_words = analysis.classifiers[scheme.name]["bow"]
    assert isinstance(bag_of_words, BagOfWords)
    _add_pivots(analysis, bag_of_words, train)
    results.pivot_free[scheme.name] = _score_without_pivots(
        analysis, bag_of_words, scheme, test.scoring_documents
    )


def _add_pivots(analysis: Analysis, model: BagOfWords, train: ReplySample) -> None:
    """Find each style's pivot words in the training documents, and add them to `analysis`.

    A pivot word is one that `model` needs in order to recognise the style.
    """
    scheme = train.scheme
    settings = analysis.settings.pivots
    counts_by_style = find_pivots(model, training_documents(train), settings)
    pivots = {
        style.code: _pivots_with_examples(counts_by_style[label], train, label)
        for label, style in enumerate(scheme.styles)
    }
    analysis.pivots[scheme.name] = pivots
    analysis.results.pivot_use[scheme.name] = _count_pivot_uses(train, model, counts_by_style)
    analysis.results.pivots[scheme.name] = {code: len(words) for code, words in pivots.items()}

    styles_without_pivots = [str(style) for style in scheme.styles if not pivots[style.code]]
    if styles_without_pivots:
        log.warning(
            f"{scheme.name} has no pivots for {format_list(styles_without_pivots)}: no word is "
            f"decisive in more than {settings.min_count} documents. A lower pivots.min_count may "
            "find some."
        )


def _pivots_with_examples(
    document_counts: Mapping[str, int], train: ReplySample, label: int
) -> list[Pivot]:
    """Attach to each of a style's pivot words a training reply in that style that contains it.

    The pivot words, which the classifier needs to recognise the style, are the keys of
    `document_counts`. Each value is the number of documents in which the word is decisive.
    """
    in_style = np.flatnonzero(train.labels == label)
    example_index = choose_examples(document_counts, (train.texts[index] for index in in_style))
    chosen = in_style[[example_index[word] for word in document_counts]]
    examples = train.replies.text(train.rows[chosen], "reply")
    return [
        Pivot(word, n_documents, example)
        for (word, n_documents), example in zip(document_counts.items(), examples, strict=True)
    ]


def _count_pivot_uses(
    train: ReplySample, model: BagOfWords, pivots_by_style: Sequence[Collection[str]]
) -> PivotUse:
    """Count how often each pivot word is used in the training replies, and by how many speakers.

    A pivot word is one that the bag-of-words classifier needs in order to recognise a style. The
    result is keyed by style code and then by word. In each entry, `rate` is the uses per thousand
    words in the word's own style, `others` is that rate in the other styles, and `speakers` counts
    the people who use it in its own style.
    """
    vocabulary_index = {word: index for index, word in enumerate(model.vocabulary)}
    pivot_column = {word: column for column, word in enumerate(set().union(*pivots_by_style))}
    vocabulary_columns = [vocabulary_index[word] for word in pivot_column]
    counts = model.counts(train.texts)[:, vocabulary_columns].tocsc()  # (replies, pivots)
    speakers = train.replies.speaker[train.rows]
    words_per_style = np.bincount(
        train.labels, weights=train.replies.word_count[train.rows], minlength=len(pivots_by_style)
    )

    use: PivotUse = {}
    for label, style in enumerate(train.scheme.styles):
        words_in_other_styles = max(words_per_style.sum() - words_per_style[label], 1)
        use[style.code] = {}
        for word in pivots_by_style[label]:
            column = counts[:, [pivot_column[word]]]
            is_in_style = train.labels[column.indices] == label
            use[style.code][word] = {
                "rate": 1000 * float(column.data[is_in_style].sum() / words_per_style[label]),
                "others": 1000 * float(column.data[~is_in_style].sum() / words_in_other_styles),
                "speakers": len(np.unique(speakers[column.indices[is_in_style]])),
            }
    return use


def _score_without_pivots(
    analysis: Analysis, model: BagOfWords, scheme: Scheme, documents: Documents
) -> PivotFree:
    """Compute each style's recall after deleting each style's pivot words from the documents.

    Pivot words are those that `model` needs to recognise a style. If styles by speaker alone were
    analysed, their pivots are deleted in turn too. This is Table 3 of Chen, Zheng and Du (2020).
    """
    pivots_by_code = dict(analysis.pivots[scheme.name])
    first_scheme = analysis.schemes[0]
    if first_scheme.kind == "speaker":
        pivots_by_code |= analysis.pivots[first_scheme.name]
    word_sets = [[pivot.word for pivot in pivots] for pivots in pivots_by_code.values()]
    with_all_words, *without_pivots = recalls_without_words(model, documents, [[], *word_sets])
    codes = [style.code for style in scheme.styles]
    return {
        "recall": dict(zip(codes, with_all_words, strict=True)),
        "without": {
            removed_code: dict(zip(codes, recalls, strict=True))
            for removed_code, recalls in zip(pivots_by_code, without_pivots, strict=True)
        },
    }


def _reply_length_statistics(replies: Replies, scheme: Scheme) -> dict[str, dict[str, float]]:
    """Return each style's number of replies, and their mean, median and 90th-percentile length.

    Lengths are in words. The result is keyed by style code, and then by `replies`, `mean`, `median`
    or `90th`.
    """
    rows = scheme.rows(replies)
    labels = scheme.label[rows]
    word_counts = replies.word_count[rows]
    statistics = {}
    for label, style in enumerate(scheme.styles):
        lengths = word_counts[labels == label]
        statistics[style.code] = {
            "replies": len(lengths),
            "mean": float(lengths.mean()),
            "median": float(np.median(lengths)),
            "90th": float(np.quantile(lengths, 0.9)),
        }
    return statistics
