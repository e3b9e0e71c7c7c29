"""Read a folder: choose a reader for each file, and give each conversation a name of its own."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from sociolect.corpora.conversation import Conversation
from sociolect.corpora.downloads import download_hint
from sociolect.corpora.earlier_outputs import written_table_kind
from sociolect.corpora.files import Reader, Reading, part_of_file, part_of_folder, stem, suffix
from sociolect.corpora.readers import FORMATS, NAMED_FORMATS, RANKS, TRANSCRIPTS, Format
from sociolect.corpora.readers.own import read_snapshot, read_with
from sociolect.corpora.readers.tiers import absent_tier
from sociolect.corpora.readers.utterances import draft_table, read_utterances, table_conversations
from sociolect.corpora.sheets import WORD_TABLES
from sociolect.corpora.snapshots import CONVERSATIONS, is_snapshot
from sociolect.corpora.tables import MissingColumnError
from sociolect.corpora.tracks import joined
from sociolect.corpora.words import letters
from sociolect.errors import SociolectError, listed, tally, where
from sociolect.messages import nothing_up_to
from sociolect.user_code import import_named

log = logging.getLogger(__name__)

_ABOUT = re.compile(r"(readme|licen[cs]e|copying)\b", re.IGNORECASE)
_SOUND = {".wav", ".mp3", ".m4a", ".flac", ".ogg", ".opus", ".aac", ".mp4", ".mov", ".webm"}
_MOST_NAMED = 20  # bad files in one message
_Found = Iterable[tuple[Path, Conversation]]


def choose_readers(path: Path, files: Sequence[Path], reading: Reading) -> dict[Path, Reader]:
    """A reader for each file that is to be read. The other files are counted."""
    if is_snapshot(path) and path.suffix == CONVERSATIONS:
        return {path: read_snapshot}
    if is_snapshot(path):
        return {path: FORMATS["table"].read}
    if reading.format is None:
        return _choose(path, files, reading, FORMATS)
    if not (isinstance(name := reading.format, str) and name in NAMED_FORMATS):
        return dict.fromkeys(files, partial(read_with, own_reader(reading.format)))
    named = NAMED_FORMATS[name]
    return _choose(path, files, reading, {name: named}) if path.is_dir() else {path: named.read}


def own_reader(format: str | Reader) -> Reader:
    """The function that a user gave as a format."""
    if isinstance(format, str) and "." not in format:
        raise SociolectError(
            f'format is "{format}". Give one of {", ".join(NAMED_FORMATS)}, or a function of your '
            "own, as my_file.read."
        )
    reader: Reader = import_named(format, "format") if isinstance(format, str) else format
    if not callable(reader):
        raise SociolectError(f'format: "{format}" is not a function.')
    return reader


def _choose(
    path: Path, files: Sequence[Path], reading: Reading, formats: Mapping[str, Format]
) -> dict[Path, Reader]:
    """Choose among a folder's files, but not the tables that sociolect wrote from the others.

    A table of words that is about other conversations is a corpus like any other.
    """
    kinds = {file: written_table_kind(file) for file in files} if len(files) > 1 else {}
    sources = [file for file in files if not kinds.get(file)]
    if not sources:
        return _recognised(path, files, reading, formats)
    source_names: set[str] = set()
    if any(kind in WORD_TABLES for kind in kinds.values()):
        source_names = _conversation_names(path, sources, reading, formats)
        source_names.update(stem(file).casefold() for file in sources)
    kept = []
    for file in files:
        kind = kinds.get(file)
        if kind in WORD_TABLES:
            if source_names.isdisjoint(_conversation_names(path, [file], Reading(), FORMATS)):
                kept.append(file)
                continue
            log.warning(
                f"Left {file}, which sociolect wrote from this folder's talk. To read that table "
                "instead, name it."
            )
        if kind:
            reading.skipped["table that sociolect wrote"] += 1
        else:
            kept.append(file)
    return _recognised(path, kept, reading, formats)


def _conversation_names(
    path: Path, files: Sequence[Path], reading: Reading, formats: Mapping[str, Format]
) -> set[str]:
    """Name the conversations that can be read from some files, without their subfolders."""
    names = set()
    trial = reading.afresh()
    with suppress(SociolectError), nothing_up_to(logging.WARNING):
        for conversation in read_files(path, _recognised(path, files, trial, formats), trial):
            names.add(conversation.id.rpartition("/")[2].casefold())
    return names


def _recognised(
    path: Path, files: Sequence[Path], reading: Reading, formats: Mapping[str, Format]
) -> dict[Path, Reader]:
    """Readers for the files of the first rank that holds a corpus."""
    beside = {other for file in files for f in formats.values() for other in f.companions(file)}
    candidates = [f for f in files if f not in beside and (f == path or not _ABOUT.match(f.name))]
    readers: dict[Path, Reader] = {}
    unfit: dict[Path, MissingColumnError] = {}
    for rank in RANKS:
        for file in candidates:
            found = _recognise(file, reading, formats, rank)
            if isinstance(found, MissingColumnError):
                unfit[file] = found
            elif found:
                readers[file] = found
        if readers:
            break
    else:
        if sound := next((file for file in files if suffix(file) in _SOUND), None):
            raise SociolectError(
                f"{sound} is a recording, and sociolect reads transcripts. Transcribe it in ELAN "
                "or CLAN or, for a draft with speakers, run: whisperx FILE --diarize "
                "--output_format json"
            )
        known = ", ".join(dict.fromkeys(end for one in formats.values() for end in one.endings))
        raise (
            combined(list(unfit.values()))
            if unfit
            else SociolectError(
                f"{where(path)}: no transcript here. They end in {known}; for another ending, give "
                f"a file and its --format.{download_hint(path)}"
            )
        )
    if rank == TRANSCRIPTS:
        readers = _one_of_each(readers, formats)
    unfit = {file: error for file, error in unfit.items() if file not in readers}
    for error in list(unfit.values())[:_MOST_NAMED]:
        log.warning("Not a corpus, so skipped: %s", str(error).splitlines()[0])
    left = [file for file in files if not (file in readers or file in unfit or file in beside)]
    reading.skipped["table without the columns of a corpus"] += len(unfit)
    reading.skipped["file in another format"] += len(left)
    _warn_of_other_transcripts(left, readers)
    return readers


def _recognise(
    file: Path, reading: Reading, formats: Mapping[str, Format], rank: int
) -> Reader | MissingColumnError | None:
    """A file's reader at one rank, or else why a table isn't a corpus."""
    problem, ending = None, suffix(file)
    for candidate in (one for one in formats.values() if one.endings.get(ending) == rank):
        try:
            if candidate.recognises(file, reading):
                return candidate.read
        except MissingColumnError as error:
            problem = error
        except SociolectError:  # reading it fails too, and is reported with the other bad files
            return candidate.read
    return problem


def _one_of_each(
    readers: Mapping[Path, Reader], formats: Mapping[str, Format]
) -> dict[Path, Reader]:
    """Keep one transcript of each recording, as of `a.eaf` and `a.srt`: the first in `FORMATS`."""
    order = [one.read for one in formats.values()]
    best: dict[tuple[Path, str], Path] = {}
    for file in sorted(readers, key=lambda f: (order.index(readers[f]), suffix(f) == ".srt")):
        best.setdefault((file.parent, stem(file)), file)
    return {file: readers[file] for file in sorted(best.values())}


def _warn_of_other_transcripts(left: Sequence[Path], read: Mapping[Path, Reader]) -> None:
    """Say so if transcripts of other recordings were passed over for another format's sake."""
    stems = set(map(stem, read))
    names: dict[str, str] = {}
    for name, one in reversed(FORMATS.items()):
        names |= {end: name for end, rank in one.endings.items() if rank == TRANSCRIPTS}
    others = Counter(suffix(f) for f in left if suffix(f) in names and stem(f) not in stems)
    for ending in others.keys() - {".json"}:
        log.warning(
            f"Read {listed((file.name for file in read), 2)}, and left {others[ending]:,} {ending} "
            f"files. To read those instead, give --format {names[ending]}."
        )


