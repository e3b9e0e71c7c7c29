"""Merge tracks, which are files with one speaker each, into conversations by their times."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from sociolect.corpora.attributes import speaker_id
from sociolect.corpora.conversation import GAP, UNKNOWN, Conversation, Speaker, Utterance
from sociolect.corpora.files import Reading, stem
from sociolect.errors import SociolectError

FileConversation = tuple[Path, Conversation]  # a conversation, and the file that it was read from

_CONVERSATION_AND_SPEAKER = re.compile(r"(.+)[_-](.+)")  # as in talk1_ana


def join_tracks(tracks: Iterable[FileConversation], reading: Reading) -> Iterator[FileConversation]:
    """Merge single-speaker transcript files into conversations, ordering utterances by time.

    `reading.join_files` says whether files are grouped by folder or by the start of their names.
    Each conversation is yielded with the first of its files.
    """
    if reading.join_files not in ("folder", "name"):
        raise SociolectError(f'join_files is "{reading.join_files}". Give folder or name.')
    # Both are keyed by a folder and a conversation's name.
    groups: dict[tuple[Path, str], dict[str, Conversation]] = defaultdict(dict)
    first_files: dict[tuple[Path, str], Path] = {}
    for file, track in tracks:
        name, speaker = _conversation_and_speaker(file, reading.join_files)
        _check_track(file, track)
        group = groups[file.parent, name]
        if group.setdefault(speaker_id(speaker), track) is not track:
            raise SociolectError(f"{file} holds several conversations, or repeats another's name.")
        first_files.setdefault((file.parent, name), file)
    for (folder, name), group in groups.items():
        if len(group) > 1:
            reading.choices["file joined to others by time"] += len(group)
        yield first_files[folder, name], _merge_tracks(name, group)


def _conversation_and_speaker(file: Path, join_by: str) -> tuple[str, str]:
    """Return the conversation name and speaker name that a single-speaker file's path gives.

    If `join_by` is "folder", they are the folder's name and the file's. Otherwise the file's name
    holds both, as `talk1_ana` does.
    """
    if join_by == "folder":
        return file.absolute().parent.name, stem(file)
    match = _CONVERSATION_AND_SPEAKER.fullmatch(stem(file))
    if not match:
        raise SociolectError(
            f"{file}: to be joined by name, a file needs a name such as talk1_ana. Rename it."
        )
    return match[1], match[2]


def _check_track(file: Path, track: Conversation) -> None:
    """Raise unless a file has only one speaker, and a start time for every utterance."""
    if len({utterance.speaker for utterance in track.utterances}) > 1:
        raise SociolectError(f"{file} has several speakers, so it can't be joined to others.")
    if any(utterance.start is None for utterance in track.utterances):
        raise SociolectError(
            f"{file} has utterances without times, so it can't be joined to others."
        )


def _merge_tracks(name: str, tracks: Mapping[str, Conversation]) -> Conversation:
    """Merge single-speaker transcripts into one conversation, with utterances in time order.

    `tracks` are keyed by the speaker in each file's name. That becomes the speaker's id if the file
    gives none, or gives the same as another file.
    """
    track_speakers = {
        file_speaker: track.utterances[0].speaker
        for file_speaker, track in tracks.items()
        if track.utterances
    }
    track_counts = Counter(track_speakers.values())
    speakers: dict[str, Speaker] = {}
    utterances: list[Utterance] = []
    for file_speaker, old_code in track_speakers.items():
        track = tracks[file_speaker]
        is_distinctive = old_code != UNKNOWN and track_counts[old_code] == 1
        code = old_code if is_distinctive else file_speaker
        speakers[code] = replace(track.speakers[old_code], id=code)
        utterances += (_with_speaker(utterance, code) for utterance in track.utterances)

    utterances.sort(key=lambda utterance: utterance.start or 0)
    numbered = [
        replace(utterance, number=number) for number, utterance in enumerate(utterances, start=1)
    ]
    all_tracks = list(tracks.values())
    return Conversation(
        id=name,
        utterances=tuple(numbered),
        speakers=speakers,
        part=all_tracks[0].part,
        unmarked=all(track.unmarked for track in all_tracks),
        guessed_notes=tuple(note for track in all_tracks for note in track.guessed_notes),
    )


def _with_speaker(utterance: Utterance, code: str) -> Utterance:
    """Return the utterance reassigned to the speaker id `code`, with its `reply_to` cleared.

    Any untranscribed turn just before it is reassigned too.
    """
    annotations = dict(utterance.annotations)
    if utterance.gap:
        annotations[GAP] = code
    return replace(utterance, speaker=code, reply_to=None, annotations=annotations)
