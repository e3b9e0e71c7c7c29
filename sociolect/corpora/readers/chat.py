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
    UNALIGNED_POS_REASON,
    Conversation,
    Speaker,
    Utterance,
    build_utterance,
    with_gaps,
)
from sociolect.corpora.files import Reading, read_lines, stem
from sociolect.corpora.readers.chat_words import (
    PAUSE_MARK,
    RETRACE_MARK,
    UnpairedBracketError,
    has_language_marker,
    parse_main_tier,
    retraced_word_mask,
)
from sociolect.corpora.tag_tiers import (
    CHAT_TIERS,
    TagConflictError,
    apply_tag_tier,
    is_tier_of_tags,
)
from sociolect.errors import SociolectError

# "*ANA: hola ."
_MAIN_TIER = re.compile(r"\*\s*(?P<speaker>[^\s:]+)\s*:(?P<text>.*)", re.DOTALL)
# "*ANA: ", "%mor: " or "@Time Start: ". Such a line starts a tier even if it is indented.
_TIER_LABEL = re.compile(r"[@*%][\w ]+:\s")
# "eng" and "spa" in "@Languages: eng, spa".
_HEADER_LANGUAGE = re.compile(r"[\w-]+")
# CHAT's words for speech that is unintelligible or wasn't transcribed, as in "xxx ."
_UNTRANSCRIBED_WORD = re.compile(r"\b(?:xxx|yyy|www)\b", re.IGNORECASE)
_PART_OF_SPEECH = re.compile(
    r"(?:^|#)(?P<mor>[^\s|#]+)\|"  # the "n" of "n|dog-PL", or the "v" of "un#v|tie"
    r"|^[^\s|]+?\.(?P<aut>[A-Z]+)\b"  # the "N" of "dog.N.PL"
)
# An item of %mor or %aut that stands for punctuation, as "." or "cm|cm".
_PUNCTUATION_ITEM = re.compile(r"[\W_]+|(?:cm|beg|end|bq|eq)\|\S*")
# The start and end in milliseconds, as "1500_2750", or in the older '%snd:"file"_1500_2750'.
# What may stand before the first digit is checked after it, which makes the search faster.
_TIME_BULLET = re.compile(r'([0-9](?:(?<!\w.)|(?<="_.))[0-9]{0,11})_([0-9]{1,12})(?!\w)')

# Positions in "@ID: language|corpus|code|age|sex|group|SES|role|education|custom|".
_ID_SPEAKER_POSITION = 2
_ID_ATTRIBUTE_POSITIONS = {"age": 3, "gender": 4, "group": 5, "ses": 6, "education": 8}


@dataclass(slots=True)
class _UtteranceTiers:
    """The text of an utterance's main tier and of its dependent tiers.

    Attributes:
        line: The number of the main tier's first line.
        speaker: The speaker's code.
        text: The main tier, after the speaker's code.
        morphology: The `%mor` or `%aut` tier, if it has one.
        stored_tags: The tier of language tags that the `tag` command wrote, if it has one.
    """

    line: int
    speaker: str
    text: str
    translation: str = ""
    gloss: str = ""
    morphology: str | None = None
    stored_tags: str = ""


@dataclass
class _Headers:
    """The contents of a CHAT file's headers.

    `clues` has each participant's name and role, for recognising the person in other transcripts.
    """

    languages: tuple[str, ...] = ()
    speakers: dict[str, Speaker] = field(default_factory=dict)
    clues: dict[str, list[tuple[str, str]]] = field(default_factory=dict)
    date: str = ""


def read_chat(path: Path, reading: Reading) -> Conversation:
    """Read a CHAT transcript as one conversation."""
    headers, tiers_by_utterance = _parse_file(path, reading.encoding)
    has_stored_tags = any(tiers.stored_tags for tiers in tiers_by_utterance)
    speakers = dict(headers.speakers)
    utterances_and_gaps: list[Utterance | str] = []  # a gap is given by its speaker's code
    for number, tiers in enumerate(tiers_by_utterance, start=1):
        if tiers.speaker not in speakers:
            speakers[tiers.speaker] = Speaker(tiers.speaker)
        if headers.speakers and tiers.speaker not in headers.speakers:
            reason = f'speaker code "{tiers.speaker}" not in @Participants (utterance kept)'
            reading.skipped[reason] += 1
        try:
            utterance = _build_utterance(
                path, number, tiers, headers.languages, has_stored_tags, reading
            )
        except (UnpairedBracketError, TagConflictError) as error:
            raise SociolectError.at(path, tiers.line, str(error)) from error
        if utterance:
            utterances_and_gaps.append(utterance)
            continue
        reading.skipped["utterance without a word"] += 1
        if _UNTRANSCRIBED_WORD.search(tiers.text):
            utterances_and_gaps.append(tiers.speaker)

    for code, speaker in speakers.items():
        clues = [*headers.clues.get(code, ()), ("date", headers.date)]
        known_clues = tuple((name, value) for name, value in clues if value)
        speakers[code] = replace(speaker, clues=known_clues)
    marks_languages = has_stored_tags or any(
        has_language_marker(tiers.text) for tiers in tiers_by_utterance
    )
    utterances = with_gaps(utterances_and_gaps)
    return Conversation(stem(path), utterances, speakers, unmarked=not marks_languages)


