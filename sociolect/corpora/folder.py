"""Read a folder: choose a reader for each file, and give each conversation a unique name."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

from sociolect.corpora.conversation import Conversation
from sociolect.corpora.downloads import download_hint
from sociolect.corpora.earlier_outputs import output_table_kind
from sociolect.corpora.files import Reader, Reading, part_of_file, part_of_folder, stem, suffix
from sociolect.corpora.readers import FORMAT_PRIORITIES, FORMATS, NAMED_FORMATS, TRANSCRIPTS, Format
from sociolect.corpora.readers.table_corpus import (
    conversations_from_tables,
    parse_corpus_table,
    read_corpus_table,
)
from sociolect.corpora.readers.tiers import missing_tier_reason
from sociolect.corpora.readers.user_conversations import read_snapshot, read_with_user_reader
from sociolect.corpora.sheets import CORPUS_SHEET_KINDS
from sociolect.corpora.snapshots import CORPUS_SNAPSHOT_SUFFIX, is_snapshot
from sociolect.corpora.tables import MissingColumnError
from sociolect.corpora.tracks import FileConversation, join_tracks
from sociolect.corpora.words import letters
from sociolect.errors import SociolectError, format_list, format_location, format_tally
from sociolect.messages import suppress_logs_up_to
from sociolect.user_code import import_named

log = logging.getLogger(__name__)

_README_OR_LICENCE = re.compile(r"(readme|licen[cs]e|copying)\b", re.IGNORECASE)
_MEDIA_SUFFIXES = {
    ".wav",
    ".mp3",
    ".m4a",
    ".flac",
    ".ogg",
    ".opus",
    ".aac",
    ".mp4",
    ".mov",
    ".webm",
}
_MAX_FILES_LISTED = 20  # bad files in one message


def choose_readers(path: Path, files: Sequence[Path], reading: Reading) -> dict[Path, Reader]:
    """Return a reader for each file that is part of the corpus, and count the others as skipped.

    Args:
        path: The file or folder that the user named.
        files: The files in it.
        reading: Its `format`, if set, overrides the detection of formats.
    """
    if is_snapshot(path):
        if path.suffix == CORPUS_SNAPSHOT_SUFFIX:
            return {path: read_snapshot}
        return {path: FORMATS["table"].read}
    if reading.format is None:
        return _choose_without_outputs(path, files, reading, FORMATS)
    if isinstance(reading.format, str) and reading.format in NAMED_FORMATS:
        file_format = NAMED_FORMATS[reading.format]
        if path.is_dir():
            return _choose_without_outputs(path, files, reading, {reading.format: file_format})
        return {path: file_format.read}
    return dict.fromkeys(files, partial(read_with_user_reader, load_custom_reader(reading.format)))


def load_custom_reader(format: str | Reader) -> Reader:
    """Return the user's own reader, which she gave as a function or as its import path."""
    if isinstance(format, str) and "." not in format:
        raise SociolectError(
            f'format is "{format}". Give one of {", ".join(NAMED_FORMATS)}, or a function of your '
            "own, as my_file.read."
        )
    reader: Reader = import_named(format, "format") if isinstance(format, str) else format
    if not callable(reader):
        raise SociolectError(f'format: "{format}" is not a function.')
    return reader


def _choose_without_outputs(
    path: Path, files: Sequence[Path], reading: Reading, formats: Mapping[str, Format]
) -> dict[Path, Reader]:
    """Map each file of a corpus folder to its reader, skipping sociolect's own output tables.

    An exported table of words is still read if its conversations aren't in the other files.
    """
    output_kinds = {file: output_table_kind(file) for file in files} if len(files) > 1 else {}
    sources = [file for file in files if not output_kinds.get(file)]
    if not sources:
        return _detect_readers(path, files, reading, formats)
    source_names: set[str] = set()
    if any(kind in CORPUS_SHEET_KINDS for kind in output_kinds.values()):
        source_names = _conversation_names(path, sources, reading, formats)
        source_names.update(stem(file).casefold() for file in sources)

    inputs = []
    for file in files:
        kind = output_kinds.get(file)
        if kind in CORPUS_SHEET_KINDS:
            if source_names.isdisjoint(_conversation_names(path, [file], Reading(), FORMATS)):
                inputs.append(file)
                continue
            log.warning(
                f"Skipped {file}, which sociolect wrote from this folder's transcripts. To read "
                "that table instead, name it."
            )
        if kind:
            reading.skipped["table that sociolect wrote"] += 1
        else:
            inputs.append(file)
    return _detect_readers(path, inputs, reading, formats)


