"""Whether enough people and conversations lie behind a score. Every task uses these checks."""

from collections.abc import Mapping, Sequence

import numpy as np

from sociolect.errors import listed

LEVEL = 0.05  # of significance, for every test
FEWEST_FOR_AN_INTERVAL = 5  # conversations, or people
FEWEST_PEOPLE = 10
_A_FEW = 3  # people, who shouldn't give over half of anything
_MANY_COPIES = 0.01


def people_warnings(role: str, things: str, amounts: Mapping[str, Sequence[int]]) -> list[str]:
    """Say where a result may describe some individuals, and not a group.

    Args:
        role: `speakers` or `listeners`.
        things: What is counted, such as `replies`.
        amounts: For each subject, such as a style, how many of the things each person has.
    """
    few, dominated = [], []
    for subject, own in amounts.items():
        counts = np.sort(own)
        if len(counts) < FEWEST_PEOPLE:
            few.append(f"{subject} has {len(counts)}")
        elif (share := counts[-_A_FEW:].sum() / counts.sum()) > 0.5:
            dominated.append(f"{share:.0%} in {subject}")
    so = "The scores may describe those people, and nobody else."
    found = [f"Too few {role}: {listed(few, 4)}, where it takes {FEWEST_PEOPLE}. {so}"] * bool(few)
    most = f"{_A_FEW} {role} account for most of the {things}: {listed(dominated, 4)}. {so}"
    return found + [most] * bool(dominated)


def interval_warnings(count: int, part: str, unit: str = "conversation") -> list[str]:
    """Say so if a score rests on too few conversations, or speakers, to have an interval."""
    if count >= FEWEST_FOR_AN_INTERVAL:
        return []
    name = "validation" if part == "val" else part
    return [
        f"The {name} scores rest on {counted(count, unit)}, and may not hold for others. "
        f"They have no interval, which takes {FEWEST_FOR_AN_INTERVAL}."
    ]


def copy_warnings(copies: int, conversations: int, apart: bool) -> list[str]:
    """Say so if many conversations repeat another, or if any is `apart` from its copy."""
    found = f"{copies:,} of {conversations:,} conversations are copies or near copies of another"
    if apart:
        return [f"{found}, and some are in different parts of the split. The scores are too high."]
    if copies > _MANY_COPIES * conversations:
        return [f"{found}. No two are in different parts, but their talk counts more than once."]
    return []


def counted(count: int, noun: str) -> str:
    """`1 speaker`, or `1,200 speakers`."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def people_and_conversations(counts: Mapping[str, float]) -> str:
    """The `speakers` and `conversations` among some scores, in words."""
    return " in ".join(counted(int(counts[f"{n}s"]), n) for n in ("speaker", "conversation"))
