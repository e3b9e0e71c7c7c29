"""Read CHAT transcripts, in Bangor's and TalkBank's editions."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from sociolect.corpora.attributes import clean_attributes, exact_age
from sociolect.corpora.conversation import (
    AFTER_PAUSE,
    AFTER_RETRACE,
    NO_ANNOTATIONS,
    POS,
    UNALIGNED,
    Conversation,
    Speaker,
    Utterance,
    utterance_at,
    with_gaps,
)
from sociolect.corpora.files import Reading, read_lines, stem
from sociolect.corpora.readers.chat_words import (
    PAUSED,
    RESTARTED,
    MainTier,
    UnpairedBracketError,
    marks_a_language,
    read_main_tier,
    retraced_words,
)
from sociolect.corpora.tag_tiers import CHAT_TIERS, TagConflictError, is_tier_of_tags, with_tier
from sociolect.errors import SociolectError

_MAIN_TIER = re.compile(r"\*\s*([^\s:]+)\s*:(.*)", re.DOTALL)
_UNTRANSCRIBED = re.compile(r"\b(?:xxx|yyy|www)\b", re.IGNORECASE)
_PART = re.compile(r"(?:^|#)([^\s|#]+)\||^[^\s|]+?\.([A-Z]+)\b")
_NO_WORD = re.compile(r"[\W_]+|(?:cm|beg|end|bq|eq)\|\S*")
# An utterance's times, in milliseconds.
_BULLET = re.compile(r'([0-9](?:(?<!\w.)|(?<="_.))[0-9]{0,11})_([0-9]{1,12})(?!\w)')
_ID_FIELDS = {"age": 3, "gender": 4, "group": 5, "ses": 6, "education": 8}


@dataclass(slots=True)
class _Entry:
    """A main tier, with what its dependent tiers say.

    Attributes:
        analysis: Its `%mor` or `%aut`, if it has one.
        tags: Its tier of tags, if `tag` wrote one.
    """

    line: int
    speaker: str
    text: str
    translation: str = ""
    gloss: str = ""
    analysis: str | None = None
    tags: str = ""


@dataclass
class _Headers:
    """What a file's headers say. `clues` has each participant's name and role."""

    languages: tuple[str, ...] = ()
    speakers: dict[str, Speaker] = field(default_factory=dict)
    clues: dict[str, list[tuple[str, str]]] = field(default_factory=dict)
    date: str = ""


def read_chat(path: Path, reading: Reading) -> Conversation:
    """Read one transcript."""
    headers = _Headers()
    entries: list[_Entry] = []
    for line, tier in _tiers(path, reading.encoding):
        if tier[0] == "*":
            entries.append(_Entry(line, *_split_tier(path, line, tier)))
        elif tier[0] == "@":
            _read_header(path, line, tier, headers)
        elif entries:
            _read_dependent_tier(path, tier, entries[-1])

    is_tagged = any(entry.tags for entry in entries)
    speakers = dict(headers.speakers)
    turns: list[Utterance | str] = []
    for number, entry in enumerate(entries, start=1):
        if entry.speaker not in speakers:
            speakers[entry.speaker] = Speaker(entry.speaker)
        if headers.speakers and entry.speaker not in headers.speakers:
            reason = f'speaker code "{entry.speaker}" not in @Participants (utterance kept)'
            reading.skipped[reason] += 1
        try:
            utterance = _utterance(path, number, entry, headers.languages, is_tagged, reading)
        except (UnpairedBracketError, TagConflictError) as error:
            raise SociolectError.at(path, entry.line, str(error)) from error
        if utterance:
            turns.append(utterance)
            continue
        reading.skipped["utterance without a word"] += 1
        if _UNTRANSCRIBED.search(entry.text):
            turns.append(entry.speaker)

    for code, speaker in speakers.items():
        clues = [*headers.clues.get(code, ()), ("date", headers.date)]
        speakers[code] = replace(speaker, clues=tuple(clue for clue in clues if clue[1]))
    is_marked = is_tagged or any(marks_a_language(entry.text) for entry in entries)
    return Conversation(stem(path), with_gaps(turns), speakers, unmarked=not is_marked)


def part_of_speech(analysis: str) -> str:
    """Read it from a word's entry in `%mor`, as `n|dog-PL`, or in `%aut`, as `dog.N.PL`."""
    match = _PART.search(analysis)
    return (match[1] or match[2]) if match else ""


def _read_header(path: Path, line: int, tier: str, headers: _Headers) -> None:
    name, _, value = tier.partition(":")
    match name.strip().lower():
        case "@languages":
            headers.languages = tuple(re.findall(r"[\w-]+", value.lower()))
        case "@participants":
            for code, *about in filter(None, map(str.split, value.upper().split(","))):
                headers.speakers.setdefault(code, Speaker(code))
                headers.clues[code] = [
                    ("name", " ".join(about[:-1])),
                    ("role", "".join(about[-1:])),
                ]
        case "@date":
            headers.date = headers.date or value.strip()
        case "@id":
            speaker = _identify(path, line, value)
            headers.speakers[speaker.id] = speaker