def _conversation_names(
    path: Path, files: Sequence[Path], reading: Reading, formats: Mapping[str, Format]
) -> set[str]:
    """Read the files silently, and return their conversations' names without any subfolder."""
    names = set()
    trial = reading.afresh()
    with suppress(SociolectError), suppress_logs_up_to(logging.WARNING):
        readers = _detect_readers(path, files, trial, formats)
        for conversation in read_files(path, readers, trial):
            names.add(conversation.id.rpartition("/")[2].casefold())
    return names


def _detect_readers(
    path: Path, files: Sequence[Path], reading: Reading, formats: Mapping[str, Format]
) -> dict[Path, Reader]:
    """Map each file in the highest-priority formats present to its reader, and skip the rest.

    Formats are tried in the order of `FORMAT_PRIORITIES`, so that a side table beside transcripts
    isn't read.
    """
    companions: set[Path] = set()  # files that another file's reader opens by itself
    for file in files:
        for file_format in formats.values():
            companions.update(file_format.companions(file))
    candidates = [
        file
        for file in files
        if file not in companions and (file == path or not _README_OR_LICENCE.match(file.name))
    ]

    readers: dict[Path, Reader] = {}
    column_errors: dict[Path, MissingColumnError] = {}
    for rank in FORMAT_PRIORITIES:
        for file in candidates:
            try:
                reader = _detect_reader(file, reading, formats, rank)
            except MissingColumnError as error:
                column_errors[file] = error
                continue
            if reader:
                readers[file] = reader
        if readers:
            break
    if not readers:
        raise _no_corpus_error(path, files, formats, list(column_errors.values()))
    if rank == TRANSCRIPTS:
        readers = _one_transcript_per_recording(readers, formats)

    column_errors = {file: error for file, error in column_errors.items() if file not in readers}
    for column_error in list(column_errors.values())[:_MAX_FILES_LISTED]:
        log.warning("Not a corpus, so skipped: %s", str(column_error).splitlines()[0])
    accounted_for = {*readers, *column_errors, *companions}
    unread_files = [file for file in files if file not in accounted_for]
    reading.skipped["table without the columns of a corpus"] += len(column_errors)
    reading.skipped["file in another format"] += len(unread_files)
    _warn_of_unread_transcripts(unread_files, readers)
    return readers


def _detect_reader(
    file: Path, reading: Reading, formats: Mapping[str, Format], rank: int
) -> Reader | None:
    """Return the reader of the first format that recognises a file, or None.

    Only the formats whose priority for the file's extension is `rank` are tried.

    Raises:
        MissingColumnError: If none does, and the file is a table that lacks a column.
    """
    column_error = None
    extension = suffix(file)
    for file_format in formats.values():
        if file_format.endings.get(extension) != rank:
            continue
        try:
            if file_format.recognises(file, reading):
                return file_format.read
        except MissingColumnError as error:
            column_error = error
        except SociolectError:  # reading it fails too, and is reported with the other bad files
            return file_format.read
    if column_error:
        raise column_error
    return None


def _no_corpus_error(
    path: Path,
    files: Sequence[Path],
    formats: Mapping[str, Format],
    column_errors: Sequence[MissingColumnError],
) -> SociolectError:
    """Return the error that best explains why none of the files can be read as a corpus."""
    for file in files:
        if suffix(file) in _MEDIA_SUFFIXES:
            return SociolectError(
                f"{file} is a recording, and sociolect reads transcripts. Transcribe it in ELAN "
                "or CLAN or, for a draft with speakers, run: whisperx FILE --diarize "
                "--output_format json"
            )
    if column_errors:
        return _combine_errors(column_errors)
    extensions = [ending for file_format in formats.values() for ending in file_format.endings]
    return SociolectError(
        f"{format_location(path)}: no transcript here. They end in "
        f"{', '.join(dict.fromkeys(extensions))}; for another ending, give a file and its "
        f"--format.{download_hint(path)}"
    )


