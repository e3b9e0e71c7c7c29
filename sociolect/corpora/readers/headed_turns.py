"""Find the turns of a transcript that has each name and time on a line above the talk.

Otter, Rev, Teams and Zoom save meetings so.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from sociolect.corpora.readers.speech import looks_like_a_name
from sociolect.corpora.values import CLOCK, seconds

_NAME = r"(?P<name>[^\W_][^:：\t?!\[\]]{0,59}?)"
_TIME = rf"(?P<time>{CLOCK})"
# A file keeps to one of these, so a line of talk that ends in a time is rarely taken for a heading.
_HEADINGS = tuple(
    re.compile(pattern)
    for pattern in (
        rf"{_NAME}(?:\s\s+|\t){_TIME}",
        rf"{_NAME}\s*[(\[]{_TIME}[)\]]:?",
        rf"\[{_NAME}\]\s*{_TIME}",
        rf"[(\[]?{_TIME}[)\]]?\s+(?:[-–|]\s+)?{_NAME}:?",
        rf"{_NAME}(?:\s[-–|])?\s{_TIME}:?",
    )
)
_TIME_ALONE = re.compile(rf"[(\[]?{_TIME}[)\]]?:?")
_STARTS_WITH_A_SPEAKER = re.compile(r"[^:]{1,60}[^\d:]:\s+\S")
_FOOTER = re.compile(r"Transcribed by https://otter\.ai")
_LONGEST_HEADER = 15  # lines


class HeadedTurn(NamedTuple):
    """A heading's line, name and time, and the lines of talk below it."""

    line: int
    name: str
    start: float | None
    texts: list[str]


def headed_turns(texts: Sequence[str]) -> list[HeadedTurn]:
    """Divide a file's stripped lines into turns; or into none, if it isn't written so."""
    filled = [text for text in texts if text]
    if sum(bool(_STARTS_WITH_A_SPEAKER.match(text)) for text in filled) >= len(filled) / 2:
        return []
    attempts = [_turns(texts, heading) for heading in _HEADINGS]
    turns = max(attempts, key=len)
    return turns if len(turns) > 1 or (turns and turns[0].line == 1 and turns[0].texts) else []


def _turns(texts: Sequence[str], heading: re.Pattern[str]) -> list[HeadedTurn]:
    turns: list[HeadedTurn] = []
    for line, text in enumerate(texts, start=1):
        if not text or _FOOTER.fullmatch(text):
            continue
        match = heading.fullmatch(text)
        starts_a_paragraph = line == 1 or not texts[line - 2]
        awaits_talk = bool(turns) and not turns[-1].texts and not starts_a_paragraph
        if match and not awaits_talk and (starts_a_paragraph or looks_like_a_name(match["name"])):
            turns.append(HeadedTurn(line, match["name"].strip(), seconds(match["time"]), []))
        elif turns and starts_a_paragraph and _TIME_ALONE.fullmatch(text):  # nobody was recognised
            turns.append(HeadedTurn(line, "", seconds(text.strip("()[]:")), []))
        elif turns:
            turns[-1].texts.append(text)
        elif line > _LONGEST_HEADER:
            break
    return turns
