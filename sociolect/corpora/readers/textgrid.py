"""Read Praat's `.TextGrid` files, in the long form and the short."""

import codecs
import re
from pathlib import Path

from sociolect.corpora.conversation import Conversation
from sociolect.corpora.files import Reading, read_text
from sociolect.corpora.readers.tier_roles import Span, Tier
from sociolect.corpora.readers.tiers import conversation_from_tiers
from sociolect.errors import SociolectError

# Praat reads only quoted strings, and numbers that stand alone. It ignores everything else.
_VALUE_OR_COMMENT = re.compile(
    r'"(?P<string>(?:[^"]|"")*+)"'  # as in: text = "she said ""no"""
    r"|!.*"  # a comment, to the end of its line
    r"|(?<![^\s=])(?P<number>[-+]?\d+\.?\d*(?:[eE][-+]?\d+)?)(?!\S)"  # "xmin = 1.5", not "[1]"
)


def read_textgrid(path: Path, reading: Reading) -> Conversation:
    """Read a Praat TextGrid as one conversation."""
    # Praat saves a file with any accented letter as UTF-16, with a byte order mark.
    with path.open("rb") as file:
        is_utf16 = file.read(2) in (codecs.BOM_UTF16_BE, codecs.BOM_UTF16_LE)
    text = read_text(path, "utf-16" if is_utf16 else reading.encoding)
    return conversation_from_tiers(path, _parse_tiers(path, text), reading)


class _ValueScanner:
    """Reads a TextGrid's strings and numbers in order. Its long and short forms have the same."""

    def __init__(self, path: Path, text: str) -> None:
        self._path = path
        self._text = text
        self._values = (match for match in _VALUE_OR_COMMENT.finditer(text) if match.lastgroup)

    def read_string(self) -> str:
        """Read the next value, which must be a quoted string."""
        return self._read("string").replace('""', '"').strip()

    def read_number(self) -> float:
        """Read the next value, which must be a number."""
        return float(self._read("number"))

    def read_count(self) -> int:
        """Read how many tiers or intervals follow. A file can't hold more than its length."""
        return int(min(max(self.read_number(), 0), len(self._text)))

    def skip_time_range(self) -> None:
        """Read and discard the start and the end of the file or of a tier."""
        self.read_number()
        self.read_number()

    def check_finished(self) -> None:
        """Raise if the file has any value that hasn't been read."""
        match = next(self._values, None)
        if match:
            raise self._error_at(match.start(), "it has more tiers or intervals than it announces")

    def _read(self, kind: str) -> str:
        match = next(self._values, None)
        if not match or match.lastgroup != kind:
            offset = match.start() if match else len(self._text.rstrip())
            raise self._error_at(offset, "it is cut short, or isn't a TextGrid")
        return match[kind]

    def _error_at(self, offset: int, problem: str) -> SociolectError:
        line = self._text.count("\n", 0, offset) + 1
        remedy = 'Open it in Praat, and choose "Save as text file".'
        return SociolectError.at(self._path, line, f"{problem}. {remedy}")


def _parse_tiers(path: Path, text: str) -> list[Tier]:
    """Parse the text of a TextGrid into its tiers."""
    scanner = _ValueScanner(path, text)
    scanner.read_string()  # "ooTextFile"
    scanner.read_string()  # "TextGrid"
    scanner.skip_time_range()
    tiers = [_read_tier(scanner) for _ in range(scanner.read_count())]
    scanner.check_finished()
    return tiers


def _read_tier(scanner: _ValueScanner) -> Tier:
    """Read the next tier of a TextGrid, without its empty intervals."""
    is_point_tier = scanner.read_string() != "IntervalTier"
    name = scanner.read_string()
    scanner.skip_time_range()
    spans = []
    for _ in range(scanner.read_count()):
        start = scanner.read_number()
        end = start if is_point_tier else scanner.read_number()
        text = scanner.read_string()
        if text:
            spans.append(Span(start, end, text))
    return Tier(name, sorted(spans), is_point_tier=is_point_tier)
