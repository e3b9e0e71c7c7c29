"""Put a category's levels into the order in which a reader expects them."""

import re
from collections.abc import Iterable

# Common ordinal scales, each from its lowest level to its highest.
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
    """Sort levels along an ordinal scale that has them all, or else in natural order."""
    distinct = list(dict.fromkeys(levels))
    for scale in _SCALES:
        scale_levels = scale.split(", ")
        if all(level.casefold() in scale_levels for level in distinct):
            return sorted(distinct, key=lambda level: scale_levels.index(level.casefold()))
    return sorted(distinct, key=_natural_key)


def _natural_key(level: str) -> list[str | float]:
    """Make a key by which "9..25" comes before "26..40", and "grade 2" before "grade 10"."""
    parts = re.split(r"((?:^-)?\d+(?:\.\d+)?)", level.casefold())
    # re.split puts the captured numbers at the odd indices.
    return [float(part) if index % 2 else part for index, part in enumerate(parts)]
