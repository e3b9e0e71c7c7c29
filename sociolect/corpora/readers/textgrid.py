"""Read Praat's `.TextGrid` files, in the long form and the short."""

import codecs
import re
from pathlib import Path

from sociolect.corpora.conversation import Conversation
from sociolect.corpora.files import Reading, read_text
from sociolect.corpora.readers.tier_roles import Span, Tier
from sociolect.corpora.readers.tiers import tiered
from sociolect.errors import SociolectError

# Praat reads only the texts, and the numbers that stand alone. All else is a comment to it.
_VALUE = re.compile(r'"((?:[^"]|"")*+)"|!.*|(?<![^\s=])([-+]?\d+\.?\d*(?:[eE][-+]?\d+)?)(?!\S)')
_REMEDY = 'Open it in Praat, and choose "Save as text file".'


def read_textgrid(path: Path, reading: Reading) -> Conversation:
    """Read one transcript. Praat itself saves as UTF-16, and marks it, once it meets an accent."""
    with path.open("rb") as file:
        marked = file.read(2) in (codecs.BOM_UTF16_BE, codecs.BOM_UTF16_LE)
    found = _parse(path, read_text(path, "utf-16" if marked else reading.encoding))
    return tiered(path, found, reading)


class _Values:
    """A file's texts and numbers, in their order. The long form and the short have the same."""

    def __init__(self, path: Path, text: str) -> None:
        self._path, self._text = path, text
        self._found = (match for match in _VALUE.finditer(text) if match.lastindex)

    def text(self) -> str:
        return self._next(1).replace('""', '"').strip()

    def number(self) -> float:
        return float(self._next(2))

    def count(self) -> int:
        return int(min(max(self.number(), 0), len(self._text)))  # more would be cut short anyway

    def end(self) -> None:
        if extra := next(self._found, None):
            raise self._error(extra.start(), "it has more tiers or intervals than it announces")

    def _next(self, group: int) -> str:
        if not (match := next(self._found, None)) or match.lastindex != group:
            place = match.start() if match else len(self._text.rstrip())
            raise self._error(place, "it is cut short, or isn't a TextGrid")
        return match[group]

    def _error(self, place: int, problem: str) -> SociolectError:
        line = self._text.count("\n", 0, place) + 1
        return SociolectError.at(self._path, line, f"{problem}. {_REMEDY}")


def _parse(path: Path, text: str) -> list[Tier]:
    values = _Values(path, text)
    values.text(), values.text(), values.number(), values.number()  # its kind and its times
    tiers = [_tier(values) for _ in range(values.count())]
    values.end()
    return tiers


def _tier(values: _Values) -> Tier:
    points, name = values.text() != "IntervalTier", values.text()
    values.number(), values.number()  # its times
    spans = []
    for _ in range(values.count()):
        start = values.number()
        spans.append(Span(start, start if points else values.number(), values.text()))
    return Tier(name, sorted(span for span in spans if span.text), points=points)
