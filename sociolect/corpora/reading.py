"""Read a corpus from a file or a folder, in whichever format it is."""

import hashlib
import inspect
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from os import PathLike, fspath
from pathlib import Path
from typing import Any
from uuid import uuid4

from sociolect.corpora.attributes import join_conversations, join_speakers, with_clear_genders
from sociolect.corpora.codes import join_codes
from sociolect.corpora.conversation import Conversation
from sociolect.corpora.corpus import Corpus
from sociolect.corpora.downloads import download_hint
from sociolect.corpora.earlier_outputs import marks_a_results_folder
from sociolect.corpora.files import UTF8, Reader, Reading, ReadingOptions, corpus_name
from sociolect.corpora.folder import choose_readers, own_reader, read_files
from sociolect.corpora.ids import with_checked_ids
from sociolect.corpora.people import with_local_speakers, with_people
from sociolect.corpora.readers import FORMATS, NAMED_FORMATS
from sociolect.corpora.readers.own import read_with
from sociolect.corpora.snapshots import CONVERSATIONS, Source, is_snapshot, source_name
from sociolect.corpora.words import as_spoken
from sociolect.errors import IN_MEMORY, SociolectError, tally
from sociolect.packaged import locate

log = logging.getLogger(__name__)


@dataclass
class CorpusSettings(ReadingOptions):
    """The corpus of a recipe. Data in memory is saved, so that the settings can name it.

    Args:
        corpus: A transcript or a table, or a folder of them.
        speakers: A table of speaker attributes.
    """

    corpus: str
    speakers: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.corpus = source_name(self.corpus, "corpus")
        self.speakers = table_name(self.speakers, "speakers")
        self.conversations = table_name(self.conversations, "conversations")
        self.codes = table_name(self.codes, "codes")

    def digest(self, with_conversations: bool = True, with_codes: bool = False) -> str:
        """Hash the names and the content of the files, wherever they are.

        The hash covers the format too and, for a user's own reader, the file of its code.
        """
        contents: list[tuple[object, str]] = (
            [(self.format, _reader_code(str(self.format)))] if self.format else []
        )
        contents += [("join_files", self.join_files)] if self.join_files else []
        given = find(self.corpus)
        beside = [
            file for one in FORMATS.values() if given.is_file() for file in one.companions(given)
        ]
        tables = {find(self.speakers): "speakers"} if self.speakers else {}
        if self.conversations and with_conversations:
            tables[find(str(self.conversations))] = "conversations"
        if self.codes and with_codes:
            tables[find(str(self.codes))] = "codes"
        for path in [*corpus_files(given), *beside, *tables]:
            try:
                with path.open("rb") as file:
                    contents.append((path.name, hashlib.file_digest(file, "sha256").hexdigest()))
            except OSError as error:
                hint = (
                    f" For no such table, set data.{tables[path]} to null."
                    if path in tables
                    else ""
                )
                raise SociolectError(f"{path}: {error.strerror}.{hint}") from error
        return hashlib.sha256(ascii([contents, bool(self.speakers)]).encode()).hexdigest()[:32]


def read_corpus(
    path: Source,
    speakers: Source | None = None,
    columns: dict[str, str] | None = None,
    encoding: str = UTF8,
    format: str | Reader | None = None,
    **options: Any,
) -> Corpus:
    """Read a file, a folder and all below it, or a table in memory.

    Conversations come in order of name.

    Args:
        path: Transcripts or tables, in a format of docs/formats.md. A table may be a DataFrame or
            a Dataset. A Corpus can be given again, to add attributes to it.
        speakers: A table of speaker attributes, in a file or in memory.
        columns: The tables' own names for columns, by ours, as `{"text": "Utterance"}`.
        encoding: The encoding of the corpus's text files.
        format: A format's name, or your own function from a path and a `Reading` to conversations.
        options: The other options of a `Reading`, such as `tiers` and `conversations`.

    Raises:
        SociolectError: If a file is missing or malformed.

    Example:
        >>> corpus = sociolect.read_corpus("sample/chat", speakers="sample/speakers.csv")
        >>> corpus
        <Corpus: 30 conversations, 60 speakers, 1,200 utterances, 7,022 words>
    """
    reading = Reading(columns=columns, encoding=encoding, format=format, **options)
    found = {talk.id: talk for talk in stream_corpus(path, speakers, reading)}
    return Corpus(dict(sorted(found.items())), +reading.skipped, +reading.choices)


def read_spoken(
    corpus: Source, speakers: Source | None, reading: Reading, partial: bool
) -> Mapping[str, Conversation]:
    """Read a corpus as the switch task sees it, and log what was taken and skipped.

    `partial` is as for `join_speakers`.
    """
    return _spoken_by_name(stream_corpus(corpus, speakers, reading, partial), reading)


def read_written_and_spoken(
    corpus: Source, speakers: Source | None, reading: Reading, partial: bool
) -> tuple[Mapping[str, Conversation], Mapping[str, Conversation]]:
    """Read a corpus as it is written, and as `read_spoken` does. Only that one has the codes."""
    found, codes = _before_codes(corpus, speakers, reading, partial)
    written = {talk.id: talk for talk in found}
    coded = join_codes(written.values(), codes, reading, partial) if codes else written.values()
    return written, _spoken_by_name(coded, reading)