def combined(errors: Sequence[SociolectError]) -> SociolectError:
    """One error for all of a folder's bad files."""
    if len(errors) == 1:
        return errors[0]
    named = listed(map(str, errors), _MOST_NAMED, "\n")
    return SociolectError(f"{len(errors):,} files can't be read.\n{named}")


def read_files(
    path: Path, readers: Mapping[Path, Reader], reading: Reading
) -> Iterator[Conversation]:
    """Yield the conversations with a word. The error for bad files comes last, and names all."""
    found = _each(path, readers, reading)
    found = joined(found, reading) if reading.join_files else found
    groups = {file: _group(path, file) for file in readers}
    functions = {own.func if isinstance(own, partial) else own for own in readers.values()}
    if len(set(groups.values())) > 1 and FORMATS["personaldialog"].read not in functions:
        found = _told_apart(list(found), groups, readers, reading)
    sources: dict[str, Path] = {}
    empty, stems = True, {file: stem(file) for file in readers}
    for file, talk in found:
        name = stems[file] if talk.posted else talk.id  # millions are named after their file
        if (other := sources.setdefault(name.casefold(), file)) is not file:
            raise _both(other, file, name)
        if talk.utterances:
            empty = False
            yield talk
        else:
            reading.skipped["conversation without a word"] += 1
    for tier in (*(reading.tiers or ()), *(reading.language_tiers or ())):
        if reading.skipped[absent_tier(tier)] >= len(readers):
            raise SociolectError(
                f'{path}: no tier is named "{tier}". Without it, corpus lists them.'
            )
    if empty:
        why = f" Skipped: {tally(+reading.skipped)}." if +reading.skipped else ""
        raise SociolectError(f"{where(path)}: no utterance with a word.{why}")


