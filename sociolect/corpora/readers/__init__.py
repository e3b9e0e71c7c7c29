"""List the corpus formats, each with its file endings and its reader."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from sociolect.corpora.files import Reader, Reading
from sociolect.corpora.readers.captions import read_captions
from sociolect.corpora.readers.cgwords import is_cgwords, read_cgwords
from sociolect.corpora.readers.chat import read_chat
from sociolect.corpora.readers.conll import is_conll, read_conll
from sociolect.corpora.readers.conllu import is_conllu, read_conllu
from sociolect.corpora.readers.convokit import convokit_files, is_convokit, read_convokit
from sociolect.corpora.readers.elan import read_elan
from sociolect.corpora.readers.layouts import is_wordless_token_table, text_or_word_layout
from sociolect.corpora.readers.personaldialog import is_personaldialog, read_personaldialog
from sociolect.corpora.readers.table_corpus import read_corpus_table
from sociolect.corpora.readers.textgrid import read_textgrid
from sociolect.corpora.readers.typed import is_typed_transcript, read_typed_transcript
from sociolect.corpora.readers.whatsapp import is_whatsapp, read_whatsapp
from sociolect.corpora.readers.whisper import is_whisper, read_whisper

# A folder may hold several kinds of file. Only the first of these that holds a corpus is read.
CHAT = 0
TABLES = 1
TRANSCRIPTS = 2
TEXT_FILES = 3
TOKEN_LISTS = 4
FORMAT_PRIORITIES = (CHAT, TABLES, TRANSCRIPTS, TEXT_FILES, TOKEN_LISTS)


class Format(NamedTuple):
    """A corpus file format: how to recognise its files, and how to read them.

    Attributes:
        endings: The endings of its file names, each with its place in `FORMAT_PRIORITIES`.
        read: Reads one file.
        recognises: Returns a true value if a file with such an ending is in this format. It may
            instead raise a `MissingColumnError`, to say why it isn't.
        companions: Lists the other files that are read together with a file.
    """

    endings: Mapping[str, int]
    read: Reader
    recognises: Callable[[Path, Reading], object] = lambda *_: True
    companions: Callable[[Path], list[Path]] = lambda _: []


_JSON_ENDINGS = {".jsonl": TABLES, ".json": TABLES}
_DELIMITED_ENDINGS = {".tsv": TABLES, ".csv": TABLES}
_TABLE_FORMAT = Format(
    endings={
        **_DELIMITED_ENDINGS,
        ".xlsx": TABLES,
        **_JSON_ENDINGS,
        ".parquet": TABLES,
        ".txt": TEXT_FILES,  # Excel saves a tab-separated table so
    },
    read=read_corpus_table,
    recognises=text_or_word_layout,
)
# Tokens without words are a folder's last resort, since they may be the codes of its transcripts.
_TOKEN_TABLE_FORMAT = Format(
    endings={**dict.fromkeys(_TABLE_FORMAT.endings, TOKEN_LISTS), ".txt": TEXT_FILES},
    read=read_corpus_table,
    recognises=is_wordless_token_table,
)
# A file is in the first of these formats that recognises it.
FORMATS = {
    "chat": Format({".cha": CHAT}, read_chat),
    "personaldialog": Format(_JSON_ENDINGS, read_personaldialog, is_personaldialog),
    "convokit": Format(_JSON_ENDINGS, read_convokit, is_convokit, convokit_files),
    "cgwords": Format(_DELIMITED_ENDINGS, read_cgwords, is_cgwords),
    "whatsapp": Format({".txt": TEXT_FILES}, read_whatsapp, is_whatsapp),
    "table": _TABLE_FORMAT,
    "tokens": _TOKEN_TABLE_FORMAT,
    "elan": Format({".eaf": TRANSCRIPTS}, read_elan),
    "textgrid": Format({".textgrid": TRANSCRIPTS}, read_textgrid),
    "conllu": Format({".conllu": TRANSCRIPTS, ".conll": TRANSCRIPTS}, read_conllu, is_conllu),
    "conll": Format(
        {".conll": TRANSCRIPTS, ".txt": TEXT_FILES, ".tsv": TOKEN_LISTS}, read_conll, is_conll
    ),
    "whisper": Format({".json": TRANSCRIPTS}, read_whisper, is_whisper),
    "vtt": Format({".vtt": TRANSCRIPTS}, read_captions),
    "srt": Format({".srt": TRANSCRIPTS}, read_captions),
    "typed": Format({".txt": TEXT_FILES}, read_typed_transcript, is_typed_transcript),
}
# What `--format` accepts. "spoken" and "written" are tables whose medium isn't left to a guess.
NAMED_FORMATS = {**FORMATS, "spoken": _TABLE_FORMAT, "written": _TABLE_FORMAT}