def _one_transcript_per_recording(
    readers: Mapping[Path, Reader], formats: Mapping[str, Format]
) -> dict[Path, Reader]:
    """Keep one file among those that differ only in extension, such as `a.eaf` and `a.srt`.

    The file whose format comes first in `formats` is kept, with its reader.
    """
    preferred_readers = [file_format.read for file_format in formats.values()]

    def preference(file: Path) -> tuple[int, bool]:
        return preferred_readers.index(readers[file]), suffix(file) == ".srt"  # after .vtt

    best_files: dict[tuple[Path, str], Path] = {}
    for file in sorted(readers, key=preference):
        best_files.setdefault((file.parent, stem(file)), file)
    return {file: readers[file] for file in sorted(best_files.values())}


def _warn_of_unread_transcripts(
    unread_files: Sequence[Path], readers: Mapping[Path, Reader]
) -> None:
    """Warn if transcripts of other recordings were skipped because they are in another format."""
    format_names: dict[str, str] = {}  # by extension
    for name, file_format in FORMATS.items():
        for extension, rank in file_format.endings.items():
            if rank == TRANSCRIPTS and extension != ".json":
                format_names.setdefault(extension, name)
    recordings = set(map(stem, readers))
    unread_counts = Counter(suffix(file) for file in unread_files if stem(file) not in recordings)
    for extension, count in unread_counts.items():
        if extension in format_names:
            names_read = format_list((file.name for file in readers), 2)
            log.warning(
                f"Read {names_read}, and left {count:,} {extension} files. "
                f"To read those instead, give --format {format_names[extension]}."
            )


def _combine_errors(errors: Sequence[SociolectError]) -> SociolectError:
    """Return one error that lists all of a folder's bad files."""
    if len(errors) == 1:
        return errors[0]
    messages = format_list(map(str, errors), _MAX_FILES_LISTED, "\n")
    return SociolectError(f"{len(errors):,} files can't be read.\n{messages}")


def read_files(
    path: Path, readers: Mapping[Path, Reader], reading: Reading
) -> Iterator[Conversation]:
    """Read each file with its reader, and yield the conversations that have a word.

    Raises:
        SociolectError: At the end, if files can't be read; it names them all. Also if two files
            hold a conversation of the same name, or if the corpus is empty.
    """
    file_conversations = _read_and_complete(path, readers, reading)
    if reading.join_files:
        file_conversations = join_tracks(file_conversations, reading)
    scopes = {file: _id_scope(path, file) for file in readers}
    # PersonalDialog's ids are unique already, and it is too large to hold in memory.
    if len(set(scopes.values())) > 1 and not _has_personaldialog_reader(readers):
        file_conversations = _prefix_repeated_ids(
            list(file_conversations), scopes, readers, reading
        )

    file_by_name: dict[str, Path] = {}
    stems = {file: stem(file) for file in readers}
    is_empty = True
    for file, conversation in file_conversations:
        # Posted conversations may be millions, and are named after their file, so check only that.
        name = stems[file] if conversation.posted else conversation.id
        first_file = file_by_name.setdefault(name.casefold(), file)
        if first_file is not file:
            raise _duplicate_name_error(first_file, file, name)
        if conversation.utterances:
            is_empty = False
            yield conversation
        else:
            reading.skipped["conversation without a word"] += 1

    _check_tiers_exist(path, reading, file_count=len(readers))
    if is_empty:
        skipped = +reading.skipped
        reasons = f" Skipped: {format_tally(skipped)}." if skipped else ""
        raise SociolectError(f"{format_location(path)}: no utterance with a word.{reasons}")


def _has_personaldialog_reader(readers: Mapping[Path, Reader]) -> bool:
    for reader in readers.values():
        function = reader.func if isinstance(reader, partial) else reader
        if function is FORMATS["personaldialog"].read:
            return True
    return False


def _check_tiers_exist(path: Path, reading: Reading, file_count: int) -> None:
    """Raise if an ELAN or Praat tier that the user named was absent from every file."""
    for tier in chain(reading.tiers or (), reading.language_tiers or ()):
        if reading.skipped[missing_tier_reason(tier)] >= file_count:
            raise SociolectError(
                f'{path}: no tier is named "{tier}". To list the tiers, run "sociolect corpus" '
                "without naming any."
            )


