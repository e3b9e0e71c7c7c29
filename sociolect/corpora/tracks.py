"""Join files that hold one speaker each into conversations, by time."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from sociolect.corpora.attributes import speaker_id
from sociolect.corpora.conversation import GAP, UNKNOWN, Conversation, Speaker, Utterance
from sociolect.corpora.files import Reading, stem
from sociolect.errors import SociolectError

_LAST_PART = re.compile(r"(.+)[_-](.+)")
Track = tuple[Path, Conversation]


def joined(tracks: Iterable[Track], reading: Reading) -> Iterator[Track]:
    """One conversation for each folder, or each start of a name, as `reading.join_files` says."""
    if reading.join_files not in ("folder", "name"):
        raise SociolectError(f'join_files is "{reading.join_files}". Give folder or name.')
    groups: dict[tuple[Path, str], dict[str, Track]] = defaultdict(dict)
    for file, talk in tracks:
        name, own = file.absolute().parent.name, stem(file)
        if reading.join_files == "name":
            if not (parts := _LAST_PART.fullmatch(own)):
                raise SociolectError(f"{file}: to be joined by name, it needs one as talk1_ana.")
            name, own = parts.groups()
        if len({said.speaker for said in talk.utterances}) > 1:
            raise SociolectError(f"{file} has several speakers, so it can't be joined to others.")
        if any(said.start is None for said in talk.utterances):
            raise SociolectError(f"{file} has talk without times, so it can't be joined to others.")
        if groups[file.parent, name].setdefault(speaker_id(own), (file, talk))[1] is not talk:
            raise SociolectError(f"{file} holds several conversations, or repeats another's name.")
    for (_, name), group in groups.items():
        reading.choices["file joined to others by time"] += len(group) * (len(group) > 1)
        talks = {label: talk for label, (_, talk) in group.items()}
        yield next(iter(group.values()))[0], _together(name, talks)


def _together(name: str, talks: dict[str, Conversation]) -> Conversation:
    """A speaker who has no id of her own is named after her file."""
    tracks = {label: talk for label, talk in talks.items() if talk.utterances}
    codes = Counter(talk.utterances[0].speaker for talk in tracks.values())
    speakers: dict[str, Speaker] = {}
    said: list[Utterance] = []
    for label, talk in tracks.items():
        own = talk.utterances[0].speaker
        code = label if own == UNKNOWN or codes[own] > 1 else own
        speakers[code] = replace(talk.speakers[own], id=code)
        said += (_said_by(code, one) for one in talk.utterances)
    every: Sequence[Conversation] = list(talks.values())
    in_time = enumerate(sorted(said, key=lambda one: one.start or 0), start=1)
    return Conversation(
        name,
        tuple(replace(one, number=number) for number, one in in_time),
        speakers,
        every[0].part,
        unmarked=all(talk.unmarked for talk in every),
        guessed_notes=tuple(note for talk in every for note in talk.guessed_notes),
    )


def _said_by(code: str, said: Utterance) -> Utterance:
    gap = {GAP: code} if said.gap else {}
    return replace(said, speaker=code, reply_to=None, annotations={**said.annotations, **gap})
