"""The division that a corpus comes with."""

import re
from pathlib import Path

from sociolect.corpora.files import stem

PARTS = ("train", "val", "test")
_SPELLINGS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "dev"], "val"),
    "test": "test",
}


def part_name(written: str) -> str:
    """One spelling for a part: `Dev` is `val`."""
    return _SPELLINGS.get(written.lower(), written.lower())


def part_of_folder(folder: Path) -> str:
    """The part that one of a path's folders is named after; else nothing."""
    return next((part for part in map(part_name, folder.parts) if part in PARTS), "")


def part_of_file(path: Path) -> str:
    """The part that a file's name speaks of, as `valid_split.csv` does; else nothing."""
    words = re.findall("[a-z]+", stem(path).lower())
    part = next((_SPELLINGS[word] for word in words if word in _SPELLINGS), "")
    # PersonalDialog's biased sets were picked for replies that reveal a profile.
    return f"biased {part}" if part and "biased" in words else part