def _each(path: Path, readers: Mapping[Path, Reader], reading: Reading) -> _Found:
    """Yield each file's conversations, with their part and their guessed notes."""
    errors: list[SociolectError] = []
    parts = {file: part_of_folder(_subfolder(path, file)) for file in readers}
    for file, conversation in _read_each(readers, reading, errors):
        if parts[file] and not conversation.part:
            conversation = replace(conversation, part=parts[file])
        if reading.guessed_notes:
            conversation = replace(conversation, guessed_notes=tuple(reading.guessed_notes))
            reading.guessed_notes.clear()
        if not errors:
            yield file, conversation
    if errors:
        raise combined(list({str(error): error for error in errors}.values()))


def _read_each(
    readers: Mapping[Path, Reader], reading: Reading, errors: list[SociolectError]
) -> _Found:
    """Read the files, and collect their errors. Tables share their columns' roles, so come last."""
    tables = []
    for file, reader in readers.items():
        try:
            if reader is read_utterances:
                tables.append(draft_table(file, reading))
                continue
            result = reader(file, reading)
            for conversation in [result] if isinstance(result, Conversation) else result:
                yield file, conversation
        except SociolectError as error:
            errors.append(error)
    try:
        yield from table_conversations(tables, reading)
    except SociolectError as error:
        errors.append(error)


def _subfolder(path: Path, file: Path) -> Path:
    return Path() if file == path else file.parent.relative_to(path)


def _group(path: Path, file: Path) -> tuple[str, ...]:
    """The subfolder and the part of a file, within which no two conversations share an id."""
    return tuple(
        dict.fromkeys([*_subfolder(path, file).parts, *filter(None, [part_of_file(file)])])
    )


def _told_apart(
    conversations: list[tuple[Path, Conversation]],
    groups: Mapping[Path, tuple[str, ...]],
    readers: Mapping[Path, Reader],
    reading: Reading,
) -> _Found:
    """If ids start again in another group, put its group before every name, as in `train/7`."""
    first_by_name: dict[str, tuple[Path, Conversation]] = {}
    restarts = False
    for file, conversation in conversations:
        first_file, first = first_by_name.setdefault(
            conversation.id.casefold(), (file, conversation)
        )
        if groups[first_file] == groups[file]:
            continue
        restarts = True
        if readers[file] is not read_utterances and _letters(first) == _letters(conversation):
            raise _both(first_file, file, conversation.id)  # a backup, or a tagged copy
    if not restarts:
        return conversations
    choice = "name given its subfolder or part, as ids start again in each"
    reading.choices[choice] += len(conversations)
    return (
        (file, replace(conversation, id="/".join([*groups[file], conversation.id])))
        for file, conversation in conversations
    )


def _letters(conversation: Conversation) -> list[tuple[str, str]]:
    """List each utterance's speaker and letters, which tagging a file doesn't change."""
    return [(utterance.speaker, letters(utterance.words)) for utterance in conversation.utterances]


def _both(first: Path, second: Path, name: str) -> SociolectError:
    return SociolectError(
        f'{first} and {second} both hold "{name}". Rename one if they are different '
        "conversations. Otherwise name a file or a folder that holds only one of them."
    )