def _read_dependent_tier(path: Path, tier: str, entry: _Entry) -> None:
    name, _, value = tier.partition(":")
    name = name.strip().lower()
    match name.lstrip("%x"):  # a user's own tier starts with x
        case "eng" | "tra" | "trans":
            entry.translation = entry.translation or value.strip()
        case "gls":
            entry.gloss = entry.gloss or value.strip()
        case "aut":
            entry.gloss = entry.gloss or value.strip()
            if entry.analysis is None:
                entry.analysis = value
        case "mor" | "pos":
            entry.analysis = value
        case _ if CHAT_TIERS.fullmatch(name):
            try:
                words = read_main_tier(entry.text, (), Counter()).words
            except UnpairedBracketError as error:
                raise SociolectError.at(path, entry.line, str(error)) from error
            if is_tier_of_tags(value, words):
                entry.tags = value


def _utterance(
    path: Path,
    number: int,
    entry: _Entry,
    languages: tuple[str, ...],
    is_tagged: bool,
    reading: Reading,
) -> Utterance | None:
    """Make an entry's utterance, if it has a word.

    In a file that `tag` has tagged, the header's first language is no word's default.
    """
    tier = read_main_tier(entry.text, languages, reading.skipped, marked_only=is_tagged)
    if not tier.words:
        return None
    word_annotations = _hesitations(tier.hesitations)
    if entry.analysis is not None:
        word_annotations |= _parts_of_speech(entry.analysis, entry.text, tier, reading.skipped)
    start, end = _times(entry.text)
    utterance = utterance_at(
        path,
        entry.line,
        number=number,
        speaker=entry.speaker,
        words=tier.words,
        tags=tier.tags,
        start=start,
        end=end,
        translation=entry.translation,
        gloss=entry.gloss,
        word_annotations=word_annotations or NO_ANNOTATIONS,
    )
    return with_tier(utterance, entry.tags, reading) if is_tagged else utterance


def _parts_of_speech(
    analysis: str, text: str, tier: MainTier, skipped: Counter[str]
) -> dict[str, tuple[str, ...]]:
    """Give each word its part of speech, if a tier has one for each, or for each not retraced."""
    parts = [part_of_speech(entry) for entry in analysis.split() if not _NO_WORD.fullmatch(entry)]
    if len(parts) == len(tier.words):
        return {POS: tuple(parts)}
    retraced = retraced_words(text)
    if len(retraced) != len(tier.words) or retraced.count(False) != len(parts):
        skipped[UNALIGNED] += 1
        return {}
    remaining = iter(parts)
    return {POS: tuple("" if is_retraced else next(remaining) for is_retraced in retraced)}


def _hesitations(marks: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """Annotate the words that a pause or a retrace comes before."""
    if not any(marks):
        return {}
    annotations = {}
    for name, mark in ((AFTER_PAUSE, PAUSED), (AFTER_RETRACE, RESTARTED)):
        values = tuple(["yes" if mark in before else "" for before in marks])
        if any(values):
            annotations[name] = values
    return annotations


def _times(text: str) -> tuple[float | None, float | None]:
    """Read an utterance's start and end in seconds, from its first and last bullets."""
    bullets = _BULLET.findall(text) if "_" in text else []
    if not bullets:
        return None, None
    return int(bullets[0][0]) / 1000, int(bullets[-1][1]) / 1000


def _tiers(path: Path, encoding: str) -> Iterator[tuple[int, str]]:
    """Each header or tier with its first line's number, joined to its continuation lines."""
    tiers: list[tuple[int, list[str]]] = []
    for number, line in enumerate(read_lines(path, encoding), start=1):
        text = line.strip()
        if not text:
            continue
        indented = line[0].isspace()
        if (text[0] in "@*%" and not indented) or re.match(r"[@*%][\w ]+:\s", text):
            tiers.append((number, [text]))
        elif indented and tiers:
            tiers[-1][1].append(text)
        else:
            raise SociolectError.at(
                path,
                number,
                f'"{text[:40]}" is not CHAT. A line starts with @, * or %, '
                "or with a tab if it continues the one above.",
            )
    return ((number, " ".join(parts)) for number, parts in tiers)


def _identify(path: Path, line: int, value: str) -> Speaker:
    fields = value.split("|")
    if len(fields) < 3 or not fields[2].strip():
        raise SociolectError.at(path, line, "@ID needs language|corpus|code|age|sex|…")
    given = {name: fields[index] for name, index in _ID_FIELDS.items() if index < len(fields)}
    age = exact_age(given.get("age", ""))
    return Speaker(fields[2].strip().upper(), clean_attributes(given), exact_age=age)


def _split_tier(path: Path, line: int, tier: str) -> tuple[str, str]:
    if match := _MAIN_TIER.fullmatch(tier):
        return match[1].upper(), match[2]
    raise SociolectError.at(path, line, 'an utterance starts with a code and a colon, as "*ABC:".')
