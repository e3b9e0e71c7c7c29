"""Read PersonalDialog: one JSON record a dialogue, with a profile for each speaker."""

import logging
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any
from unicodedata import normalize

from sociolect.corpora.attributes import clean_attributes
from sociolect.corpora.conversation import Conversation, Speaker, build_utterance
from sociolect.corpora.files import LineFilter, Reading, part_of_file, stem
from sociolect.corpora.json_files import read_records

log = logging.getLogger(__name__)

_OTHER_PLACE = "其他"  # "other", which is no province


class _MalformedRecordError(Exception):
    """A PersonalDialog JSON record has the wrong structure.

    The message completes a phrase that starts with "record", as in `without the list "uid"`.
    """


def is_personaldialog(path: Path, reading: Reading) -> bool:
    """Return whether a JSON Lines file starts with a dialogue, and not with a row of a table."""
    _, record = next(read_records(path, reading.encoding), (0, {}))
    return isinstance(record.get("dialog"), list)


def read_personaldialog(
    path: Path, reading: Reading, line_filter: LineFilter | None = None
) -> Iterator[Conversation]:
    """Yield a PersonalDialog file's dialogues, each named by its file and line.

    Args:
        path: The file, which is streamed.
        reading: It counts the malformed records, which are skipped.
        line_filter: Says by its number whether to read a line. By default, all are read.
    """
    reading.is_written = True
    file_name = stem(path)
    part = part_of_file(path)
    for line, record in read_records(path, reading.encoding, line_filter):
        try:
            profiles, turns = _parse_record(record)
        except _MalformedRecordError as error:
            reason = f"record {error}"
            if not reading.skipped[reason]:
                log.warning("%s, line %d: skipping a %s, and any like it.", path, line, reason)
            reading.skipped[reason] += 1
            continue
        utterances = []
        for number, (uid, text) in enumerate(turns, start=1):
            words = text.split()
            if words:
                utterances.append(build_utterance(path, line, number, str(uid), words))
            else:
                reading.skipped["utterance without a word"] += 1
        speakers = {str(uid): Speaker(str(uid), profile) for uid, profile in enumerate(profiles)}
        yield Conversation(f"{file_name}:{line}", tuple(utterances), speakers, part, posted=True)


def _parse_record(record: Mapping[str, Any]) -> tuple[list[dict[str, str]], list[tuple[int, str]]]:
    """Return a dialogue's profiles, and each turn's uid (the index of its profile) and text."""
    for key in ("dialog", "uid", "profile"):
        if not isinstance(record.get(key), list):
            raise _MalformedRecordError(f'without the list "{key}"')
    profiles = [_parse_profile(profile) for profile in record["profile"]]
    if len(record["uid"]) != len(record["dialog"]):
        raise _MalformedRecordError('whose "uid" and "dialog" differ in length')
    uids = [_parse_uid(str(uid), len(profiles)) for uid in record["uid"]]
    turns = list(zip(uids, map(_value_as_text, record["dialog"]), strict=True))

    if "golden_response" in record:  # the last turn of a test record, which has no uid
        profile = _parse_profile(record.get("responder_profile") or record.get("response_profile"))
        if profile not in profiles:
            profiles.append(profile)
        matching_uids = [uid for uid, other in enumerate(profiles) if other == profile]
        responder_uid = matching_uids[0]
        # Of two speakers with equal profiles, the responder is not the one who has just spoken.
        if len(matching_uids) > 1 and uids and uids[-1] == responder_uid:
            responder_uid = matching_uids[1]
        turns.append((responder_uid, _value_as_text(record["golden_response"])))
    return profiles, turns


@lru_cache(2**10)
def _parse_uid(uid: str, profile_count: int) -> int:
    """Return the index of the profile that a uid, such as "1" or "1.0", stands for."""
    for index in range(profile_count):
        if uid.removesuffix(".0") == str(index):
            return index
    raise _MalformedRecordError('whose "uid" names no profile')


def _parse_profile(profile: object) -> dict[str, str]:
    """Return the attributes in a PersonalDialog speaker profile, with `province` added.

    The province is the first word of the profile's location.
    """
    if profile is None:
        return {}
    if not isinstance(profile, dict):
        raise _MalformedRecordError("with a profile that isn't an object")
    values = {
        name: value if type(value) is str else _value_as_text(value, separator=";")
        for name, value in profile.items()
    }
    province = values.get("loc", "").partition(" ")[0]
    values = {"province": "" if province == _OTHER_PLACE else province} | values
    return dict(filter(None, map(_clean_attribute, values.items())))


@lru_cache(2**14)  # most names and values recur millions of times
def _clean_attribute(name_and_value: tuple[str, str]) -> tuple[str, str] | None:
    """Return a profile attribute's normalised name and value, or None if the value is missing."""
    name, value = name_and_value
    return next(iter(clean_attributes({name: value}).items()), None)


def _value_as_text(value: object, separator: str = " ") -> str:
    """Convert a JSON value to text, with `separator` between the items of a list."""
    if type(value) is list and len(value) == 1:  # nearly every turn is, so this saves a call
        value = value[0]
        separator = " "
    if isinstance(value, str):
        return normalize("NFC", value)
    if isinstance(value, list):
        return separator.join([_value_as_text(item) for item in value])
    if isinstance(value, dict):
        raise _MalformedRecordError("with an object in place of text")
    return "" if value is None else str(value)