def part_of_speech(morphology: str) -> str:
    """Return the part of speech in a word's item on a CHAT morphology tier, or "" if none.

    The item is from %mor, as "n|dog-PL", or from %aut, as "dog.N.PL".
    """
    match = _PART_OF_SPEECH.search(morphology)
    if not match:
        return ""
    return match["mor"] or match["aut"]


def _parse_file(path: Path, encoding: str) -> tuple[_Headers, list[_UtteranceTiers]]:
    """Sort a CHAT file's lines into its headers and each utterance's tiers."""
    headers = _Headers()
    tiers_by_utterance: list[_UtteranceTiers] = []
    for line, text in _unwrapped_lines(path, encoding):
        if text[0] == "*":
            tiers_by_utterance.append(_start_utterance(path, line, text))
        elif text[0] == "@":
            _add_header(path, line, text, headers)
        elif tiers_by_utterance:
            _add_dependent_tier(path, text, tiers_by_utterance[-1])
    return headers, tiers_by_utterance


def _unwrapped_lines(path: Path, encoding: str) -> Iterator[tuple[int, str]]:
    """Yield each header or tier joined to its continuation lines, with its first line's number."""
    wrapped_lines: list[tuple[int, list[str]]] = []
    for number, line in enumerate(read_lines(path, encoding), start=1):
        text = line.strip()
        if not text:
            continue
        is_indented = line[0].isspace()
        if (text[0] in "@*%" and not is_indented) or _TIER_LABEL.match(text):
            wrapped_lines.append((number, [text]))
        elif is_indented and wrapped_lines:
            _, pieces = wrapped_lines[-1]
            pieces.append(text)
        else:
            raise SociolectError.at(
                path,
                number,
                f'"{text[:40]}" is not CHAT. A line starts with @, * or %, '
                "or with a tab if it continues the one above.",
            )
    for number, pieces in wrapped_lines:
        yield number, " ".join(pieces)


def _start_utterance(path: Path, line: int, main_tier: str) -> _UtteranceTiers:
    """Split a main tier, such as "*ANA: hola .", into its speaker's code and its text."""
    match = _MAIN_TIER.fullmatch(main_tier)
    if not match:
        problem = 'an utterance must start with a speaker code and a colon, as "*ABC:".'
        raise SociolectError.at(path, line, problem)
    return _UtteranceTiers(line, match["speaker"].upper(), match["text"])


def _add_header(path: Path, line: int, header: str, headers: _Headers) -> None:
    """Record an @Languages, @Participants, @Date or @ID line in `headers`, and ignore others."""
    name, _, value = header.partition(":")
    match name.strip().lower():
        case "@languages":
            headers.languages = tuple(_HEADER_LANGUAGE.findall(value.lower()))
        case "@participants":
            for participant in value.upper().split(","):  # as "ANA ANA MARIA MOTHER"
                if not participant.strip():
                    continue
                code, *name_words = participant.split()
                role = name_words.pop() if name_words else ""
                headers.speakers.setdefault(code, Speaker(code))
                headers.clues[code] = [("name", " ".join(name_words)), ("role", role)]
        case "@date":
            headers.date = headers.date or value.strip()
        case "@id":
            speaker = _parse_id_header(path, line, value)
            headers.speakers[speaker.id] = speaker


def _parse_id_header(path: Path, line: int, value: str) -> Speaker:
    """Return the speaker that an @ID header describes, with her attributes."""
    fields = value.split("|")
    if len(fields) <= _ID_SPEAKER_POSITION or not fields[_ID_SPEAKER_POSITION].strip():
        problem = '@ID needs a speaker code as its third field, as in "eng|corpus|ABC|27;|female|".'
        raise SociolectError.at(path, line, problem)
    attributes = {
        name: fields[position]
        for name, position in _ID_ATTRIBUTE_POSITIONS.items()
        if position < len(fields)
    }
    return Speaker(
        id=fields[_ID_SPEAKER_POSITION].strip().upper(),
        attributes=clean_attributes(attributes),
        exact_age=exact_age(attributes.get("age", "")),
    )


