"""Read a corpus from a file, a folder or memory, and join its tables of speakers and codes."""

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

from sociolect.corpora.attributes import join_conversations, join_speakers, with_checked_genders
from sociolect.corpora.choices import describe_choices
from sociolect.corpora.codes import join_codes
from sociolect.corpora.conversation import Conversation
from sociolect.corpora.corpus import Corpus
from sociolect.corpora.downloads import download_hint
from sociolect.corpora.earlier_outputs import is_results_manifest
from sociolect.corpora.files import UTF8, Reader, Reading, ReadingOptions, corpus_name
from sociolect.corpora.folder import choose_readers, load_custom_reader, read_files
from sociolect.corpora.ids import with_checked_ids
from sociolect.corpora.people import identify_people, with_local_speakers
from sociolect.corpora.readers import FORMATS, NAMED_FORMATS
from sociolect.corpora.readers.user_conversations import read_with_user_reader
from sociolect.corpora.snapshots import (
    CORPUS_SNAPSHOT_SUFFIX,
    Source,
    is_snapshot,
    path_or_snapshot,
)
from sociolect.corpora.words import strip_punctuation
from sociolect.errors import IN_MEMORY, SociolectError, format_tally
from sociolect.packaged import locate

log = logging.getLogger(__name__)

_DIGEST_LENGTH = 32  # hexadecimal digits


@dataclass
class CorpusSettings(ReadingOptions):
    """The settings that name an experiment's corpus and say how to read it.

    Data given in memory is saved to a file, so that a path can name it.

    Args:
        corpus: A transcript or a table, or a folder of them.
        speakers: A table of speaker attributes.
    """

    corpus: str
    speakers: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.corpus = path_or_snapshot(self.corpus, "corpus")
        self.speakers = optional_source_name(self.speakers, "speakers")
        self.conversations = optional_source_name(self.conversations, "conversations")
        self.codes = optional_source_name(self.codes, "codes")

    def digest(self, with_conversations: bool = True, with_codes: bool = False) -> str:
        """Hash the names and the content of the corpus's files and tables, whatever their folder.

        The hash covers the format too and, for a user's own reader, the file of its code.
        """
        contents: list[tuple[object, str]] = []
        if self.format:
            contents.append((self.format, _reader_source_code(str(self.format))))
        if self.join_files:
            contents.append(("join_files", self.join_files))

        corpus_path = resolve_source_path(self.corpus)
        table_settings = {}  # the setting that names each table
        if self.speakers:
            table_settings[resolve_source_path(self.speakers)] = "speakers"
        if self.conversations and with_conversations:
            table_settings[resolve_source_path(str(self.conversations))] = "conversations"
        if self.codes and with_codes:
            table_settings[resolve_source_path(str(self.codes))] = "codes"
        files = corpus_files(corpus_path)
        if corpus_path.is_file():
            for file_format in FORMATS.values():
                files += file_format.companions(corpus_path)
        for path in [*files, *table_settings]:
            contents.append((path.name, _hash_file(path, table_settings.get(path))))

        description = ascii([contents, bool(self.speakers)])
        return hashlib.sha256(description.encode()).hexdigest()[:_DIGEST_LENGTH]


def _hash_file(path: Path, table_setting: str | None) -> str:
    """Return a file's SHA-256 in hexadecimal, or raise if the file can't be read.

    For an optional table, `table_setting` is its setting, such as `speakers`, which the error
    names.
    """
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        message = f"{path}: {error.strerror}."
        if table_setting:
            message += f" For no such table, set data.{table_setting} to null."
        raise SociolectError(message) from error


def _reader_source_code(format: str) -> str:
    """Return the source code of a user's own reader, or "" for a built-in format."""
    if format in NAMED_FORMATS:
        return ""
    reader = load_custom_reader(format)
    for code in (inspect.getmodule(reader) or reader, reader):  # a notebook has no file
        with suppress(OSError, TypeError):
            return inspect.getsource(code)
    return uuid4().hex  # without its source, nothing that the reader has read can be reused


