"""Label each reply with a style, from its speaker's and its listener's values of an attribute."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement, product
from typing import NamedTuple, get_args

import numpy as np

from sociolect.arrays import Ints, Mask, count_distinct_by_group
from sociolect.errors import SociolectError, format_list
from sociolect.results.evidence import few_people_warnings, interval_warnings
from sociolect.statistics import MIN_CLUSTERS_FOR_INTERVAL
from sociolect.statistics.intervals import supports_an_interval
from sociolect.style.replies import TEST, TRAIN, Replies
from sociolect.style.settings import SchemeKind, SchemeName

log = logging.getLogger(__name__)

_MAX_STYLES = 150
_MIN_TRAIN_DOCUMENTS = 2  # of a style
_NO_STYLE = -1
_NAME_FOR_TWO_VALUES: dict[SchemeKind, str] = {
    "speaker": "2-way",
    "unordered pair": "3-way",
    "ordered pair": "4-way",
}
GENDER_NOUNS = {"female": ("woman", "women"), "male": ("man", "men")}  # singular and plural


class TooFewRepliesError(SociolectError):
    """Raised when fewer than two styles have enough replies to train and test a classifier."""


class Style(NamedTuple):
    """A style label's short code and its description, such as `mf` and `woman to man`.

    A gender code puts the listener first.
    """

    code: str
    description: str

    def __str__(self) -> str:
        return self.code if self.code == self.description else f"{self.code} ({self.description})"


@dataclass(frozen=True)
class Scheme:
    """A set of styles, such as the four ordered pairs of genders, and each reply's style label.

    Attributes:
        label: For each row of `Replies`, an index into `styles`, or -1 if its style was dropped.
        dropped_styles: The styles that had too few replies.
    """

    name: str
    kind: SchemeKind
    styles: list[Style]
    label: Ints
    dropped_styles: Sequence[Style] = ()

    def rows(self, replies: Replies, *parts: int) -> Ints:
        """Return the indices of the replies that have a style label, in splits such as `TRAIN`.

        With no `parts`, train, validation and test are all included.
        """
        rows = replies.rows(*parts)
        labelled_rows: Ints = rows[self.label[rows] != _NO_STYLE]
        return labelled_rows

    def bootstrap_warnings(self, replies: Replies) -> list[str]:
        """Return a warning if the test set is too small or uneven for a bootstrap interval."""
        test_rows = replies.row_sources.without_duplicates(self.rows(replies, TEST))
        cluster_sizes = np.bincount(replies.unit[test_rows])
        warnings = interval_warnings(cluster_sizes, "test", replies.split_unit_name)
        if warnings:
            return warnings

        all_rows = replies.row_sources.without_duplicates(self.rows(replies))
        n_speakers = count_distinct_by_group(
            self.label[all_rows], replies.speaker[all_rows], len(self.styles)
        )
        small_styles = []
        for label, style in enumerate(self.styles):
            style_rows = test_rows[self.label[test_rows] == label]
            has_enough_clusters = supports_an_interval(np.bincount(replies.unit[style_rows]))
            if n_speakers[label] < MIN_CLUSTERS_FOR_INTERVAL or not has_enough_clusters:
                small_styles.append(str(style))
        if not small_styles:
            return []
        return [
            f"The {self.name} scores have no interval: there is too little of "
            f"{format_list(small_styles, 4)}. A style needs {MIN_CLUSTERS_FOR_INTERVAL} speakers, "
            f"and as many test {replies.split_unit_name}s of similar size."
        ]


def style_warnings(replies: Replies, schemes: Sequence[Scheme]) -> list[str]:
    """Return warnings about styles with few people, dropped styles and duplicate conversations.

    Each of `schemes` is a set of style labels. The warnings of `replies` itself are included.
    """
    evidence = replies.row_sources
    warnings = []
    for role in evidence.people:
        replies_per_person = {}
        for scheme in schemes:
            if role == "listeners" and scheme.kind == "speaker":
                continue  # these styles don't depend on the listener
            rows = scheme.rows(replies)
            for label, style in enumerate(scheme.styles):
                style_rows = rows[scheme.label[rows] == label]
                replies_per_person[str(style)] = evidence.rows_per_person(style_rows, role)
        warnings += few_people_warnings(role, "replies", replies_per_person)

    for scheme in schemes:
        if scheme.dropped_styles:
            n_styles = len(scheme.styles)
            warnings.append(
                f"{scheme.name} has only {n_styles} of its {n_styles + len(scheme.dropped_styles)} "
                "styles, with too few replies for "
                f"{format_list(map(str, scheme.dropped_styles), 4)}. Don't compare its scores with "
                "those of a complete scheme."
            )
    return warnings + evidence.duplicate_conversation_warnings() + replies.warnings


def scheme_kind(name: SchemeName) -> SchemeKind:
    """Return what a named style labelling is based on: the speaker, or the speaker-listener pair.

    `2-way` is `speaker`, `3-way` is `unordered pair`, and `4-way` is `ordered pair`.
    """
    return next(kind for kind, alias in _NAME_FOR_TWO_VALUES.items() if name in (kind, alias))


def all_styles(kind: SchemeKind, values: Sequence[str]) -> tuple[list[Style], Ints]:
    """List the possible styles for an attribute's values, such as female and male.

    `kind` says whether a style is the speaker's value, or the ordered or unordered pair of the
    speaker's and the listener's. Also return an array of indices into that list, indexed by the
    speaker's value and then by the listener's.
    """
    is_gender = list(values) == list(GENDER_NOUNS)
    indices = range(len(values))
    styles: list[Style] = []
    label_table = np.empty((len(values), len(values)), np.int64)
    if kind == "speaker":
        for speaker, value in enumerate(values):
            label_table[speaker, :] = len(styles)
            styles.append(Style(value, value))
    elif kind == "ordered pair":
        for speaker, listener in product(indices, repeat=2):
            label_table[speaker, listener] = len(styles)
            styles.append(_ordered_pair_style(values[speaker], values[listener], is_gender))
    else:
        for first, second in combinations_with_replacement(indices, 2):
            label_table[first, second] = len(styles)
            label_table[second, first] = len(styles)
            styles.append(_unordered_pair_style(values[first], values[second], is_gender))
    return styles, label_table


def _ordered_pair_style(speaker_value: str, listener_value: str, is_gender: bool) -> Style:
    """Return the style (code and description) of one kind of speaker to one kind of listener.

    Gender codes follow Chen, Zheng and Du (2020), and put the listener first: `fm` is a man
    speaking to a woman.
    """
    if not is_gender:
        name = f"{speaker_value} to {listener_value}"
        return Style(name, name)
    speaker_noun, _ = GENDER_NOUNS[speaker_value]
    listener_noun, _ = GENDER_NOUNS[listener_value]
    return Style(listener_value[0] + speaker_value[0], f"{speaker_noun} to {listener_noun}")


def _unordered_pair_style(first_value: str, second_value: str, is_gender: bool) -> Style:
    """Return the style (code and description) of two kinds of people, whichever is speaking."""
    if not is_gender:
        name = f"{first_value} with {second_value}"
        return Style(name, name)
    if first_value != second_value:
        return Style("fm/mf", "a woman and a man")
    _, plural_noun = GENDER_NOUNS[first_value]
    return Style(first_value[0] * 2, f"two {plural_noun}")


def build_scheme(replies: Replies, kind: SchemeKind) -> Scheme:
    """Label each reply with its style, and return the styles and labels as a `Scheme`.

    `kind` says whether a style is the speaker's group, or the ordered or unordered pair of the
    speaker's and the listener's. Styles with too few replies are dropped, with a warning.

    Raises:
        SociolectError: If fewer than two styles remain, or too many.
    """
    n_values = len(replies.values)
    if n_values > _MAX_STYLES:
        raise SociolectError(
            f'data.attribute: "{replies.settings.attribute}" has {n_values:,} values, and the most '
            f"is {_MAX_STYLES}. Group them."
        )
    name = _NAME_FOR_TWO_VALUES[kind] if n_values == 2 else kind.replace(" ", "-")
    styles, label_table = all_styles(kind, replies.values)
    label = label_table[replies.speaker_value, replies.listener_value]
    is_usable = _find_usable_styles(replies, name, styles, label)
    if is_usable.sum() > _MAX_STYLES:
        raise SociolectError(
            f"schemes: {name} has {is_usable.sum():,} styles, and the most is {_MAX_STYLES}. "
            "Use --schemes=[speaker], or raise data.min_conversations."
        )
    new_label = np.where(is_usable, np.cumsum(is_usable) - 1, _NO_STYLE)
    return Scheme(
        name=name,
        kind=kind,
        styles=[styles[index] for index in np.flatnonzero(is_usable)],
        label=new_label[label],
        dropped_styles=[styles[index] for index in np.flatnonzero(~is_usable)],
    )


def _find_usable_styles(
    replies: Replies, scheme_name: str, styles: list[Style], label: Ints
) -> Mask:
    """Return a mask of the styles that have enough replies to train and test a classifier.

    Warn of the rest, and count their replies as skipped. `label` is each reply's style index.

    Raises:
        TooFewRepliesError: If fewer than two styles have enough.
    """
    settings = replies.settings
    rows = replies.rows()
    n_conversations = count_distinct_by_group(label[rows], replies.conversation[rows], len(styles))
    n_train = np.bincount(label[replies.rows(TRAIN)], minlength=len(styles))
    n_test = np.bincount(label[replies.rows(TEST)], minlength=len(styles))
    min_train = _MIN_TRAIN_DOCUMENTS * settings.pool
    is_usable: Mask = (
        (n_conversations >= settings.min_conversations)
        & (n_train >= min_train)
        & (n_test >= settings.pool)
    )
    if is_usable.all():
        return is_usable

    shortfalls = [
        f"{styles[index]} has {n_train[index]:,} to train and {n_test[index]:,} to test, "
        f"from {n_conversations[index]:,} conversations"
        for index in np.flatnonzero(~is_usable)
    ]
    problem = (
        f"too few replies for {scheme_name}: {format_list(shortfalls, 4, '; ')}.\nA style needs "
        f"{min_train} replies to train and {settings.pool} to test (set by data.pool), from "
        f"{settings.min_conversations} conversations (data.min_conversations)."
    )
    if is_usable.sum() < 2:
        raise TooFewRepliesError(problem)
    log.warning(f"Dropped {len(shortfalls)} of {len(styles)} styles, with {problem}")
    n_dropped = int((~is_usable)[label[rows]].sum())
    replies.skipped[f"pair of a style too rare for {scheme_name}"] = n_dropped
    return is_usable


# Each gender style's description, by its code and by its printed form. Reports show only the
# description: the paper's codes put the listener first, so `mf (woman to man)` looks like a slip.
STYLE_DESCRIPTIONS = {
    name: style.description
    for kind in get_args(SchemeKind)
    for style in all_styles(kind, ["female", "male"])[0]
    for name in (style.code, str(style))
}
# The labels of a heat map of pivot word recall: its columns, its rows and its colours.
PWR_AXES = ("Pivots of", "Replies in", "Pivots that the replies use (PWR), %")
