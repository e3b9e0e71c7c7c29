"""Read a corpus from a file or a folder, in whichever format it is."""

import hashlib
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from sociolect.corpora.cgwords import is_cgwords, read_cgwords
from sociolect.corpora.chat import read_chat
from sociolect.corpora.conversation import Conversation, Corpus
from sociolect.corpora.downloads import download_hint
from sociolect.corpora.files import UTF8, Reading, stem, suffix
from sociolect.corpora.personaldialog import is_personaldialog, read_personaldialog
from sociolect.corpora.plain import read_plain
from sociolect.corpora.speakers import join_speakers
from sociolect.corpora.tables import MissingColumnError
from sociolect.corpora.utterances import layout, read_utterances
from sociolect.errors import SociolectError, tally
from sociolect.packaged import locate

log = logging.getLogger(__name__)

_Reader = Callable[[Path, Reading], Conversation | Iterable[Conversation]]

# A folder is read in the first of these groups that holds a corpus.
_FORMATS = ((".cha",), (".tsv", ".csv", ".xlsx", ".jsonl", ".json", ".parquet"), (".txt",))


def read_corpus(
    path: str | Path,
    speakers: str | Path | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str = UTF8,
) -> Corpus:
    """Read a file, or all those in a folder and below it. Conversations come in order of name.

    Args:
        path: CHAT, word tables, utterance tables, PersonalDialog or typed transcripts.
        speakers: A table of speaker attributes.
        columns: The tables' own names for columns, by ours, as `{"text": "Utterance"}`.
        encoding: That of the text files.

    Raises:
        SociolectError: If a file is missing or malformed.
    """
    reading = Reading(columns, encoding)
    found = {c.id: c for c in stream_corpus(path, speakers, reading)}
    return Corpus(dict(sorted(found.items())), +reading.skipped)


def stream_corpus(
    path: str | Path, speakers: str | Path | None, reading: Reading, partial: bool = False
) -> Iterator[Conversation]:
    """Yield the conversations in the order of the files. `partial` is as for `join_speakers`."""
    path, table = locate(path), locate(speakers) if speakers else None
    files = corpus_files(path)
    if table and len(files) > 1:  # one workbook may hold both
        files = [file for file in files if file.resolve() != table.resolve()]
    conversations = _read(path, _choose_readers(path, files, reading), reading)
    return join_speakers(conversations, table, reading, partial) if table else conversations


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


def digest_files(corpus: str, speakers: str | None) -> str:
    """A fingerprint of the names and the content of a corpus's files, wherever they are."""
    contents = []
    for path in corpus_files(locate(corpus)) + ([locate(speakers)] if speakers else []):
        try:
            with path.open("rb") as file:
                contents.append((path.name, hashlib.file_digest(file, "sha256").hexdigest()))
        except OSError as error:
            hint = "" if path.exists() else " For no speaker table, set data.speakers to null."
            raise SociolectError(f"{path}: {error.strerror}.{hint}") from error
    return hashlib.sha256(ascii([contents, bool(speakers)]).encode()).hexdigest()[:32]


def _choose_readers(path: Path, files: Sequence[Path], reading: Reading) -> dict[Path, _Reader]:
    """For the files of the first format that holds a corpus. The other files are counted."""
    readers, unfit = {}, []
    for endings in _FORMATS:
        for file in (file for file in files if suffix(file) in endings):
            try:
                readers[file] = _reader(file, reading)
            except MissingColumnError as error:
                unfit.append(error)
        if readers:
            break
    else:
        known = ", ".join(ending for endings in _FORMATS for ending in endings)
        raise next(iter(unfit), None) or SociolectError(
            f"{path}: no transcript here. They end in {known}.{download_hint(path)}"
        )
    if unfit:
        log.warning("Not a corpus, so skipped: %s", str(unfit[0]).splitlines()[0])
    reading.skipped["table without the columns of a corpus"] += len(unfit)
    reading.skipped["file in another format"] += len(files) - len(readers) - len(unfit)
    return readers


def _reader(file: Path, reading: Reading) -> _Reader:
    ending = suffix(file)
    if ending == ".cha":
        return read_chat
    if ending in (".json", ".jsonl") and is_personaldialog(file, reading):
        return read_personaldialog
    if is_cgwords(file, reading):
        return read_cgwords
    try:
        layout(file, reading)
    except MissingColumnError:
        if ending == ".txt":  # which is also how Excel names a table with tabs
            return read_plain
        raise
    return read_utterances


def _read(path: Path, readers: Mapping[Path, _Reader], reading: Reading) -> Iterator[Conversation]:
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
        raise SociolectError(f"{path}: no utterance with a word.{why}")