def read_corpus(
    path: Source,
    speakers: Source | None = None,
    columns: dict[str, str] | None = None,
    encoding: str = UTF8,
    format: str | Reader | None = None,
    **options: Any,
) -> Corpus:
    """Read a corpus from a file, from a folder and its subfolders, or from a table in memory.

    Conversations come in order of name.

    Args:
        path: Transcripts or tables, in a format of docs/formats.md. A table may be a DataFrame or
            a Dataset. A Corpus can be given again, to add attributes to it.
        speakers: A table of speaker attributes, in a file or in memory.
        columns: For each of our column names, the table's own, as `{"text": "Utterance"}`.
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
    conversations = _sorted_by_id(stream_corpus(path, speakers, reading))
    return Corpus(conversations, skipped=+reading.skipped, choices=+reading.choices)


def read_unpunctuated(
    corpus: Source, speakers: Source | None, reading: Reading, partial: bool
) -> Mapping[str, Conversation]:
    """Read a corpus without punctuation, and return its conversations by id, in id order.

    What was skipped or decided in parsing is logged. `partial` says that the attribute tables may
    have been made for another corpus. The arguments are as for `stream_corpus`.
    """
    conversations = stream_corpus(corpus, speakers, reading, partial)
    unpunctuated = _sorted_by_id(stream_unpunctuated(conversations, reading))
    _log_choices_and_skipped(reading)
    return unpunctuated


def read_with_and_without_punctuation(
    corpus: Source, speakers: Source | None, reading: Reading, partial: bool
) -> tuple[Mapping[str, Conversation], Mapping[str, Conversation]]:
    """Read a corpus once, and return its conversations by id, with and without punctuation.

    Only the second mapping has the annotations from the user's coding spreadsheet. `partial` says
    that the tables may have been made for another corpus, as for `stream_corpus`.
    """
    conversations, codes_path = _stream_without_codes(corpus, speakers, reading, partial)
    punctuated = {conversation.id: conversation for conversation in conversations}
    coded: Iterable[Conversation] = punctuated.values()
    if codes_path:
        coded = join_codes(coded, codes_path, reading, partial)
    unpunctuated = _sorted_by_id(stream_unpunctuated(coded, reading))
    _log_choices_and_skipped(reading)
    return punctuated, unpunctuated


def _sorted_by_id(conversations: Iterable[Conversation]) -> dict[str, Conversation]:
    by_id = {conversation.id: conversation for conversation in conversations}
    return dict(sorted(by_id.items()))


def _log_choices_and_skipped(reading: Reading) -> None:
    choices = +reading.choices
    if choices:
        log.info("%s", describe_choices(choices))
    skipped = +reading.skipped
    if skipped:
        log.info("Reading the corpus skipped: %s.", format_tally(skipped))


def stream_unpunctuated(
    conversations: Iterable[Conversation], reading: Reading
) -> Iterator[Conversation]:
    """Yield the conversations without punctuation.

    Utterances and conversations with no word left are dropped, and counted in `reading.skipped`.
    """
    for conversation in conversations:
        unpunctuated = strip_punctuation(conversation)
        dropped_count = len(conversation.utterances) - len(unpunctuated.utterances)
        reading.skipped["utterance without a word"] += dropped_count
        if unpunctuated.utterances:
            yield unpunctuated
        else:
            reading.skipped["conversation without a word"] += 1


def stream_corpus(
    corpus: Source,
    speakers: Source | None,
    reading: Reading,
    partial: bool = False,
    check_ids: bool = True,
) -> Iterator[Conversation]:
    """Yield a corpus's conversations in file order, with attributes and manual codes joined.

    Args:
        corpus: A file, a folder or data in memory, as for `read_corpus`.
        speakers: A table of speaker attributes, if there is one.
        reading: How the files are read. It counts what is left out.
        partial: Whether the tables may have been made for another corpus, as when a model predicts
            new conversations.
        check_ids: Whether to raise if speaker ids may not be people. With `partial`, it never does.
    """
    conversations, codes_path = _stream_without_codes(corpus, speakers, reading, partial, check_ids)
    if codes_path:
        return join_codes(conversations, codes_path, reading, partial)
    return conversations


def _stream_without_codes(
    corpus: Source, speakers: Source | None, reading: Reading, partial: bool, check_ids: bool = True
) -> tuple[Iterator[Conversation], Path | None]:
    """Stream a corpus with attribute tables joined and speakers identified across files.

    Return the conversations, and the path of the user's coding spreadsheet, if any, which is not
    yet joined. The arguments are as for `stream_corpus`.
    """
    speakers_path = _table_path(speakers, "speakers")
    conversations_path = _table_path(reading.conversations, "conversations")
    codes_path = _table_path(reading.codes, "codes")
    table_paths = [path for path in (speakers_path, conversations_path, codes_path) if path]

    conversations = _stream_transcripts(corpus, reading, table_paths)
    if conversations_path:
        conversations = join_conversations(conversations, conversations_path, reading, partial)
    if speakers_path:
        conversations = join_speakers(conversations, speakers_path, reading, partial)
    if reading.local_speakers:
        conversations = map(with_local_speakers, conversations)
    conversations = with_checked_genders(conversations)
    conversations = identify_people(conversations, reading.choices)
    if check_ids and not partial:
        conversations = with_checked_ids(conversations, reading)
    return conversations, codes_path


def _table_path(table: Source | None, setting: str) -> Path | None:
    name = optional_source_name(table, setting)
    return resolve_source_path(name) if name else None


def _stream_transcripts(
    corpus: Source, reading: Reading, table_paths: Sequence[Path]
) -> Iterator[Conversation]:
    """Return a corpus's conversations as its files have them, before any table is joined.

    The files in `table_paths` aren't read as transcripts, if they are in the corpus's folder.
    """
    if isinstance(corpus, Corpus):
        reading.skipped.update(corpus.skipped)
        path = Path(IN_MEMORY, f"corpus-{CORPUS_SNAPSHOT_SUFFIX}")  # only for messages
        reader = partial(read_with_user_reader, lambda *_: corpus.conversations.values())
        return read_files(path, {path: reader}, reading)
    path = resolve_source_path(path_or_snapshot(corpus, "corpus"))
    files = corpus_files(path)
    if len(files) > 1:  # a single workbook may hold both the corpus and its tables
        resolved_tables = set(map(Path.resolve, table_paths))
        files = [file for file in files if file.resolve() not in resolved_tables]
    return read_files(path, choose_readers(path, files, reading), reading)


def optional_source_name(table: Source | None, setting: str) -> str | None:
    """Return the path of an optional table as text. A table in memory is saved to a file first.

    `setting` is the option for which it was given, such as `speakers`.
    """
    return None if table is None else path_or_snapshot(table, setting)


def source_stem(corpus: Source) -> str:
    """Return a short name for a corpus, for a folder of results. Data in memory is "the corpus"."""
    return corpus_name(Path(corpus)) if isinstance(corpus, str | PathLike) else "the corpus"


def source_files(*sources: Source | None) -> list[Path]:
    """List the existing files of these corpora and tables. Data in memory has none."""
    files = []
    for source in sources:
        if isinstance(source, str | PathLike):
            path = locate(fspath(source))
            if path.exists():
                files += corpus_files(path)
    return files


def corpus_files(path: Path) -> list[Path]:
    """List the files at a path, without hidden files, Office's lock files and results folders."""
    if not path.exists():
        raise SociolectError(f"{path}: no such file or folder.{download_hint(path)}")
    if not path.is_dir():
        return [path]
    files = [
        file
        for file in path.rglob("*")
        if file.is_file()
        and not any(name.startswith((".", "~$")) for name in file.relative_to(path).parts)
    ]
    results_folders = {file.parent for file in files if is_results_manifest(file)} - {path}
    return sorted(file for file in files if results_folders.isdisjoint(file.parents))


def resolve_source_path(name: str) -> Path:
    """Return the path of a corpus or a table that a setting names. It may be a packaged sample.

    Raises:
        SociolectError: If the name is empty, or is that of data in memory that no longer exists.
    """
    if not name:
        raise SociolectError("no corpus is named. Give one, as data.corpus in a recipe.")
    path = locate(name)
    if is_snapshot(path) and not path.exists():
        setting = path.name.partition("-")[0]
        raise SociolectError(
            f"data.{setting} was given from memory, and only a run folder keeps a copy. "
            "Give it again."
        )
    return path
