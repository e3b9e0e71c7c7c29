"""The table of corpus formats. Each has its reader in a file of its own."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from sociolect.corpora.files import Reader, Reading
from sociolect.corpora.readers.cgwords import is_cgwords, read_cgwords
from sociolect.corpora.readers.chat import read_chat
from sociolect.corpora.readers.personaldialog import is_personaldialog, read_personaldialog
from sociolect.corpora.readers.plain import read_plain
from sociolect.corpora.readers.utterances import layout, read_utterances

_TABLES = (".tsv", ".csv", ".xlsx", ".jsonl", ".json", ".parquet")


class Format(NamedTuple):
    """One way that a corpus may be written.

    Attributes:
        endings: How its files' names end.
        read: Reads one file.
        recognises: Whether a file with such an ending is in this format. It may instead raise a
            `MissingColumnError`, to say why not.
    """

    endings: tuple[str, ...]
    read: Reader
    recognises: Callable[[Path, Reading], object] = lambda *_: True


# A file is in the first of these that recognises it. Excel names a table with tabs `.txt`.
FORMATS = {
    "chat": Format((".cha",), read_chat),
    "personaldialog": Format((".jsonl", ".json"), read_personaldialog, is_personaldialog),
    "cgwords": Format((".tsv", ".csv"), read_cgwords, is_cgwords),
    "table": Format((*_TABLES, ".txt"), read_utterances, layout),
    "typed": Format((".txt",), read_plain),
}
# Of a folder, the files with the first of these groups of endings that holds a corpus are read.
PREFERRED_ENDINGS = ((".cha",), _TABLES, (".txt",))
