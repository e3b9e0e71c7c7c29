"""Times as transcripts and tables write them."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from itertools import product
from unicodedata import normalize

CLOCK = r"(?:\d{1,3}:)?\d{1,4}:\d{2}(?:[.,]\d{1,9})?"
_TIME = re.compile(rf"{CLOCK}|-?\d{{1,15}}(?:[.,]\d{{1,20}})?(?:[eE][-+]?\d\d?)?")
_SPELT_DATE = re.compile(r"\d\d?[. ]\w+[. ]\d{4}|[A-Za-z]+ \d\d?,? \d{4}")
_DAYS = ("%d.%m.%Y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_HOURS = (" %H:%M", " %H:%M:%S", " %I:%M %p", "")


@lru_cache(2**8)  # the words of an utterance repeat its times
def seconds(written: str) -> float | None:
    """The seconds in `69.5`, `69,5` or `00:01:09.5`; None for what is no time.

    A date, with or without its time, gives the seconds since 1970.
    """
    if _TIME.fullmatch(written := normalize("NFKC", written)):
        parts = reversed(written.replace(",", ".").split(":"))
        return round(float(sum(float(part) * 60**place for place, part in enumerate(parts))), 6)
    moment = _date(written)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() if moment else None


def _date(written: str) -> datetime | None:
    """A date in a spelling that can't be misread, as 01/03/2024 could."""
    with suppress(ValueError):
        return datetime.fromisoformat(written.replace("/", "-"))
    for day, hour in product(_DAYS, _HOURS) if _SPELT_DATE.match(written) else ():
        with suppress(ValueError):
            return datetime.strptime(written.replace(",", ""), day + hour)
    return None
