"""Read CHAT transcripts, in Bangor's and TalkBank's editions."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from sociolect.corpora.attributes import clean_attributes
from sociolect.corpora.conversation import (
    AFTER_PAUSE,
    AFTER_RETRACE,
    POS,
    UNALIGNED,
    Conversation,
    Speaker,
    Utterance,
    utterance_at,
    with_gaps,
)
from sociolect.corpora.files import Reading, read_lines, stem
from sociolect.corpora.tag_tiers import CHAT_TIER, with_tier
from sociolect.errors import SociolectError

_UNSPOKEN = {"xxx", "yyy", "www"}
_MAIN_TIER = re.compile(r"\*\s*([^\s:]+)\s*:(.*)", re.DOTALL)
_PRECODE = re.compile(r"\[-\s*(\w+)\s*\]")
_CODES = re.compile(r"\x15[^\x15]*\x15|\[[^\[\]]*\]")  # bullets and codes
_PAUSE, _RETRACE = re.compile(r"\([\d:]*\.+\d*\)"), re.compile(r"\[/[/?-]{0,2}\]")
_PAUSED, _RESTARTED = "\ue000", "\ue001"  # stand for those while a tier is cut into words
_SCOPE = r"(<(?:[^<>]|<[^<>]*+>)*+>|(?<!\S)[^\s\[\]]++)\s*"  # what a code after it is about
_SPAN = re.compile(rf"{_SCOPE}(?:\[[^@\[\]]*\]\s*)*\[(@s[^\s\]]*)\]")
_RETRACED = re.compile(rf"{_SCOPE}\[/[/?-]{{0,2}}\]")
_UNTAGGED = re.compile(r"\[[^\[\]]*\]|(?<![^\s<])(\w[^\s<>@]*+)(?!@)")
_UNTRANSCRIBED = re.compile(r"\b(?:xxx|yyy|www)\b", re.IGNORECASE)
_PART = re.compile(r"(?:^|#)([^\s|#]+)\||^[^\s|]+?\.([A-Z]+)\b")
_NO_WORD = re.compile(r"[\W_]+|(?:cm|beg|end|bq|eq)\|\S*")
_TIME = re.compile(r"\W*\d+_\d+\W*")  # a bullet whose control characters an editor replaced
_BULLET = re.compile(
    r'([0-9](?:(?<!\w.)|(?<="_.))[0-9]{0,11})_([0-9]{1,12})(?!\w)'
)  # in milliseconds
# Conversation analysis: overlaps, which may be numbered; then pitch, pace, voice and intonation.
_ANALYSIS = re.compile(r"[⌈⌉⌊⌋]\d?|[⇗↗→↘⇘∞≡≈≋∙∾↻∆∇⁎⁇⁑°◉▁▔☺♋∬∮§↑↓≠⤇⤆‹›〔〕\x02\x01]")
_GREEK = r"(?![ΫἩ])[\u0370-\u03ff\u1f00-\u1fff]"
_GREEK_MARKS = re.compile(rf"(?<!{_GREEK})[ΫἩ](?!{_GREEK})")  # a yawn and a laugh, outside Greek
_BREATH = re.compile(r"[∙.]h+")
_WORD_MARKS = re.compile(r"↫[^↫]*↫|[()<>:^ˈˌ]")
_PUNCTUATION = '<>“”"„‡.,;?!'
_TAG = re.compile(r"[a-z]{2,3}(?:[&+][a-z]{2,3})*")
_RENDERINGS = {  # dependent tiers; a user's own starts with x
    **dict.fromkeys(["eng", "tra", "trans"], "translation"),
    **dict.fromkeys(["gls", "aut"], "gloss"),
}
_ID_FIELDS = {"age": 3, "gender": 4, "group": 5, "ses": 6, "education": 8}


def read_chat(path: Path, reading: Reading) -> Conversation:
    """Read one transcript."""
    skipped = reading.skipped
    languages: tuple[str, ...] = ()
    speakers: dict[str, Speaker] = {}
    spoken: list[tuple[int, str, dict[str, Any]]] = []
    clues: dict[str, list[tuple[str, str]]] = {}
    analyses: dict[int, str] = {}  # by an utterance's number
    written: dict[int, str] = {}  # the tags that `tag` gave back, likewise
    date = ""
    for line, tier in _tiers(path, reading.encoding):
        if tier[0] == "*":
            spoken.append((line, tier, {}))
            continue
        name, _, value = tier.partition(":")
        match name.strip().lower():
            case "@languages":
                languages = tuple(re.findall(r"[\w-]+", value.lower()))
            case "@participants":
                for code, *about in filter(None, map(str.split, value.upper().split(","))):
                    speakers.setdefault(code, Speaker(code))
                    clues[code] = [("name", " ".join(about[:-1])), ("role", "".join(about[-1:]))]
            case "@date":
                date = date or value.strip()
            case "@id":
                speaker = _identify(path, line, value)
                speakers[speaker.id] = speaker
            case code if code == CHAT_TIER:
                written[len(spoken)] = value
            case "%mor" | "%xmor" | "%pos":
                analyses[len(spoken)] = value
            case code if spoken and (field := _RENDERINGS.get(code.lstrip("%x"))):
                spoken[-1][2].setdefault(field, value.strip())
                if code.endswith("aut"):
                    analyses.setdefault(len(spoken), value)

    declared = set(speakers)
    utterances: list[Utterance | str] = []
    for number, (line, tier, details) in enumerate(spoken, start=1):
        code, text = _split_tier(path, line, tier)
        if declared and code not in declared:
            skipped[f'speaker code "{code}" not in @Participants (utterance kept)'] += 1
        speakers.setdefault(code, Speaker(code))
        try:
            tagged = _tagged_words(text, languages, skipped)
        except ValueError as error:
            raise SociolectError.at(path, line, str(error)) from error
        if tagged:
            words, tags, before = zip(*tagged, strict=True)
            details |= _times(text)
            if any(before) or number in analyses:
                parts = _parts_of_speech(analyses.get(number), text, len(words), languages, skipped)
                details["word_annotations"] = _hesitations(before) | parts
            said = utterance_at(path, line, number, code, words, tags, **details)
            utterances.append(
                with_tier(said, written[number], reading) if number in written else said
            )
        else:
            skipped["utterance without a word"] += 1
            utterances += [code] * bool(_UNTRANSCRIBED.search(text))
    marks = ("@s" in tier.lower() or _PRECODE.search(tier) for _, tier, _ in spoken)
    unmarked = not (written or any(marks))
    for code, speaker in speakers.items():
        known = (clue for clue in (*clues.get(code, ()), ("date", date)) if clue[1])
        speakers[code] = replace(speaker, clues=tuple(known))
    return Conversation(stem(path), with_gaps(utterances), speakers, unmarked=unmarked)


def part_of_speech(analysis: str) -> str:
    """That of a word's entry in `%mor`, as `n|dog-PL`, or in Bangor's `%aut`, as `dog.N.PL`."""
    found = _PART.search(analysis)
    return (found[1] or found[2]) if found else ""


def _parts_of_speech(
    analysis: str | None, text: str, words: int, languages: tuple[str, ...], skipped: Counter[str]
) -> dict[str, tuple[str, ...]]:
    """Each word's part of speech, if a tier has one for each, or for each that isn't retraced."""
    if analysis is None:
        return {}
    entries = (entry for entry in analysis.split() if not _NO_WORD.fullmatch(entry))
    parts = [part_of_speech(entry) for entry in entries]
    analysed = [True] * words
    if len(parts) != words:
        pieces = enumerate(_RETRACED.split(text))
        analysed = [
            n % 2 == 0 for n, own in pieces for _ in _tagged_words(own, languages, Counter())
        ]
    if (len(analysed), sum(analysed)) != (words, len(parts)):
        skipped[UNALIGNED] += 1
        return {}
    each = iter(parts)
    return {POS: tuple(next(each) if own else "" for own in analysed)}


def _hesitations(before: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """Mark the words that a pause or a retrace comes before."""
    every = "".join(before)
    return {
        name: tuple(["yes" if mark in own else "" for own in before])
        for name, mark in ((AFTER_PAUSE, _PAUSED), (AFTER_RETRACE, _RESTARTED))
        if mark in every
    }


def _times(text: str) -> dict[str, float]:
    """An utterance's start and end in seconds, from its first and last bullets."""
    if "_" not in text or not (bullets := _BULLET.findall(text)):
        return {}
    return {"start": int(bullets[0][0]) / 1000, "end": int(bullets[-1][1]) / 1000}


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
    return Speaker(fields[2].strip().upper(), clean_attributes(given))


