"""Ways to label a reply by its speaker's and its listener's values."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement, product
from typing import NamedTuple, get_args

import numpy as np

from sociolect.arrays import Ints, distinct
from sociolect.errors import SociolectError, listed
from sociolect.results.evidence import interval_warnings, people_warnings
from sociolect.statistics import FEWEST_FOR_AN_INTERVAL
from sociolect.statistics.intervals import supports_an_interval
from sociolect.style.replies import TEST, TRAIN, Replies
from sociolect.style.settings import Kind, SchemeName

log = logging.getLogger(__name__)

MAX_STYLES = 150
_BINARY: dict[Kind, str] = {"speaker": "2-way", "unordered pair": "3-way", "ordered pair": "4-way"}
PEOPLE = {"female": ("woman", "women"), "male": ("man", "men")}


class TooFewRepliesError(SociolectError):
    """Fewer than two of a scheme's styles have enough replies."""


class Style(NamedTuple):
    """A short code, and its meaning in words."""

    code: str
    description: str

    def __str__(self) -> str:
        return self.code if self.code == self.description else f"{self.code} ({self.description})"


@dataclass(frozen=True)
class Scheme:
    """Named styles, and each pair's place among them: -1 where it has none.

    `lost` holds the styles that had too few replies.
    """

    name: str
    kind: Kind
    styles: list[Style]
    label: Ints
    lost: Sequence[Style] = ()

    def rows(self, replies: Replies, *parts: int) -> Ints:
        """The labelled pairs in these parts, or in any."""
        rows = replies.rows(*parts)
        return rows[self.label[rows] >= 0]

    def reasons_against_an_interval(self, replies: Replies) -> list[str]:
        """Say why resampling the test conversations can't show how far a score may be off."""
        rows = replies.evidence.without_copies(self.rows(replies, TEST))
        if found := interval_warnings(np.bincount(replies.unit[rows]), "test", replies.unit_name):
            return found
        every = replies.evidence.without_copies(self.rows(replies))
        people = distinct(self.label[every], replies.speaker[every], len(self.styles))
        thin = [
            str(style)
            for label, style in enumerate(self.styles)
            if people[label] < FEWEST_FOR_AN_INTERVAL
            or not supports_an_interval(np.bincount(replies.unit[rows[self.label[rows] == label]]))
        ]
        if not thin:
            return []
        return [
            f"The {self.name} scores have no interval: there is too little of {listed(thin, 4)}. A "
            f"style takes {FEWEST_FOR_AN_INTERVAL} speakers, and as many test "
            f"{replies.unit_name}s of like size."
        ]


def style_warnings(replies: Replies, schemes: Sequence[Scheme]) -> list[str]:
    """List the reasons to doubt any score of some schemes: few people, lost styles, and copies."""
    found, evidence = [], replies.evidence
    for role in evidence.people:
        amounts = {
            str(style): evidence.amounts(rows[scheme.label[rows] == label], role)
            for scheme in schemes
            if role == "speakers" or scheme.kind != "speaker"
            for rows in [scheme.rows(replies)]
            for label, style in enumerate(scheme.styles)
        }
        found += people_warnings(role, "replies", amounts)
    for scheme in schemes:
        if scheme.lost:
            found.append(
                f"{scheme.name} has only {len(scheme.styles)} of its "
                f"{len(scheme.styles) + len(scheme.lost)} styles, with too few replies for "
                f"{listed(map(str, scheme.lost), 4)}. Its scores aren't a whole scheme's."
            )
    return found + evidence.copy_warnings() + replies.warnings


def kind_of(name: SchemeName) -> Kind:
    """The kind of scheme that a name stands for."""
    return next(kind for kind, short in _BINARY.items() if name in (kind, short))


def all_styles(kind: Kind, values: Sequence[str]) -> tuple[list[Style], Ints]:
    """A scheme's styles, and the style of each (speaker's value, listener's value).

    Gender codes are the paper's, and put the listener first: `fm` is a man speaking to a woman.
    """
    gendered = list(values) == list(PEOPLE)
    places = range(len(values))
    styles: list[Style] = []
    table = np.empty((len(values), len(values)), np.int64)
    if kind == "speaker":
        table[:] = np.array(places)[:, None]
        return [Style(value, value) for value in values], table
    if kind == "ordered pair":
        for s, h in product(places, repeat=2):
            a, b = values[s], values[h]
            table[s, h] = len(styles)
            styles.append(
                Style(b[0] + a[0], f"{PEOPLE[a][0]} to {PEOPLE[b][0]}")
                if gendered
                else Style(f"{a} to {b}", f"{a} to {b}")
            )
        return styles, table
    for s, h in combinations_with_replacement(places, 2):
        a, b = values[s], values[h]
        table[s, h] = table[h, s] = len(styles)
        if not gendered:
            styles.append(Style(f"{a} with {b}", f"{a} with {b}"))
        elif s == h:
            styles.append(Style(a[0] * 2, f"two {PEOPLE[a][1]}"))
        else:
            styles.append(Style("fm/mf", "a woman and a man"))
    return styles, table


def build_scheme(replies: Replies, kind: Kind) -> Scheme:
    """Label the replies. A style with too few is dropped, with a message, and counted.

    Raises:
        SociolectError: If fewer than two styles remain, or more than `MAX_STYLES`.
    """
    settings, values = replies.settings, replies.values
    name = _BINARY[kind] if len(values) == 2 else kind.replace(" ", "-")
    if len(values) > MAX_STYLES:
        raise SociolectError(
            f"data.attribute: {settings.attribute} has {len(values):,} values, and the most is "
            f"{MAX_STYLES}. Group them."
        )
    styles, table = all_styles(kind, values)
    label = table[replies.speaker_value, replies.listener_value]
    rows = replies.rows()
    talks = distinct(label[rows], replies.conversation[rows], len(styles))
    train, test = (
        np.bincount(label[replies.rows(p)], minlength=len(styles)) for p in (TRAIN, TEST)
    )
    enough = (talks >= settings.min_conversations) & (np.minimum(train // 2, test) >= settings.pool)

    if not enough.all():
        short = [
            f"{styles[i]} has {train[i]:,} to train and {test[i]:,} to test, "
            f"from {talks[i]:,} conversations"
            for i in np.flatnonzero(~enough)
        ]
        problem = (
            f"too few replies for {name}: {listed(short, 4, '; ')}.\nA style needs "
            f"{2 * settings.pool} and {settings.pool} (from data.pool), and "
            f"{settings.min_conversations} conversations (data.min_conversations)."
        )
        if enough.sum() < 2:
            raise TooFewRepliesError(problem)
        log.warning(f"Dropped {len(short)} of {len(styles)} styles, with {problem}")
        replies.skipped[f"pair of a style too rare for {name}"] = int((~enough)[label[rows]].sum())
    if enough.sum() > MAX_STYLES:
        raise SociolectError(
            f"schemes: {name} has {enough.sum():,} styles, and the most is {MAX_STYLES}. "
            "Use --schemes=[speaker], or raise data.min_conversations."
        )
    places = np.where(enough, np.cumsum(enough) - 1, -1)
    kept, lost = ([styles[i] for i in np.flatnonzero(mask)] for mask in (enough, ~enough))
    return Scheme(name, kind, kept, places[label], lost)


# The paper's codes put the listener first, so `mf (woman to man)` looks like a slip.
STYLE_WORDS = {
    name: style.description
    for kind in get_args(Kind)
    for style in all_styles(kind, ["female", "male"])[0]
    for name in (style.code, str(style))
}
PWR_AXES = ("Pivots of", "Replies in", "Pivots that the replies use (PWR), %")
