"""Read the date and time that start each message of a WhatsApp export, in any order and script."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from sociolect.corpora.files import Reading
from sociolect.corpora.readers.whatsapp_locales import known_phrases
from sociolect.errors import SociolectError

_DATE = (
    r"(?P<first>\d{1,4}) ?[./年년-] ?(?P<second>\d\d?) ?[./月월-] ?(?P<third>\d{1,4})(?!\d)[.日일]?"
)
_CLOCK = r"(?P<hour>\d\d?)[:.h](?P<minute>\d\d)(?:[:.](?P<seconds>\d\d))?"
_WORDS = r"(?:[^\d\[\]:–-]{0,16}?)"  # around the clock, such as "à" and "p. m."
_END = r"(?P<end>\]:? ?| [-–] |: )"
_STAMPS = (
    re.compile(rf"\[?{_DATE}(?P<before>{_WORDS}){_CLOCK}(?P<after>{_WORDS}){_END}"),
    re.compile(rf"\[?{_CLOCK}(?P<after>{_WORDS}){_DATE}(?P<before> ?){_END}"),
)


class Stamp(NamedTuple):
    """The start of a message.

    Attributes:
        match: Its numbers, and the words around its clock.
        is_ios: Whether it ends as those of iOS do: in a bracket or, long ago, in a colon.
    """

    match: re.Match[str]
    is_ios: bool

    @property
    def words(self) -> list[str]:
        """The words before and after its clock, as whatsapp_locales.toml spells them."""
        sides = (self.match["before"] + "," + self.match["after"]).lower()
        spellings = (re.sub(r"[\s.]", "", side) for side in re.split("[,،]", sides))
        return list(filter(None, spellings))

    @property
    def is_known(self) -> bool:
        """Whether we know what each of its words means."""
        phrases = known_phrases()
        return all(
            word in phrases.joining or word in phrases.morning or word in phrases.afternoon
            for word in self.words
        )


def find_stamp(text: str) -> Stamp | None:
    """Find the stamp at the start of a line whose spaces are plain and single."""
    for pattern in _STAMPS:
        match = pattern.match(text)
        if match:
            return Stamp(match, is_ios=match["end"][0] in "]:")
    return None


def stamp_times(path: Path, stamps: Sequence[Stamp], reading: Reading) -> list[float]:
    """Give each stamp's time. Dates start with the day, unless only the month suits them all."""
    candidates = []
    for day_first in (True, False):
        with suppress(ValueError):
            candidates.append([_time(stamp, day_first) for stamp in stamps])
    candidates = [times for times in candidates if times == sorted(times)] or candidates
    if not candidates:
        raise SociolectError(f"{path}: its dates can't be read with the day or the month first.")
    if candidates[0] != candidates[-1]:
        reading.choices["chat whose dates could start with the month, read as the day"] += 1
    return candidates[0]


def _time(stamp: Stamp, day_first: bool) -> float:
    match = stamp.match
    first, second, third = int(match["first"]), int(match["second"]), int(match["third"])
    if len(match["first"]) == 4:
        year, month, day = first, second, third
    elif day_first:
        day, month, year = first, second, third
    else:
        month, day, year = first, second, third
    if year < 100:
        year += 2000

    hour = int(match["hour"])
    words = stamp.words
    if not known_phrases().afternoon.isdisjoint(words):
        hour = hour % 12 + 12
    elif not known_phrases().morning.isdisjoint(words):
        hour %= 12
    minute = int(match["minute"])
    return datetime(year, month, day, hour, minute, int(match["seconds"] or 0), 0, UTC).timestamp()