def _split_tier(path: Path, line: int, tier: str) -> tuple[str, str]:
    if match := _MAIN_TIER.fullmatch(tier):
        return match[1].upper(), match[2]
    raise SociolectError.at(path, line, 'an utterance starts with a code and a colon, as "*ABC:".')


def _tagged_words(
    text: str, languages: tuple[str, ...], skipped: Counter[str]
) -> list[tuple[str, str, str]]:
    """The spoken words of a main tier, each with its language and any hesitation before it."""
    precode = _PRECODE.search(text)
    default = precode[1].lower() if precode else "".join(languages[:1])
    if "[@" in text:
        text = _SPAN.sub(_tag_each_word, text)
    if "[/" in text:
        text = _RETRACE.sub(f" {_RESTARTED} ", text)
    if "(" in text:
        text = _PAUSE.sub(f" {_PAUSED} ", text)
    text, before = _CODES.sub(" ", text), ""
    if "[" in text or "]" in text:
        raise ValueError("a square bracket has no partner.")
    found = []
    for token in text.split():
        word, language, note = _parse(token, default, languages)
        if note:
            skipped[note] += 1
        if word:
            found.append((word, language, before))
            before = ""
        elif token in (_PAUSED, _RESTARTED):
            before += token
    return found


def _tag_each_word(span: re.Match[str]) -> str:
    """Spell `<a b> [@s:eng]` as `<a@s:eng b@s:eng>`. A word's own tag wins."""
    return _UNTAGGED.sub(lambda word: word[0] + (span[2] if word[1] else ""), span[1])


