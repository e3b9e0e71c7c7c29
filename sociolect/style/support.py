"""The people and conversations behind a style's scores, and the reasons to doubt those."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sociolect.about import About, corpus_title
from sociolect.arrays import Ints
from sociolect.errors import listed
from sociolect.evidence import (
    FEWEST_FOR_AN_INTERVAL,
    LEVEL,
    copy_warnings,
    interval_warnings,
    people_and_conversations,
    people_warnings,
)
from sociolect.style.replies import Replies
from sociolect.style.schemes import Scheme
from sociolect.style.splits import TEST, distinct


def support(replies: Replies, rows: Ints) -> dict[str, int]:
    """How many speakers, listeners and conversations some pairs come from. Copies count once."""
    rows = replies.without_copies(rows)
    names = ("speaker", "listener", "conversation")
    return {f"{name}s": len(np.unique(getattr(replies, name)[rows])) for name in names}


def about_replies(replies: Replies, scored: Ints, part: str) -> About:
    """The corpus, its split, and the people behind the pairs that are scored, of a named part."""
    whole, own, settings = (
        support(replies, replies.rows()),
        support(replies, scored),
        replies.settings,
    )
    sizes = replies.counts()
    text = (
        f"It has {sum(sizes.values()):,} replies by {people_and_conversations(whole)}, and gives "
        f"the {settings.attribute} of each speaker and listener. The replies were divided "
        f"{'as the corpus has them' if settings.split == 'given' else f'by {settings.split}'}, "
        "into {:,} for training, {:,} for validation and {:,} for the test. ".format(
            *sizes.values()
        )
        + f"The scores are for {len(scored):,} {part} replies, "
        f"from {people_and_conversations(own)}."
    )
    purposes = ("training", "validation", "the test")
    figures = {"replies": sum(sizes.values()), **whole}
    figures |= {f"replies for {p}": size for p, size in zip(purposes, sizes.values(), strict=True)}
    figures |= {f"scored {unit}": n for unit, n in ({"replies": len(scored)} | own).items()}
    return About(corpus_title(settings.corpus), text, figures)


def count_copies(replies: Replies) -> int:
    """How many of the conversations with a pair repeat another."""
    sizes = distinct(replies.family, replies.conversation)
    return int(sizes.sum() - np.count_nonzero(sizes))


def reasons_against_an_interval(replies: Replies, scheme: Scheme) -> list[str]:
    """Why resampling the test conversations can't show how far a scheme's score may be off."""
    rows, styles = replies.without_copies(scheme.rows(replies, TEST)), len(scheme.styles)
    unit = "speaker" if replies.settings.split == "speaker" else "conversation"
    if found := interval_warnings(len(np.unique(replies.unit[rows])), "test", unit):
        return found
    every = replies.without_copies(scheme.rows(replies))
    people = distinct(scheme.label[every], replies.speaker[every], styles)
    thin = {
        f"under {FEWEST_FOR_AN_INTERVAL} speakers": people < FEWEST_FOR_AN_INTERVAL,
        f"one test {unit}": distinct(scheme.label[rows], replies.unit[rows], styles) < 2,
    }
    return [
        f"The {scheme.name} scores have no interval: there is too little of {names}, with {little}."
        for little, mask in thin.items()
        if (names := listed((str(scheme.styles[n]) for n in np.flatnonzero(mask)), 4))
    ]


def style_warnings(replies: Replies, schemes: Sequence[Scheme]) -> list[str]:
    """The reasons to doubt any score of some schemes: few people, lost styles, and copies."""
    found = []
    for role in ("speaker", "listener"):
        own = [scheme for scheme in schemes if role == "speaker" or scheme.kind != "speaker"]
        amounts = {name: n for scheme in own for name, n in _amounts(replies, scheme, role).items()}
        found += people_warnings(f"{role}s", "replies", amounts)
    for scheme in schemes:
        if scheme.lost:
            found.append(
                f"{scheme.name} has only {len(scheme.styles)} of its "
                f"{len(scheme.styles) + len(scheme.lost)} styles, with too few replies for "
                f"{listed(map(str, scheme.lost), 4)}. Its scores aren't a whole scheme's."
            )
    rows = replies.rows()
    repeated = distinct(replies.family[rows], replies.conversation[rows]) > 1
    apart = bool((repeated & (distinct(replies.family[rows], replies.part[rows]) > 1)).any())
    found += copy_warnings(count_copies(replies), len(np.unique(replies.conversation)), apart)
    return found


def _amounts(replies: Replies, scheme: Scheme, role: str) -> dict[str, list[int]]:
    """For each style, how many of its replies each of its speakers, or its listeners, has."""
    rows = replies.without_copies(scheme.rows(replies))
    keys, counts = np.unique(
        scheme.label[rows] << 32 | getattr(replies, role)[rows], return_counts=True
    )
    ends = np.searchsorted(keys >> 32, range(1, len(scheme.styles)))
    return {
        str(s): own.tolist() for s, own in zip(scheme.styles, np.split(counts, ends), strict=True)
    }


def power_warnings(
    contrasts: Mapping[str, Mapping[str, Any]], listener_p: float | None
) -> list[str]:
    """Say which contrasts could hardly have found an effect, and what follows from that."""
    powerless = [
        f"for {name} speakers, {own['no_power']}"
        for name, own in contrasts.items()
        if own["no_power"]
    ]
    if not powerless:
        return []
    found = [f"The listener contrast has no power: {listed(powerless, 3, '; ')}."]
    if listener_p is not None and listener_p <= LEVEL:
        found.append(
            "The classifier's test of the listener has a small p, but it may only have learnt to "
            "recognise a few people. Don't report it as an effect."
        )
    return found