def _add_dependent_tier(path: Path, dependent_tier: str, tiers: _UtteranceTiers) -> None:
    """Record a tier of translation, gloss, morphology or tags in `tiers`, and ignore others."""
    name, _, value = dependent_tier.partition(":")
    name = name.strip().lower()
    match name.lstrip("%x"):  # the name of a user-defined tier starts with x
        case "eng" | "tra" | "trans":
            tiers.translation = tiers.translation or value.strip()
        case "gls":
            tiers.gloss = tiers.gloss or value.strip()
        case "aut":
            tiers.gloss = tiers.gloss or value.strip()
            if tiers.morphology is None:
                tiers.morphology = value
        case "mor" | "pos":
            tiers.morphology = value
        case _ if CHAT_TIERS.fullmatch(name):
            try:
                words = parse_main_tier(tiers.text, languages=(), skipped=Counter()).words
            except UnpairedBracketError as error:
                raise SociolectError.at(path, tiers.line, str(error)) from error
            if is_tier_of_tags(value, words):
                tiers.stored_tags = value


def _build_utterance(
    path: Path,
    number: int,
    tiers: _UtteranceTiers,
    languages: tuple[str, ...],
    file_has_stored_tags: bool,
    reading: Reading,
) -> Utterance | None:
    """Build an utterance from its tiers, or return None if it has no word.

    In a file that the `tag` command has tagged, an unmarked word takes its language from the tier
    of tags, and not from the @Languages header.
    """
    main_tier = parse_main_tier(
        tiers.text, languages, reading.skipped, only_explicit_tags=file_has_stored_tags
    )
    if not main_tier.words:
        return None
    word_annotations = _hesitation_annotations(main_tier.hesitations)
    if tiers.morphology is not None:
        parts_of_speech = _align_parts_of_speech(tiers.morphology, tiers.text, len(main_tier.words))
        if parts_of_speech is None:
            reading.skipped[UNALIGNED_POS_REASON] += 1
        else:
            word_annotations[POS] = parts_of_speech
    start, end = _start_and_end(tiers.text)
    utterance = build_utterance(
        path,
        tiers.line,
        number=number,
        speaker=tiers.speaker,
        words=main_tier.words,
        tags=main_tier.tags,
        start=start,
        end=end,
        translation=tiers.translation,
        gloss=tiers.gloss,
        word_annotations=word_annotations or NO_ANNOTATIONS,
    )
    if file_has_stored_tags:
        return apply_tag_tier(utterance, tiers.stored_tags, reading)
    return utterance


def _align_parts_of_speech(
    morphology: str, main_tier: str, word_count: int
) -> tuple[str, ...] | None:
    """Return each word's part of speech, or None if the morphology tier doesn't match the words.

    That tier may leave out the retraced words, whose part of speech is then empty.
    """
    items = [item for item in morphology.split() if not _PUNCTUATION_ITEM.fullmatch(item)]
    parts_of_speech = [part_of_speech(item) for item in items]
    if len(parts_of_speech) == word_count:
        return tuple(parts_of_speech)
    retraced_mask = retraced_word_mask(main_tier)
    if len(retraced_mask) != word_count or retraced_mask.count(False) != len(parts_of_speech):
        return None
    remaining = iter(parts_of_speech)
    return tuple("" if is_retraced else next(remaining) for is_retraced in retraced_mask)


def _hesitation_annotations(marks_by_word: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """Return the word annotations that say which words come after a pause or after a retrace."""
    if not any(marks_by_word):
        return {}
    annotations = {}
    for name, mark in ((AFTER_PAUSE, PAUSE_MARK), (AFTER_RETRACE, RETRACE_MARK)):
        values = tuple(["yes" if mark in marks else "" for marks in marks_by_word])
        if any(values):
            annotations[name] = values
    return annotations


def _start_and_end(main_tier: str) -> tuple[float | None, float | None]:
    """Return an utterance's start and end in seconds, from its first and last time bullets."""
    bullets = _TIME_BULLET.findall(main_tier) if "_" in main_tier else []
    if not bullets:
        return None, None
    start_milliseconds, _ = bullets[0]
    _, end_milliseconds = bullets[-1]
    return int(start_milliseconds) / 1000, int(end_milliseconds) / 1000
