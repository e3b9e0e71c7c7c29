"""Read PersonalDialog: one JSON record a dialogue, with a profile for each speaker."""

import logging
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any
from unicodedata import normalize

from sociolect.corpora.attributes import clean_attributes
from sociolect.corpora.conversation import Conversation, Speaker, utterance_at
from sociolect.corpora.files import Lines, Reading, part_of_file, stem
from sociolect.corpora.json_files import read_records

log = logging.getLogger(__name__)

_ELSEWHERE = "其他"  # "other", as a place


class _MalformedError(Exception):
    """Says what is wrong with a record."""


def is_personaldialog(path: Path, reading: Reading) -> bool:
    """Whether a JSON Lines file starts with a dialogue, and not with a row of a table."""
    first = islice(read_records(path, reading.encoding), 1)
    return any(isinstance(record.get("dialog"), list) for _, record in first)


def read_personaldialog(
    path: Path, reading: Reading, wanted: Lines | None = None
) -> Iterator[Conversation]:
    """Stream a file's dialogues, named by file and line. A malformed record is counted."""
    name, part, skipped = stem(path), part_of_file(path), reading.skipped
    for line, record in read_records(path, reading.encoding, wanted):
        try:
            profiles, turns = _parse(record)
        except _MalformedError as error:
            if not skipped[reason := f"record {error}"]:
                log.warning("%s, line %d: skipping a %s, and any like it.", path, line, reason)
            skipped[reason] += 1
            continue
        utterances = tuple(
            [
                utterance_at(path, line, number, str(uid), words)
                for number, (uid, text) in enumerate(turns, start=1)
                if (words := text.split())
            ]
        )
        if silent := len(turns) - len(utterances):
            skipped["utterance without a word"] += silent
        speakers = {str(uid): Speaker(str(uid), profile) for uid, profile in enumerate(profiles)}
        yield Conversation(f"{name}:{line}", utterances, speakers, part, posted=True)


def _parse(record: dict[str, Any]) -> tuple[list[dict[str, str]], list[tuple[int, str]]]:
    """The speakers' attributes, and each turn's speaker and text."""
    for key in ("dialog", "uid", "profile"):
        if not isinstance(record.get(key), list):
            raise _MalformedError(f'without the list "{key}"')
    profiles = list(map(_attributes, record["profile"]))
    if len(record["uid"]) != len(record["dialog"]):
        raise _MalformedError('whose "uid" and "dialog" differ in length')
    uids = [_place(str(uid), len(profiles)) for uid in record["uid"]]
    if -1 in uids:
        raise _MalformedError('whose "uid" names no profile')
    turns = list(zip(uids, map(_text, record["dialog"]), strict=True))
    if "golden_response" in record:
        responder = _attributes(record.get("responder_profile") or record.get("response_profile"))
        # The responder has no uid. Of equal profiles, it is not the one that has just spoken.
        alike = [uid for uid, profile in enumerate(profiles) if profile == responder]
        uid = min(alike, key=lambda uid: uids[-1:] == [uid], default=len(profiles))
        profiles += [] if alike else [responder]
        turns.append((uid, _text(record["golden_response"])))
    return profiles, turns


@lru_cache(2**10)
def _place(uid: str, profiles: int) -> int:
    """The profile that a uid names, or -1."""
    return {str(place): place for place in range(profiles)}.get(uid.removesuffix(".0"), -1)


def _attributes(profile: Any) -> dict[str, str]:
    if not profile and isinstance(profile, dict | None):
        return {}
    if not isinstance(profile, dict):
        raise _MalformedError("with a profile that isn't an object")
    given = {name: own if type(own) is str else _text(own, ";") for name, own in profile.items()}
    province = given.get("loc", "").partition(" ")[0]
    given = {"province": "" if province == _ELSEWHERE else province} | given
    return dict(filter(None, map(_cleaned, given.items())))


@lru_cache(2**14)
def _cleaned(attribute: tuple[str, str]) -> tuple[str, str] | None:
    """A name and its value, as `clean_attributes` gives them. Most recur millions of times."""
    return next(iter(clean_attributes(dict([attribute])).items()), None)


def _text(value: Any, separator: str = " ") -> str:
    if type(value) is list and len(value) == 1:  # as nearly every turn is
        value, separator = value[0], " "
    if isinstance(value, str):
        return normalize("NFC", value)
    if isinstance(value, list):
        return separator.join([_text(item) for item in value])
    if isinstance(value, dict):
        raise _MalformedError("with an object in place of text")
    return "" if value is None else str(value)