def _read_and_complete(
    path: Path, readers: Mapping[Path, Reader], reading: Reading
) -> Iterable[FileConversation]:
    """Read each file, and yield a (file, conversation) pair for each of its conversations.

    A conversation without a train/validation/test split gets the one that its folder is named for.
    Each also records the bracketed text that was dropped as presumed transcriber's notes.

    After an error the remaining files are still read, so that one message can name all bad files.
    """
    errors: list[SociolectError] = []
    parts = {file: part_of_folder(_subfolder(path, file)) for file in readers}
    for file, conversation in _run_readers(readers, reading, errors):
        if parts[file] and not conversation.part:
            conversation = replace(conversation, part=parts[file])
        if reading.guessed_notes:
            conversation = replace(conversation, guessed_notes=tuple(reading.guessed_notes))
            reading.guessed_notes.clear()
        if not errors:
            yield file, conversation
    if errors:
        distinct_errors = {str(error): error for error in errors}
        raise _combine_errors(list(distinct_errors.values()))


def _run_readers(
    readers: Mapping[Path, Reader], reading: Reading, errors: list[SociolectError]
) -> Iterator[FileConversation]:
    """Run each file's reader, yield (file, conversation) pairs, and append errors to `errors`.

    Tables come last, because whether a column holds annotations or speaker attributes is decided
    for all tables together.
    """
    tables = []
    for file, reader in readers.items():
        try:
            if reader is read_corpus_table:
                tables.append(parse_corpus_table(file, reading))
                continue
            result = reader(file, reading)
            conversations = [result] if isinstance(result, Conversation) else result
            for conversation in conversations:
                yield file, conversation
        except SociolectError as error:
            errors.append(error)
    try:
        yield from conversations_from_tables(tables, reading)
    except SociolectError as error:
        errors.append(error)


def _subfolder(path: Path, file: Path) -> Path:
    """Return a file's folder relative to the corpus's path."""
    return Path() if file == path else file.parent.relative_to(path)


def _id_scope(path: Path, file: Path) -> tuple[str, ...]:
    """Return the scope in which a file's conversation ids must be unique, as a tuple of names.

    It holds the file's subfolders, then any train/validation/test split in the file's name.
    """
    names = list(_subfolder(path, file).parts)
    part = part_of_file(file)
    if part:
        names.append(part)
    return tuple(dict.fromkeys(names))


def _prefix_repeated_ids(
    file_conversations: Sequence[FileConversation],
    scopes: Mapping[Path, tuple[str, ...]],
    readers: Mapping[Path, Reader],
    reading: Reading,
) -> Iterable[FileConversation]:
    """Make conversation ids unique if any recurs in another subfolder or data split.

    Every id is then prefixed with its file's subfolders and split, from `scopes`, as in `train/7`.
    """
    first_by_id: dict[str, FileConversation] = {}
    has_repeated_id = False
    for file, conversation in file_conversations:
        first_file, first = first_by_id.setdefault(conversation.id.casefold(), (file, conversation))
        if scopes[first_file] == scopes[file]:
            continue
        has_repeated_id = True
        if readers[file] is not read_corpus_table and _content(first) == _content(conversation):
            # This is a backup, or a tagged copy.
            raise _duplicate_name_error(first_file, file, conversation.id)
    if not has_repeated_id:
        return file_conversations
    choice = "name given its subfolder or part, as ids start again in each"
    reading.choices[choice] += len(file_conversations)
    return (
        (file, replace(conversation, id="/".join([*scopes[file], conversation.id])))
        for file, conversation in file_conversations
    )


def _content(conversation: Conversation) -> list[tuple[str, str]]:
    """List each utterance's speaker and its letters and digits, to detect a copied transcript.

    Adding language tags to a file changes neither.
    """
    return [(utterance.speaker, letters(utterance.words)) for utterance in conversation.utterances]


def _duplicate_name_error(first: Path, second: Path, name: str) -> SociolectError:
    return SociolectError(
        f'{first} and {second} both hold "{name}". Rename one if they are different '
        "conversations. Otherwise name a file or a folder that holds only one of them."
    )
