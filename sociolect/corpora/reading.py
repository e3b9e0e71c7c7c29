"""Read a corpus from a file or a folder, in whichever format it is."""

import hashlib
import inspect
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from uuid import uuid4

from sociolect.corpora.conversation import Conversation
from sociolect.corpora.corpus import Corpus
from sociolect.corpora.downloads import download_hint
from sociolect.corpora.files import UTF8, Reader, Reading, stem, suffix
from sociolect.corpora.readers import FORMATS, PREFERRED_ENDINGS, Format
from sociolect.corpora.readers.own import read_snapshot, read_with
from sociolect.corpora.snapshots import CONVERSATIONS, Source, is_snapshot, source_name
from sociolect.corpora.speakers import join_speakers
from sociolect.corpora.tables import MissingColumnError
from sociolect.errors import SociolectError, tally, where
from sociolect.packaged import locate
from sociolect.user_code import import_named

log = logging.getLogger(__name__)


def read_corpus(
    path: Source,
    speakers: Source | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str = UTF8,
    format: str | Reader | None = None,
) -> Corpus:
    """Read a file, a folder and all below it, or a table in memory.

    Conversations come in order of name.

    Args:
        path: CHAT, word tables, utterance tables, PersonalDialog or typed transcripts. A table may
            be a DataFrame or a Dataset. A Corpus can be given again, to add speakers to it.
        speakers: A table of speaker attributes, in a file or in memory.
        columns: The tables' own names for columns, by ours, as `{"text": "Utterance"}`.
        encoding: The text files' encoding.
        format: A format's name, or your own function from a path and a `Reading` to
            conversations. By default, each file's name and header tell.

    Raises:
        SociolectError: If a file is missing or malformed.
    """
    reading = Reading(columns, encoding, format=format)
    found = {talk.id: talk for talk in stream_corpus(path, speakers, reading)}
    return Corpus(dict(sorted(found.items())), +reading.skipped)


def read_conversations(
    corpus: Source, speakers: Source | None, reading: Reading, partial: bool
) -> Mapping[str, Conversation]:
    """Read a corpus for a model, and log what was skipped. `partial` is as for `join_speakers`."""
    found = {talk.id: talk for talk in stream_corpus(corpus, speakers, reading, partial)}
    if skipped := +reading.skipped:
        log.info("Reading the corpus skipped: %s.", tally(skipped))
    return dict(sorted(found.items()))


def stream_corpus(
    corpus: Source, speakers: Source | None, reading: Reading, partial: bool = False
) -> Iterator[Conversation]:
    """Yield the conversations in the order of the files. `partial` is as for `join_speakers`."""
    path = _find(source_name(corpus, "corpus"))
    table = _find(name) if (name := speakers_name(speakers)) else None
    files = corpus_files(path)
    if table and len(files) > 1:  # one workbook may hold both
        files = [file for file in files if file.resolve() != table.resolve()]
    conversations = _read(path, _choose_readers(path, files, reading), reading)
    return join_speakers(conversations, table, reading, partial) if table else conversations


def speakers_name(speakers: Source | None) -> str | None:
    """A speaker table's path or snapshot, if there is a table."""
    return None if speakers is None else source_name(speakers, "speakers")


def corpus_files(path: Path) -> list[Path]:
    """The file itself, or those in the folder that aren't hidden, or Excel's locks."""
    if not path.exists():
        raise SociolectError(f"{path}: no such file or folder.{download_hint(path)}")
    if not path.is_dir():
        return [path]
    return sorted(
        file
        for file in path.rglob("*")
        if file.is_file()
        and not any(p.startswith((".", "~$")) for p in file.relative_to(path).parts)
    )


def digest_files(corpus: str, speakers: str | None, format: str | None = None) -> str:
    """A fingerprint of the names and the content of a corpus's files, wherever they are.

    It covers the format too and, for a user's own reader, the file of its code.
    """
    contents = [(format, _reader_code(format))] if format else []
    for path in corpus_files(_find(corpus)) + ([_find(speakers)] if speakers else []):
        try:
            with path.open("rb") as file:
                contents.append((path.name, hashlib.file_digest(file, "sha256").hexdigest()))
        except OSError as error:
            hint = "" if path.exists() else " For no speaker table, set data.speakers to null."
            raise SociolectError(f"{path}: {error.strerror}.{hint}") from error
    return hashlib.sha256(ascii([contents, bool(speakers)]).encode()).hexdigest()[:32]


