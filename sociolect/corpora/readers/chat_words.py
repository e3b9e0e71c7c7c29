"""Find the spoken words of a CHAT main tier, with their languages and what is said about them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

PAUSED, RESTARTED = "\ue000", "\ue001"  # stand for a pause and a retrace while a tier is cut up
_PRECODE = re.compile(r"\[-\s*(\w+)\s*\]")
_CODES = re.compile(r"\x15[^\x15]*\x15|\[[^\[\]]*\]")  # bullets and codes
_PIECES = re.compile(rf"{_CODES.pattern}|[^\s\[\]\x15]+|\x15")
_PAUSE = re.compile(r"\([\d:]*\.+\d*\)")
_RETRACE = re.compile(r"\[/[/?-]{0,2}\]")
_LANGUAGE_CODE = re.compile(r"\[(@s[^\s\]]*)\]")
_UNTAGGED_WORD = re.compile(r"^(<*[\w(][^<>@]*+)(?!@)")
_UNSPOKEN = {"xxx", "yyy", "www"}
_TIME = re.compile(r"\W*\d+_\d+\W*")  # a bullet whose control characters an editor replaced
# Conversation analysis: overlaps, which may be numbered; then pitch, pace, voice and intonation.
_ANALYSIS = re.compile(r"[⌈⌉⌊⌋]\d?|[⇗↗→↘⇘∞≡≈≋∙∾↻∆∇⁎⁇⁑°◉▁▔☺♋∬∮§↑↓≠⤇⤆‹›〔〕\x02\x01]")
_GREEK = r"(?![ΫἩ])[\u0370-\u03ff\u1f00-\u1fff]"
_GREEK_MARKS = re.compile(rf"(?<!{_GREEK})[ΫἩ](?!{_GREEK})")  # a yawn and a laugh, outside Greek
_BREATH = re.compile(r"[∙.]h+")
_WORD_MARKS = re.compile(r"↫[^↫]*↫|[()<>:^ˈˌ]")
_PUNCTUATION = '<>“”"„‡.,;?!'
_TAG = re.compile(r"[a-z]{2,3}(?:[&+][a-z]{2,3})*")


class UnpairedBracketError(Exception):
    """A square bracket of a main tier has no partner."""


class MainTier(NamedTuple):
    """The words of an utterance.

    Attributes:
        words: As spoken.
        tags: Each word's language.
        hesitations: The marks `PAUSED` and `RESTARTED` that come before each word.
    """

    words: list[str]
    tags: list[str]
    hesitations: list[str]


def read_main_tier(
    text: str, languages: tuple[str, ...], skipped: Counter[str], marked_only: bool = False
) -> MainTier:
    """Read an utterance's words.

    Args:
        text: The tier, after its speaker's code.
        languages: Those of the file's header. The first is that of a word with no mark.
        skipped: It counts what is left out.
        marked_only: Leave a word untagged unless `@s` or a precode marks its language.

    Raises:
        UnpairedBracketError: If a code isn't closed.
    """
    default = "".join(languages[:1])
    if "[" in text or "]" in text or "\x15" in text:
        precode = _PRECODE.search(text)
        if precode:
            default = precode[1].lower()
            marked_only = False
        text = _without_codes(text)
    if "(" in text:
        text = _PAUSE.sub(f" {PAUSED} ", text)

    tier = MainTier([], [], [])
    hesitation = ""
    for token in text.split():
        word, tag, note = _parse(token, default, languages)
        if note:
            skipped[note] += 1
        if word:
            tier.words.append(word)
            tier.tags.append("" if marked_only and not _language_marker(token) else tag)
            tier.hesitations.append(hesitation)
            hesitation = ""
        elif token in (PAUSED, RESTARTED):
            hesitation += token
    return tier


def marks_a_language(text: str) -> bool:
    """Whether a main tier says what language any of its words is in."""
    return "@s" in text.lower() or bool(_PRECODE.search(text))


def retraced_words(text: str) -> list[bool]:
    """Say of each word of a main tier whether a retrace takes it back."""
    pieces = _PIECES.findall(_PAUSE.sub(" ", text))
    retraced: set[int] = set()
    for code, scope in _scopes(pieces):
        if _RETRACE.fullmatch(code):
            retraced.update(scope)
    return [
        index in retraced
        for index, piece in enumerate(pieces)
        if not _CODES.fullmatch(piece) and _parse(piece, "", ())[0]
    ]


def _without_codes(text: str) -> str:
    """Take the codes and bullets out of a tier. A retrace leaves a mark, and `[@s]` its tags."""
    without_codes = _CODES.sub(" ", text)
    if "[" in without_codes or "]" in without_codes:
        raise UnpairedBracketError("a square bracket has no partner.")
    if "[@" in text:
        text = _with_tag_on_each_word(text)
    elif "[/" not in text:
        return without_codes
    return _CODES.sub(lambda code: f" {RESTARTED} " if _RETRACE.fullmatch(code[0]) else " ", text)


def _with_tag_on_each_word(text: str) -> str:
    """Spell `<a b> [@s:eng]` as `<a@s:eng b@s:eng>`. A word's own tag wins."""
    pieces = _PIECES.findall(text)
    for code, scope in _scopes(pieces):
        language_code = _LANGUAGE_CODE.fullmatch(code)
        if not language_code:
            continue
        for index in scope:
            word = _UNTAGGED_WORD.match(pieces[index])
            if word and not _PAUSE.search(word[0]):
                pieces[index] = word[0] + language_code[1] + pieces[index][word.end() :]
    return " ".join(pieces)