@lru_cache(maxsize=2**16)
def _parse(token: str, default: str, languages: tuple[str, ...]) -> tuple[str, str, str]:
    """A token's word, its language, and what to count it as. Each may be empty."""
    if not (token.isascii() and token.isalpha()):
        if _BREATH.fullmatch(_ANALYSIS.sub(lambda mark: "∙" if mark[0] == "∙" else "", token)):
            return "", "", "fragment or event"
        token = _GREEK_MARKS.sub("", _ANALYSIS.sub("", token))
    form, _, marker = token.strip(_PUNCTUATION).partition("@")
    word = _WORD_MARKS.sub("", form).strip(_PUNCTUATION)
    if word.startswith("&"):
        return "", "", "fragment or event"
    if re.match(r"0(?!\d)", word):
        return "", "", "omitted word"
    if word.lower() in _UNSPOKEN and not marker:  # with a tag, the makers list it as a word
        return "", "", "unintelligible or untranscribed speech"
    if not any(map(str.isalnum, word)) or _TIME.fullmatch(word):
        return "", "", ""
    tag = _language(marker.lower(), default, languages)
    if tag and not _TAG.fullmatch(tag) and tag not in languages:
        return word, tag, "mistyped language tag (word kept as ambiguous)"
    if languages and not set(re.split("[&+]", tag)) <= set(languages):
        return word, tag, "language tag not in @Languages (word kept)"
    return word, tag, ""


def _language(marker: str, default: str, languages: tuple[str, ...]) -> str:
    """A word's language, given what follows its `@`. Markers such as `@o` and `@si` name none."""
    marker = next((m for m in marker.split("@") if re.match(r"s(?![a-z]{1,2}\b)", m)), "")
    marker = marker.partition("$")[0]
    if marker == "s":
        return next((language for language in languages if language != default), "?")
    return (marker.removeprefix("s:") or "?") if marker else default