def _find(name: str) -> Path:
    if not name:
        raise SociolectError("no corpus is named. Give one, as data.corpus in a recipe.")
    if is_snapshot(path := locate(name)) and not path.exists():
        role = path.name.partition("-")[0]
        raise SociolectError(
            f"data.{role} was given from memory, and only a run folder keeps a copy. Give it again."
        )
    return path


def _own_reader(format: str | Reader) -> Reader:
    if isinstance(format, str) and "." not in format:
        raise SociolectError(
            f'format is "{format}". Give one of {", ".join(FORMATS)}, or a function of your own, '
            "as my_file.read."
        )
    reader: Reader = import_named(format, "format") if isinstance(format, str) else format
    if not callable(reader):
        raise SociolectError(f'format: "{format}" is not a function.')
    return reader


def _reader_code(format: str) -> str:
    if format in FORMATS:
        return ""
    reader = _own_reader(format)
    for code in (inspect.getmodule(reader) or reader, reader):  # a notebook has no file
        with suppress(OSError, TypeError):
            return inspect.getsource(code)
    return uuid4().hex  # nothing that such a reader has read can be used again


def _choose_readers(path: Path, files: Sequence[Path], reading: Reading) -> dict[Path, Reader]:
    """A reader for each file that is to be read. The other files are counted."""
    if is_snapshot(path) and path.suffix == CONVERSATIONS:
        return {path: read_snapshot}
    if reading.format is None or is_snapshot(path):
        return _recognised(path, files, reading, list(FORMATS.values()))
    if not (isinstance(reading.format, str) and (named := FORMATS.get(reading.format))):
        return dict.fromkeys(files, partial(read_with, _own_reader(reading.format)))
    return _recognised(path, files, reading, [named]) if path.is_dir() else {path: named.read}


def _recognised(
    path: Path, files: Sequence[Path], reading: Reading, formats: Sequence[Format]
) -> dict[Path, Reader]:
    """Readers for the files with the most preferred endings that hold a corpus."""
    readers, unfit = {}, []
    for endings in PREFERRED_ENDINGS:
        for file in (file for file in files if suffix(file) in endings):
            found = _recognise(file, reading, formats)
            if isinstance(found, Format):
                readers[file] = found.read
            elif found:
                unfit.append(found)
        if readers:
            break
    else:
        known = ", ".join(dict.fromkeys(ending for one in formats for ending in one.endings))
        raise next(iter(unfit), None) or SociolectError(
            f"{where(path)}: no transcript here. They end in {known}.{download_hint(path)}"
        )
    if unfit:
        log.warning("Not a corpus, so skipped: %s", str(unfit[0]).splitlines()[0])
    reading.skipped["table without the columns of a corpus"] += len(unfit)
    reading.skipped["file in another format"] += len(files) - len(readers) - len(unfit)
    return readers


def _recognise(
    file: Path, reading: Reading, formats: Sequence[Format]
) -> Format | MissingColumnError | None:
    """A file's format, or else why a table isn't a corpus."""
    problem = None
    for candidate in (one for one in formats if suffix(file) in one.endings):
        try:
            if candidate.recognises(file, reading):
                return candidate
        except MissingColumnError as error:
            problem = error
    return problem


def _read(path: Path, readers: Mapping[Path, Reader], reading: Reading) -> Iterator[Conversation]:
    sources: dict[str, Path] = {}
    empty = True
    for file, reader in readers.items():
        found = reader(file, reading)
        for talk in [found] if isinstance(found, Conversation) else found:
            name = stem(file) if talk.posted else talk.id  # millions are named after their file
            if (other := sources.setdefault(name.casefold(), file)) is not file:
                raise SociolectError(f'{other} and {file} both hold "{name}". Rename one.')
            if talk.utterances:
                empty = False
                yield talk
            else:
                reading.skipped["conversation without a word"] += 1
    if empty:
        why = f" Skipped: {tally(+reading.skipped)}." if +reading.skipped else ""
        raise SociolectError(f"{where(path)}: no utterance with a word.{why}")
