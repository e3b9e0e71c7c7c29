"""The table of corpus formats. Each has its reader in a file of its own."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from sociolect.corpora.files import Reader, Reading
from sociolect.corpora.readers.captions import read_captions
from sociolect.corpora.readers.cgwords import is_cgwords, read_cgwords
from sociolect.corpora.readers.chat import read_chat
from sociolect.corpora.readers.conllu import is_conllu, read_conllu
from sociolect.corpora.readers.convokit import convokit_files, is_convokit, read_convokit
from sociolect.corpora.readers.elan import read_elan
from sociolect.corpora.readers.layouts import is_table_of_codes, talk_layout
from sociolect.corpora.readers.personaldialog import is_personaldialog, read_personaldialog
from sociolect.corpora.readers.plain import is_plain, read_plain
from sociolect.corpora.readers.textgrid import read_textgrid
from sociolect.corpora.readers.tokens import is_tokens, read_tokens
from sociolect.corpora.readers.utterances import read_utterances
from sociolect.corpora.readers.whatsapp import is_whatsapp, read_whatsapp
from sociolect.corpora.readers.whisper import is_whisper, read_whisper

# Of a folder's files, only those with the first rank that holds a corpus are read.
RANKS = CHAT, TABLES, TRANSCRIPTS, TEXTS, LISTS = range(5)


class Format(NamedTuple):
    """One way that a corpus may be written.

    Attributes:
        endings: How its files' names end, with the rank of each ending.
        read: Reads one file.
        recognises: Whether a file with such an ending is in this format. It may instead raise a
            `MissingColumnError`, to say why not.
        companions: The other files that are read with one.
    """

    endings: Mapping[str, int]
    read: Reader
    recognises: Callable[[Path, Reading], object] = lambda *_: True
    companions: Callable[[Path], list[Path]] = lambda _: []


_JSON = {".jsonl": TABLES, ".json": TABLES}
_DELIMITED = {".tsv": TABLES, ".csv": TABLES}
_TABLE = Format(  # Excel names a table with tabs `.txt`
    {**_DELIMITED, ".xlsx": TABLES, **_JSON, ".parquet": TABLES, ".txt": TEXTS},
    read_utterances,
    talk_layout,
)
# Tokens without words are a folder's last resort, since they may be the codes of its transcripts.
_TOKENS = Format(
    {**dict.fromkeys(_TABLE.endings, LISTS), ".txt": TEXTS}, read_utterances, is_table_of_codes
)
# A file is in the first of these that recognises it.
FORMATS = {
    "chat": Format({".cha": CHAT}, read_chat),
    "personaldialog": Format(_JSON, read_personaldialog, is_personaldialog),
    "convokit": Format(_JSON, read_convokit, is_convokit, convokit_files),
    "cgwords": Format(_DELIMITED, read_cgwords, is_cgwords),
    "whatsapp": Format({".txt": TEXTS}, read_whatsapp, is_whatsapp),
    "table": _TABLE,
    "tokens": _TOKENS,
    "elan": Format({".eaf": TRANSCRIPTS}, read_elan),
    "textgrid": Format({".textgrid": TRANSCRIPTS}, read_textgrid),
    "conllu": Format({".conllu": TRANSCRIPTS, ".conll": TRANSCRIPTS}, read_conllu, is_conllu),
    "conll": Format({".conll": TRANSCRIPTS, ".txt": TEXTS, ".tsv": LISTS}, read_tokens, is_tokens),
    "whisper": Format({".json": TRANSCRIPTS}, read_whisper, is_whisper),
    "vtt": Format({".vtt": TRANSCRIPTS}, read_captions),
    "srt": Format({".srt": TRANSCRIPTS}, read_captions),
    "typed": Format({".txt": TEXTS}, read_plain, is_plain),
}
# A table whose brackets are known to hold a transcriber's notes, or known not to.
NAMED_FORMATS = {**FORMATS, "spoken": _TABLE, "written": _TABLE}
