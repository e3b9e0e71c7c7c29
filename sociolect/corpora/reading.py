"""Read a corpus from a file or a folder, in whichever format it is."""

import hashlib
import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from sociolect.corpora.cgwords import is_cgwords, read_cgwords
from sociolect.corpora.chat import read_chat
from sociolect.corpora.conversation import Conversation, Corpus
from sociolect.corpora.downloads import download_hint
from sociolect.corpora.files import MissingColumnError, column_name, stem, suffix
from sociolect.corpora.personaldialog import is_personaldialog, read_personaldialog
from sociolect.corpora.plain import read_plain
from sociolect.corpora.speakers import join_speakers
from sociolect.corpora.utterances import read_utterances
from sociolect.errors import SociolectError, tally
from sociolect.packaged import locate

log = logging.getLogger(__name__)

# A folder is read in the first of these groups that holds a conversation.
_FORMATS = ((".cha",), (".tsv", ".csv", ".jsonl", ".json", ".parquet"), (".txt",))


def read_corpus(
    path: str | Path, speakers: str | Path | None = None, columns: Mapping[str, str] | None = None
) -> Corpus:
    """Read a file, or all those in a folder and below it. Conversations come in order of name.

    Args:
        path: CHAT, word tables, utterance tables, PersonalDialog or typed transcripts.
        speakers: A table of speaker attributes.
        columns: The tables' own names for columns, by ours, as `{"text": "Utterance"}`.

    Raises:
        SociolectError: If a file is missing or malformed.
    """
    skipped: Counter[str] = Counter()
    found = {c.id: c for c in stream_corpus(path, skipped, speakers, columns)}
    return Corpus(dict(sorted(found.items())), +skipped)


def stream_corpus(
    path: str | Path,
    skipped: Counter[str],
    speakers: str | Path | None = None,
    columns: Mapping[str, str] | None = None,
) -> Iterator[Conversation]:
    """Yield what `read_corpus` returns, in the order of the files, adding to `skipped`."""
    path, table = locate(path), locate(speakers) if speakers else None
    renamed = {column_name(own): column_name(ours) for ours, own in (columns or {}).items()}
    files = [f for f in corpus_files(path) if not (table and f.resolve() == table.resolve())]
    conversations = _read_first_format(path, files, skipped, renamed)
    return join_speakers(conversations, table, skipped, renamed=renamed) if table else conversations


def corpus_files(path: Path) -> list[Path]:
    """The file itself, or those in the folder that aren't hidden."""
    if not path.exists():
        raise SociolectError(f"{path}: no such file or folder.{download_hint(path)}")
    if not path.is_dir():
        return [path]
    return sorted(
        file
        for file in path.rglob("*")
        if file.is_file() and not any(p.startswith(".") for p in file.relative_to(path).parts)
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


def _read_first_format(
    path: Path, files: Sequence[Path], skipped: Counter[str], renamed: Mapping[str, str]
) -> Iterator[Conversation]:
    unfit: list[MissingColumnError] = []
    for endings in _FORMATS:
        chosen = [file for file in files if suffix(file) in endings]
        if unfit and chosen:
            _pass_over(unfit)
        found = False
        for conversation in _read_files(chosen, skipped, renamed, unfit):
            if conversation.utterances:
                found = True
                yield conversation
            else:
                skipped["conversation without a word"] += 1
        if found:
            skipped["file in another format"] += len(files) - len(chosen)
            if unfit and ".csv" in endings:
                skipped["table without the columns of a corpus"] += len(unfit)
                _pass_over(unfit)
            return
        if len(chosen) > (len(unfit) if ".csv" in endings else 0):
            why = f" Skipped: {tally(+skipped)}." if +skipped else ""
            raise SociolectError(f"{path}: no utterance with a word.{why}")
    endings_known = ", ".join(ending for endings in _FORMATS for ending in endings)
    raise next(iter(unfit), None) or SociolectError(
        f"{path}: no transcript here. They end in {endings_known}.{download_hint(path)}"
    )


def _pass_over(unfit: Sequence[MissingColumnError]) -> None:
    log.warning("Not a corpus, so skipped: %s", str(unfit[0]).splitlines()[0])


def _read_files(
    files: Sequence[Path],
    skipped: Counter[str],
    renamed: Mapping[str, str],
    unfit: list[MissingColumnError],
) -> Iterator[Conversation]:
    """Tables that are something else, such as a speaker table, are added to `unfit`."""
    sources: dict[str, Path] = {}

    def claim(name: str, file: Path) -> None:
        if (other := sources.setdefault(name.casefold(), file)) != file:
            raise SociolectError(f'{other} and {file} both hold "{name}". Rename one.')

    for file in files:
        if suffix(file) in (".json", ".jsonl") and is_personaldialog(file):
            claim(stem(file), file)  # its millions of conversations are named after it
            yield from read_personaldialog(file, skipped)
            continue
        try:
            for conversation in _read_file(file, skipped, renamed):
                claim(conversation.id, file)
                yield conversation
        except MissingColumnError as error:
            if is_cgwords(file):
                raise
            unfit.append(error)


def _read_file(
    file: Path, skipped: Counter[str], renamed: Mapping[str, str]
) -> Iterable[Conversation]:
    if suffix(file) == ".cha":
        return [read_chat(file, skipped)]
    if suffix(file) == ".txt":
        return [read_plain(file, skipped)]
    if is_cgwords(file):
        return [read_cgwords(file, skipped)]
    return read_utterances(file, skipped, renamed)
