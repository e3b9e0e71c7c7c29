"""How speaker attributes are worded, and which of them a prompt can use."""

import logging
from bisect import bisect_left
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from math import isfinite
from statistics import quantiles
from typing import Literal

from sociolect.corpora import Speaker
from sociolect.errors import SociolectError

log = logging.getLogger(__name__)

ORDER = "order"  # who spoke first; it comes from the conversation, not from a table

Cuts = dict[str, list[float]]
"""The attributes in use, each with the numbers that part its groups (none if it has no groups)."""


@dataclass
class Attribute:
    """The wording of one speaker attribute.

    Args:
        phrase: A template. `{value}` is the value, `{they}` the subject, and `{is|are}` a choice
            of singular and plural. By default the value alone, or "has NAME VALUE" in a clause.
        role: Its place in "X is a ADJECTIVE NOUN MODIFIER. CLAUSE, and CLAUSE."
        values: Words for coded values. Null marks a code for a missing value.
        prose_values: Other words for values in Sentence and Partner prompts.
        groups: Names for equal-sized groups of a numeric attribute, from the lowest.
    """

    phrase: str | None = None
    role: Literal["adjective", "noun", "modifier", "clause"] = "clause"
    values: dict[str, str | None] = field(default_factory=dict)
    prose_values: dict[str, str] = field(default_factory=dict)
    groups: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if any(isinstance(code, bool) for code in (*self.values, *self.prose_values)):
            raise SociolectError(
                "data.attributes: YAML reads a bare yes, no, true or false as a truth value. "
                'Put such a code in quotes, as "yes".'
            )

    def value(self, raw: str | None, cuts: Sequence[float] = ()) -> str | None:
        """The words for a speaker's value, or None if it is missing."""
        if raw is None:
            return None
        if len(self.groups) == len(cuts) + 1 and (number := _number(raw)) is not None:
            raw = self.groups[bisect_left(cuts, number)]
        return look_up(self.values, raw)


DEFAULTS = {
    "age": Attribute(
        role="adjective",
        groups=["youngest", "younger", "older", "oldest"],
        prose_values={
            "youngest": "very young",
            "younger": "young",
            "older": "middle-aged",
            "oldest": "senior",
        },
    ),
    "gender": Attribute(role="noun", prose_values={"female": "{woman|women}", "male": "{man|men}"}),
}


def look_up(words: Mapping[str, str | None], value: str) -> str | None:
    """A value's entry whatever its letter case, or else the value itself."""
    wanted = value.casefold()  # YAML makes a code such as 1 a number
    return next((w for code, w in words.items() if str(code).casefold() == wanted), value)


def fit_attributes(
    wording: Mapping[str, Attribute],
    leave_out: Collection[str],
    training: Sequence[Speaker],
    everyone: Sequence[Speaker],
) -> Cuts:
    """Choose the attributes that training speakers have, and cut the numeric ones on them."""
    names = dict.fromkeys([ORDER, *wording, *(name for s in everyone for name in s.attributes)])
    if unknown := [name for name in leave_out if name not in names]:
        raise SociolectError(
            f'data.leave_out: no attribute is named "{unknown[0]}". There are: {", ".join(names)}.'
        )
    cuts: Cuts = {}
    unseen = []
    for name in (name for name in names if name not in leave_out):
        attribute = wording.get(name, Attribute())
        raw = [s.attributes[name] for s in training if attribute.value(s.attributes.get(name))]
        numbers = [number for number in map(_number, raw) if number is not None]
        if not raw and name != ORDER:
            unseen.append(name)
        elif numbers and attribute.groups:
            enough = numbers * 2 if len(numbers) == 1 else numbers
            cuts[name] = quantiles(enough, n=len(attribute.groups), method="inclusive")
        else:
            cuts[name] = []
    if unseen:
        log.warning("Prompts leave out what no training speaker has: %s.", ", ".join(unseen))
    return cuts


def _number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if isfinite(number) else None
