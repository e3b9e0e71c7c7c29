"""Find the turns of a transcript that puts each speaker's name and time on a line above her words.

Otter, Rev, Teams and Zoom save meetings in this way.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from sociolect.corpora.readers.text import looks_like_a_name
from sociolect.corpora.values import CLOCK, parse_seconds

MAX_HEADER_LINES = 15  # of a title, a date and the like, above a transcript's first turn

_NAME = r"(?P<name>[^\W_][^:：\t?!\[\]]{0,59}?)"
_TIME = rf"(?P<time>{CLOCK})"
# A file keeps to one style, so a spoken line that ends in a time is rarely taken for a heading.
_HEADING_STYLES = (
    re.compile(rf"{_NAME}(?:\s\s+|\t){_TIME}"),  # "Rosa Vale  0:03"
    re.compile(rf"{_NAME}\s*[(\[]{_TIME}[)\]]:?"),  # "Rosa Vale (00:03):"
    re.compile(rf"\[{_NAME}\]\s*{_TIME}"),  # "[Rosa Vale] 14:00:03"
    re.compile(rf"[(\[]?{_TIME}[)\]]?\s+(?:[-–|]\s+)?{_NAME}:?"),  # "[00:03] Rosa Vale:"
    re.compile(rf"{_NAME}(?:\s[-–|])?\s{_TIME}:?"),  # "Rosa Vale - 0:03"
)
# "0:03" or "(00:03):", the heading of a turn whose speaker wasn't recognised.
_NAMELESS_HEADING = re.compile(rf"[(\[]?{_TIME}[)\]]?:?")
# "Rosa: hello", as in a transcript that has no headings.
_SPEAKER_AND_TEXT = re.compile(r"[^:]{1,60}[^\d:]:\s+\S")
_OTTER_FOOTER = "Transcribed by https://otter.ai"


class HeadedTurn(NamedTuple):
    """A turn under a heading: the heading's line number, name and time, and the lines below it."""

    line: int
    name: str
    start: float | None
    texts: list[str]


def find_headed_turns(lines: Sequence[str]) -> list[HeadedTurn]:
    """Split a file's stripped lines into turns at their headings, or return [] if it has none."""
    nonblank_lines = [text for text in lines if text]
    labelled_count = sum(1 for text in nonblank_lines if _SPEAKER_AND_TEXT.match(text))
    if labelled_count >= len(nonblank_lines) / 2:
        return []
    turns_by_style = [_split_at_headings(lines, style) for style in _HEADING_STYLES]
    turns = max(turns_by_style, key=len)
    # A single heading may be chance, unless it opens the file and has text below it.
    if len(turns) == 1 and not (turns[0].line == 1 and turns[0].texts):
        return []
    return turns


def _split_at_headings(lines: Sequence[str], style: re.Pattern[str]) -> list[HeadedTurn]:
    """Split a file's lines into turns at each heading in one style."""
    turns: list[HeadedTurn] = []
    for index, text in enumerate(lines):
        if not text or text == _OTTER_FOOTER:
            continue
        line = index + 1
        starts_paragraph = index == 0 or not lines[index - 1]
        follows_heading = bool(turns) and not turns[-1].texts
        heading = style.fullmatch(text)
        if heading and (
            starts_paragraph or (not follows_heading and looks_like_a_name(heading["name"]))
        ):
            turns.append(
                HeadedTurn(line, heading["name"].strip(), parse_seconds(heading["time"]), [])
            )
        elif turns and starts_paragraph and _NAMELESS_HEADING.fullmatch(text):
            turns.append(HeadedTurn(line, "", parse_seconds(text.strip("()[]:")), []))
        elif turns:
            turns[-1].texts.append(text)
        elif line > MAX_HEADER_LINES:
            break
    return turns
