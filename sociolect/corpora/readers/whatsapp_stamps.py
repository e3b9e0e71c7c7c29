"""Parse the stamp (date and time) that starts each message of a WhatsApp export, in any script."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from sociolect.corpora.files import Reading
from sociolect.corpora.readers.whatsapp_locales import known_phrases
from sociolect.errors import SociolectError

# Three numbers in any order, as "03/02/24", "2024. 2. 3." or "2024年2月3日".
_DATE = (
    r"(?P<first>\d{1,4}) ?[./年년-] ?(?P<second>\d\d?) ?[./月월-] ?(?P<third>\d{1,4})(?!\d)[.日일]?"
)
# "18:05", "18.05.11" or "18h05".
_CLOCK = r"(?P<hour>\d\d?)[:.h](?P<minute>\d\d)(?:[:.](?P<seconds>\d\d))?"
# What may stand before or after the clock, as ", ", " à " or " p. m.".
_CLOCK_WORDS = r"(?:[^\d\[\]:–-]{0,16}?)"
# "] " on iOS, " - " on Android, or ": " on old versions of iOS.
_STAMP_END = r"(?P<end>\]:? ?| [-–] |: )"
# "03/02/2024, 18:05 - "
_DATE_FIRST_STAMP = re.compile(
    rf"\[?{_DATE}(?P<before>{_CLOCK_WORDS}){_CLOCK}(?P<after>{_CLOCK_WORDS}){_STAMP_END}"
)
# "[18:05, 03/02/2024] "
_CLOCK_FIRST_STAMP = re.compile(
    rf"\[?{_CLOCK}(?P<after>{_CLOCK_WORDS}){_DATE}(?P<before> ?){_STAMP_END}"
)
_LATIN_OR_ARABIC_COMMA = re.compile("[,،]")
_SPACE_OR_DOT = re.compile(r"[\s.]")  # as in "p. m."


class Stamp(NamedTuple):
    """The date and time at the start of a WhatsApp message.

    Attributes:
        match: Its numbers, and the words around its clock.
        is_ios: Whether it ends as those of iOS do: in a bracket or, long ago, in a colon.
    """

    match: re.Match[str]
    is_ios: bool

    @property
    def words(self) -> list[str]:
        """The words around the time of day in the timestamp, such as AM/PM markers.

        They are in lower case without spaces or dots, as whatsapp_locales.toml spells them.
        """
        text = f"{self.match['before']},{self.match['after']}".lower()
        words = _LATIN_OR_ARABIC_COMMA.split(_SPACE_OR_DOT.sub("", text))
        return [word for word in words if word]

    @property
    def has_only_known_words(self) -> bool:
        """Whether each word in the timestamp is a known AM/PM marker or date-time connector.

        whatsapp_locales.toml lists them.
        """
        phrases = known_phrases()
        return all(
            word in phrases.joining or word in phrases.morning or word in phrases.afternoon
            for word in self.words
        )


def find_stamp(text: str) -> Stamp | None:
    """Return the WhatsApp timestamp that starts a line, or None.

    The line's whitespace must already be normalised to single plain spaces.
    """
    match = _DATE_FIRST_STAMP.match(text) or _CLOCK_FIRST_STAMP.match(text)
    if not match:
        return None
    return Stamp(match, is_ios=match["end"].startswith(("]", ":")))


def stamps_to_seconds(path: Path, stamps: Sequence[Stamp], reading: Reading) -> list[float]:
    """Convert a chat's stamps to seconds since 1970.

    Dates are read with the day first, unless only the month first makes them all valid, or puts
    them in order.
    """
    valid_interpretations = []
    for day_first in (True, False):
        with suppress(ValueError):
            valid_interpretations.append([_to_seconds(stamp, day_first) for stamp in stamps])
    if not valid_interpretations:
        raise SociolectError(f"{path}: its dates can't be read with the day or the month first.")
    chronological = [times for times in valid_interpretations if times == sorted(times)]
    interpretations = chronological or valid_interpretations
    if interpretations[0] != interpretations[-1]:
        reading.choices["chat whose dates could start with the month, read as the day"] += 1
    return interpretations[0]


def _to_seconds(stamp: Stamp, day_first: bool) -> float:
    """Convert a stamp to seconds since 1970, or raise a ValueError if there is no such date."""
    match = stamp.match
    date_numbers = [int(number) for number in match.group("first", "second", "third")]
    starts_with_year = len(match["first"]) == 4
    if starts_with_year:
        year, month, day = date_numbers
    elif day_first:
        day, month, year = date_numbers
    else:
        month, day, year = date_numbers
    if year < 100:
        year += 2000

    hour = int(match["hour"])
    words = stamp.words
    if not known_phrases().afternoon.isdisjoint(words):
        hour = hour % 12 + 12
    elif not known_phrases().morning.isdisjoint(words):
        hour %= 12
    minute = int(match["minute"])
    second = int(match["seconds"] or 0)
    return datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp()