def _scopes(pieces: Sequence[str]) -> Iterator[tuple[str, range]]:
    """Yield each code with the pieces that it is about: the word or the `<…>` before it."""
    open_groups: list[int] = []
    scope = range(0)
    for index, piece in enumerate(pieces):
        if _CODES.fullmatch(piece):
            yield piece, scope
            continue
        open_groups += [index] * (len(piece) - len(piece.lstrip("<")))
        start = index
        for _ in range(min(piece.count(">"), len(open_groups))):
            start = open_groups.pop()
        scope = range(start, index + 1)


@lru_cache(maxsize=2**16)
def _parse(token: str, default: str, languages: tuple[str, ...]) -> tuple[str, str, str]:
    """Find a token's word, its language, and what to count it as. Each may be empty."""
    if not (token.isascii() and token.isalpha()):
        if _BREATH.fullmatch(_ANALYSIS.sub(lambda mark: "∙" if mark[0] == "∙" else "", token)):
            return "", "", "fragment or event"
        token = _GREEK_MARKS.sub("", _ANALYSIS.sub("", token))
    form, _, markers = token.strip(_PUNCTUATION).partition("@")
    word = _WORD_MARKS.sub("", form).strip(_PUNCTUATION)
    if word.startswith("&"):
        return "", "", "fragment or event"
    if re.match(r"0(?!\d)", word):
        return "", "", "omitted word"
    if word.lower() in _UNSPOKEN and not markers:  # with a tag, the makers list it as a word
        return "", "", "unintelligible or untranscribed speech"
    if not any(map(str.isalnum, word)) or _TIME.fullmatch(word):
        return "", "", ""
    tag = _language(_language_marker(token), default, languages)
    if tag and not _TAG.fullmatch(tag) and tag not in languages:
        return word, tag, "mistyped language tag (word kept as ambiguous)"
    if languages and not set(re.split("[&+]", tag)) <= set(languages):
        return word, tag, "language tag not in @Languages (word kept)"
    return word, tag, ""


def _language_marker(token: str) -> str:
    """Find a token's `s` or `s:eng`. Markers such as `@o` and `@si` name no language."""
    for marker in token.strip(_PUNCTUATION).lower().split("@")[1:]:
        if re.match(r"s(?![a-z]{1,2}\b)", marker):
            return marker.partition("$")[0]
    return ""


def _language(marker: str, default: str, languages: tuple[str, ...]) -> str:
    if not marker:
        return default
    if marker == "s":
        return next((language for language in languages if language != default), "?")
    return marker.removeprefix("s:") or "?"