def _spoken_by_name(talks: Iterable[Conversation], reading: Reading) -> dict[str, Conversation]:
    found = {talk.id: talk for talk in spoken(talks, reading)}
    if choices := +reading.choices:
        log.info("Reading the corpus chose: %s.", tally(choices, 4))
    if skipped := +reading.skipped:
        log.info("Reading the corpus skipped: %s.", tally(skipped))
    return dict(sorted(found.items()))


def spoken(conversations: Iterable[Conversation], reading: Reading) -> Iterator[Conversation]:
    """Conversations with bare words. What holds nothing but punctuation is counted."""
    for talk in conversations:
        bare = as_spoken(talk)
        reading.skipped["utterance without a word"] += len(talk.utterances) - len(bare.utterances)
        if bare.utterances:
            yield bare
        else:
            reading.skipped["conversation without a word"] += 1


def stream_corpus(
    corpus: Source,
    speakers: Source | None,
    reading: Reading,
    partial: bool = False,
    check_ids: bool = True,
) -> Iterator[Conversation]:
    """Yield the conversations in the order of the files.

    Args:
        corpus: As for `read_corpus`, and so is `speakers`.
        reading: How the files are read. It counts what is left out.
        partial: Whether this is new talk for tables that were made for another corpus.
        check_ids: Whether to refuse ids that may not be people. Those of new talk never are.
    """
    conversations, codes = _before_codes(corpus, speakers, reading, partial, check_ids)
    return join_codes(conversations, codes, reading, partial) if codes else conversations


def _before_codes(
    corpus: Source, speakers: Source | None, reading: Reading, partial: bool, check_ids: bool = True
) -> tuple[Iterator[Conversation], Path | None]:
    """Read the conversations with their attributes, and find the file of their codes, if any."""
    speaker_table = _table_path(speakers, "speakers")
    conversation_table = _table_path(reading.conversations, "conversations")
    codes = _table_path(reading.codes, "codes")
    tables = [table for table in (speaker_table, conversation_table, codes) if table]

    conversations = _as_given(corpus, reading, tables)
    if conversation_table:
        conversations = join_conversations(conversations, conversation_table, reading, partial)
    if speaker_table:
        conversations = join_speakers(conversations, speaker_table, reading, partial)
    if reading.local_speakers:
        conversations = map(with_local_speakers, conversations)
    conversations = with_people(with_clear_genders(conversations), reading.choices)
    if check_ids and not partial:
        conversations = with_checked_ids(conversations, reading)
    return conversations, codes


def _table_path(table: Source | None, role: str) -> Path | None:
    name = table_name(table, role)
    return find(name) if name else None


def _as_given(corpus: Source, reading: Reading, tables: Sequence[Path]) -> Iterator[Conversation]:
    """A corpus's conversations before any tables are joined to them."""
    if isinstance(corpus, Corpus):
        reading.skipped.update(corpus.skipped)
        path, talks = Path(IN_MEMORY, f"corpus-{CONVERSATIONS}"), corpus.conversations.values()
        return read_files(path, {path: partial(read_with, lambda *_: talks)}, reading)
    files = corpus_files(path := find(source_name(corpus, "corpus")))
    if len(files) > 1:  # one workbook may hold everything
        others = set(map(Path.resolve, tables))
        files = [file for file in files if file.resolve() not in others]
    return read_files(path, choose_readers(path, files, reading), reading)


def table_name(table: Source | None, role: str) -> str | None:
    """The path or the snapshot of a table, such as that of `speakers`, if there is one."""
    return None if table is None else source_name(table, role)


def source_stem(corpus: Source) -> str:
    """A corpus's name, for a folder of results."""
    return corpus_name(Path(corpus)) if isinstance(corpus, str | PathLike) else "the corpus"


def files_read(*sources: Source | None) -> list[Path]:
    """The files behind some corpora and tables. Data in memory has none."""
    named = (locate(fspath(own)) for own in sources if isinstance(own, str | PathLike))
    return [file for path in named if path.exists() for file in corpus_files(path)]


def corpus_files(path: Path) -> list[Path]:
    """List the file itself, or those in a folder but for hidden files, locks and our results."""
    if not path.exists():
        raise SociolectError(f"{path}: no such file or folder.{download_hint(path)}")
    if not path.is_dir():
        return [path]
    files = [
        file
        for file in path.rglob("*")
        if file.is_file()
        and not any(part.startswith((".", "~$")) for part in file.relative_to(path).parts)
    ]
    results_folders = {file.parent for file in files if marks_a_results_folder(file)} - {path}
    return sorted(file for file in files if results_folders.isdisjoint(file.parents))


def find(name: str) -> Path:
    """The path of a corpus or a table that a setting names."""
    if not name:
        raise SociolectError("no corpus is named. Give one, as data.corpus in a recipe.")
    if is_snapshot(path := locate(name)) and not path.exists():
        role = path.name.partition("-")[0]
        raise SociolectError(
            f"data.{role} was given from memory, and only a run folder keeps a copy. Give it again."
        )
    return path


def _reader_code(format: str) -> str:
    if format in NAMED_FORMATS:
        return ""
    reader = own_reader(format)
    for code in (inspect.getmodule(reader) or reader, reader):  # a notebook has no file
        with suppress(OSError, TypeError):
            return inspect.getsource(code)
    return uuid4().hex  # nothing that such a reader has read can be used again
