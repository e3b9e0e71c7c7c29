"""Choose which files of a folder are the corpus, and a reader for each."""

import logging
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from sociolect.corpora.downloads import download_hint
from sociolect.corpora.files import Reader, Reading, stem, suffix
from sociolect.corpora.readers import FORMATS, NAMED_FORMATS, RANKS, TRANSCRIPTS, Format
from sociolect.corpora.readers.own import read_snapshot, read_with
from sociolect.corpora.snapshots import CONVERSATIONS, is_snapshot
from sociolect.corpora.tables import MissingColumnError
from sociolect.errors import SociolectError, listed, where
from sociolect.user_code import import_named

log = logging.getLogger(__name__)

_ABOUT = re.compile(r"(readme|licen[cs]e|copying)\b", re.IGNORECASE)
_MOST_NAMED = 20  # bad files in one message


def choose_readers(path: Path, files: Sequence[Path], reading: Reading) -> dict[Path, Reader]:
    """A reader for each file that is to be read. The other files are counted."""
    if is_snapshot(path) and path.suffix == CONVERSATIONS:
        return {path: read_snapshot}
    if is_snapshot(path):
        return {path: FORMATS["table"].read}
    if reading.format is None:
        return _recognised(path, files, reading, FORMATS)
    if not (isinstance(name := reading.format, str) and name in NAMED_FORMATS):
        return dict.fromkeys(files, partial(read_with, own_reader(reading.format)))
    named = NAMED_FORMATS[name]
    return _recognised(path, files, reading, {name: named}) if path.is_dir() else {path: named.read}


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
    """Of one recording's transcripts, as `a.eaf` and `a.srt`, the one whose format comes first."""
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
