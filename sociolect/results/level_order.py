"""Put a category's levels into the order in which a reader expects them."""

import re
from collections.abc import Iterable

# Answers that have an order of their own. Each scale runs from the least to the most.
_SCALES = (
    "never, rarely, seldom, occasionally, sometimes, often, usually, mostly, always",
    "none, very low, low, lower, mid, middle, medium, moderate, high, higher, upper, very high",
    "child, teen, adolescent, youngest, young, younger, adult, middle, middle-aged, old, older, "
    "oldest, elderly",
    "none, primary, secondary, high school, college, university, graduate, postgraduate",
    "strongly disagree, disagree, neutral, agree, strongly agree",
    "beginner, intermediate, advanced, fluent, native",
    "first, second, third, fourth, fifth",
)


def in_reading_order(levels: Iterable[str]) -> list[str]:
    """Sort levels along a scale that holds them all, or else by their numbers and letters."""
    distinct = list(dict.fromkeys(levels))
    for scale in _SCALES:
        steps = scale.split(", ")
        if all(level.casefold() in steps for level in distinct):
            return sorted(distinct, key=lambda level: steps.index(level.casefold()))
    return sorted(distinct, key=_natural_key)


def _natural_key(level: str) -> list[str | float]:
    """Make a key by which "9..25" comes before "26..40", and "grade 2" before "grade 10"."""
    parts = re.split(r"((?:^-)?\d+(?:\.\d+)?)", level.casefold())
    return [float(part) if place % 2 else part for place, part in enumerate(parts)]
