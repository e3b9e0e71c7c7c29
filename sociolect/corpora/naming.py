"""Read a corpus's files in turn, and give each conversation a name that no other has."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from sociolect.corpora.choosing import combined
from sociolect.corpora.conversation import Conversation
from sociolect.corpora.files import Reader, Reading, stem
from sociolect.corpora.parts import part_of_file, part_of_folder
from sociolect.corpora.readers import FORMATS
from sociolect.corpora.readers.tiers import absent_tier
from sociolect.errors import SociolectError, tally, where

_Found = Iterable[tuple[Path, Conversation]]


def read_files(
    path: Path, readers: Mapping[Path, Reader], reading: Reading
) -> Iterator[Conversation]:
    """Yield the conversations with a word. The error for bad files comes last, and names all."""
    found = _each(path, readers, reading)
    groups = {file: _group(path, file) for file in readers}
    if len(set(groups.values())) > 1 and FORMATS["personaldialog"].read not in readers.values():
        found = _told_apart(list(found), groups, readers, reading)
    sources: dict[str, Path] = {}
    empty = True
    for file, talk in found:
        name = stem(file) if talk.posted else talk.id  # millions are named after their file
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
    errors: list[SociolectError] = []
    for file, reader in readers.items():
        part = part_of_folder(_subfolder(path, file))
        try:
            found = reader(file, reading)
            for talk in [found] if isinstance(found, Conversation) else found:
                if not errors:
                    yield file, replace(talk, part=part) if part and not talk.part else talk
        except SociolectError as error:
            errors.append(error)
    if errors:
        raise combined(list({str(error): error for error in errors}.values()))


def _subfolder(path: Path, file: Path) -> Path:
    return Path() if file == path else file.parent.relative_to(path)


def _group(path: Path, file: Path) -> tuple[str, ...]:
    """The subfolder and the part of a file, within which no two conversations share an id."""
    return tuple(
        dict.fromkeys([*_subfolder(path, file).parts, *filter(None, [part_of_file(file)])])
    )


def _told_apart(
    found: list[tuple[Path, Conversation]],
    groups: Mapping[Path, tuple[str, ...]],
    readers: Mapping[Path, Reader],
    reading: Reading,
) -> _Found:
    """If ids start again in another group, put its group before every name, as in `train/7`."""
    first: dict[str, tuple[Path, Conversation]] = {}
    restarts = False
    for file, talk in found:
        other_file, other = first.setdefault(talk.id.casefold(), (file, talk))
        if groups[other_file] != groups[file]:
            restarts = True
            if other.utterances == talk.utterances and readers[file] is not FORMATS["table"].read:
                raise _both(other_file, file, talk.id)  # a copy, as in a folder of backups
    if not restarts:
        return found
    reading.choices["name given its subfolder or part, as ids start again in each"] += len(found)
    return ((file, replace(talk, id="/".join([*groups[file], talk.id]))) for file, talk in found)


def _both(first: Path, second: Path, name: str) -> SociolectError:
    return SociolectError(f'{first} and {second} both hold "{name}". Rename one, or remove it.')
