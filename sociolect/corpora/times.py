"""Times as transcripts and tables write them."""

import re
from datetime import UTC, datetime
from functools import lru_cache

CLOCK = r"(?:\d{1,3}:)?\d{1,4}:\d{2}(?:[.,]\d{1,9})?"
_TIME = re.compile(rf"{CLOCK}|-?\d{{1,15}}(?:[.,]\d{{1,20}})?(?:[eE]-\d\d?)?")


@lru_cache(2**8)  # the words of an utterance repeat its times
def seconds(written: str) -> float | None:
    """The seconds in `69.5`, `69,5` or `00:01:09.5`; None for what is no time.

    An ISO date, with or without its time, gives the seconds since 1970.
    """
    if _TIME.fullmatch(written):
        parts = reversed(written.replace(",", ".").split(":"))
        return round(float(sum(float(part) * 60**place for place, part in enumerate(parts))), 6)
    try:
        moment = datetime.fromisoformat(written.replace("/", "-"))
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
