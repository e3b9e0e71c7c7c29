"""Read Praat's `.TextGrid` files, in the long form and the short."""

import codecs
import re
from pathlib import Path
from typing import Any

from sociolect.corpora.conversation import Conversation
from sociolect.corpora.files import Reading, read_text
from sociolect.corpora.readers.tier_roles import Span, Tier
from sociolect.corpora.readers.tiers import tiered
from sociolect.errors import SociolectError

# How many tiers the file has, and how many entries each tier has, by their own account.
_SIZES = re.compile(
    r'(?:<exists>\s+(?:size ?= ?)?|"(?:Interval|Text)Tier" *\n(?:.*\n){3}(?:.*size ?= ?)?)(\d{1,9})'
)


def read_textgrid(path: Path, reading: Reading) -> Conversation:
    """Read one transcript. Praat itself saves as UTF-16, and marks it, once it meets an accent."""
    with path.open("rb") as file:
        marked = file.read(2) in (codecs.BOM_UTF16_BE, codecs.BOM_UTF16_LE)
    found = _parse(path, read_text(path, "utf-16" if marked else reading.encoding))
    return tiered(path, found, reading)


def _parse(path: Path, text: str) -> list[Tier]:
    from praatio.utilities.textgrid_io import parseTextgridStr

    remedy = 'Open it in Praat, and choose "Save as text file".'
    try:
        stored = parseTextgridStr(f"{text.strip()}\n", includeEmptyIntervals=True)["tiers"]
        tiers = list(map(_tier, stored))
    except Exception as error:  # praatio raises whatever its slicing meets
        problem = "it is cut short, or isn't a TextGrid"
        raise SociolectError(f"{path}: {problem}. {remedy}") from error
    sizes = [len(stored), *(len(tier["entries"]) for tier in stored)]
    for declared, size in zip(_SIZES.finditer(text), sizes, strict=False):
        if int(declared[1]) != size:
            line = text.count("\n", 0, declared.end()) + 1
            problem = f"it announces {declared[1]} tiers or intervals, and {size} follow"
            raise SociolectError.at(path, line, f"{problem}. It may be cut short. {remedy}")
    return tiers


def _tier(stored: dict[str, Any]) -> Tier:
    spans = [Span(float(e[0]), float(e[-2]), e[-1]) for e in stored["entries"] if e[-1]]
    return Tier(stored["name"], sorted(spans), points=stored["class"] != "IntervalTier")
