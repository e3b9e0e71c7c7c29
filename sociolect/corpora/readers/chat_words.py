"""Parse a CHAT main tier into its spoken words, their languages, and the hesitations before them.

A code is anything in square brackets, such as the retrace "[/]". A time bullet is the text between
two U+0015 characters.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from sociolect.corpora.readers.text import has_letter_or_digit

# Private-use characters that stand for a pause and a retrace while a tier is split into tokens.
PAUSE_MARK = "\ue000"
RETRACE_MARK = "\ue001"
_BULLET_DELIMITER = "\x15"
_PUNCTUATION = '<>“”"„‡.,;?!'
_UNTRANSCRIBED_WORDS = {"xxx", "yyy", "www"}

# "[- spa]", which gives the language of a whole utterance.
_LANGUAGE_PRECODE = re.compile(r"\[-\s*(\w+)\s*\]")
# "\x151500_2750\x15" or "[= laughs]".
_BULLET_OR_CODE = re.compile(r"\x15[^\x15]*\x15|\[[^\[\]]*\]")
# One item of a tier: a bullet, a code (which may hold spaces), or a token such as "<hola".
_TIER_ITEM = re.compile(rf"{_BULLET_OR_CODE.pattern}|[^\s\[\]\x15]+|\x15")
# "(.)", "(...)" or "(1:05.2)".
_PAUSE = re.compile(r"\([\d:]*\.+\d*\)")
# "[/]", "[//]", "[///]", "[/?]" or "[/-]".
_RETRACE_CODE = re.compile(r"\[/[/?-]{0,2}\]")
# "[@s]" or "[@s:eng]". The group is the marker, as a word would carry it.
_LANGUAGE_CODE = re.compile(r"\[(@s[^\s\]]*)\]")
# The start of a token without an "@" marker, up to its word's end: the "words" of "words>".
_UNMARKED_WORD = re.compile(r"^(<*[\w(][^<>@]*+)(?!@)")
# What follows a word's "@" if it gives a language: "s" or "s:eng", but not "si" or "sas".
_LANGUAGE_MARKER = re.compile(r"s(?![a-z]{1,2}\b)")
# "eng", "eng&spa" or "spa+eng".
_WELL_FORMED_TAG = re.compile(r"[a-z]{2,3}(?:[&+][a-z]{2,3})*")
_TAG_SEPARATOR = re.compile("[&+]")
# "·1500_2750·": a time bullet whose control characters an editor has replaced.
_DAMAGED_BULLET = re.compile(r"\W*\d+_\d+\W*")
# The start of "0is", a word that the speaker omitted, but not of the number "007".
_OMITTED_WORD = re.compile(r"0(?!\d)")
_CONVERSATION_ANALYSIS_MARK = re.compile(
    r"[⌈⌉⌊⌋]\d?"  # an overlap, which may be numbered, as in "⌈2yes⌉2"
    r"|[⇗↗→↘⇘∞≡≈≋∙∾↻∆∇⁎⁇⁑°◉▁▔☺♋∬∮§↑↓≠⤇⤆‹›〔〕\x02\x01]"  # pitch, pace or voice, as in "°so°"
)
# Conversation analysis marks a yawn and a laugh with Greek letters, as in "yeἩs". They are marks
# unless another Greek letter stands beside them.
_OTHER_GREEK_LETTER = r"(?![ΫἩ])[\u0370-\u03ff\u1f00-\u1fff]"
_YAWN_OR_LAUGH_MARK = re.compile(rf"(?<!{_OTHER_GREEK_LETTER})[ΫἩ](?!{_OTHER_GREEK_LETTER})")
# "∙hh" or ".hhh".
_IN_BREATH = re.compile(r"[∙.]h+")
_WORD_INTERNAL_MARK = re.compile(
    r"↫[^↫]*↫"  # a repeated sound, as in "↫b-b↫boy"
    r"|[()<>:^ˈˌ]"  # shortening, scope, length, a break or stress, as in "a(de)lante" and "no:"
)


class UnpairedBracketError(Exception):
    """A square bracket in a CHAT main tier isn't closed, or isn't opened."""


class MainTier(NamedTuple):
    """The parsed main tier of a CHAT utterance.

    Attributes:
        words: The spoken words.
        tags: Each word's language.
        hesitations: For each word, any `PAUSE_MARK` and `RETRACE_MARK` that come before it.
    """

    words: list[str]
    tags: list[str]
    hesitations: list[str]


class _Token(NamedTuple):
    """A token's word and language, if it is a word, and any reason to count it as skipped."""

    word: str = ""
    tag: str = ""
    skip_reason: str = ""


def parse_main_tier(
    text: str, languages: tuple[str, ...], skipped: Counter[str], only_explicit_tags: bool = False
) -> MainTier:
    """Parse a CHAT main tier into its words, their languages and their hesitations.

    Args:
        text: The tier, after its speaker's code.
        languages: Those of the @Languages header. The first is that of an unmarked word.
        skipped: Counts by reason, to which this adds what it leaves out.
        only_explicit_tags: Leave a word untagged unless `@s` or a precode gives its language.

    Raises:
        UnpairedBracketError: If a square bracket has no partner.
    """
    default_language = languages[0] if languages else ""
    if "[" in text or "]" in text or _BULLET_DELIMITER in text:
        precode = _LANGUAGE_PRECODE.search(text)
        if precode:
            default_language = precode[1].lower()
            only_explicit_tags = False
        text = _without_codes(text)
    if "(" in text:
        text = _PAUSE.sub(f" {PAUSE_MARK} ", text)

    tier = MainTier(words=[], tags=[], hesitations=[])
    pending_marks = ""
    for token in text.split():
        word, tag, skip_reason = _parse_token(token, default_language, languages)
        if skip_reason:
            skipped[skip_reason] += 1
        if word:
            if only_explicit_tags and not _language_marker(token):
                tag = ""
            tier.words.append(word)
            tier.tags.append(tag)
            tier.hesitations.append(pending_marks)
            pending_marks = ""
        elif token in (PAUSE_MARK, RETRACE_MARK):
            pending_marks += token
    return tier


def has_language_marker(text: str) -> bool:
    """Return whether a CHAT main tier marks a language, by `@s` or a precode like "[- spa]"."""
    return "@s" in text.lower() or bool(_LANGUAGE_PRECODE.search(text))


def retraced_word_mask(text: str) -> list[bool]:
    """Return, for each word of a main tier, whether a retrace code such as "[/]" applies to it."""
    items = _TIER_ITEM.findall(_PAUSE.sub(" ", text))
    retraced_indices: set[int] = set()
    for code, scope in _codes_with_scopes(items):
        if _RETRACE_CODE.fullmatch(code):
            retraced_indices.update(scope)
    return [
        index in retraced_indices
        for index, item in enumerate(items)
        if not _BULLET_OR_CODE.fullmatch(item) and _parse_token(item, "", ()).word
    ]


def _without_codes(text: str) -> str:
    """Remove the bracketed codes and the time bullets (timestamps) from a CHAT main tier.

    A retrace code becomes `RETRACE_MARK`, and a language code moves onto its words.
    """
    bare_text = _BULLET_OR_CODE.sub(" ", text)
    if "[" in bare_text or "]" in bare_text:
        raise UnpairedBracketError("a square bracket has no partner. Add the missing [ or ].")
    has_language_code = "[@" in text
    has_retrace_code = "[/" in text
    if not (has_language_code or has_retrace_code):
        return bare_text
    if has_language_code:
        text = _copy_language_codes_to_words(text)
    return _BULLET_OR_CODE.sub(_retrace_mark_or_space, text)


def _retrace_mark_or_space(code: re.Match[str]) -> str:
    return f" {RETRACE_MARK} " if _RETRACE_CODE.fullmatch(code[0]) else " "


def _copy_language_codes_to_words(text: str) -> str:
    """Mark the words of "<a b> [@s:eng]" as "<a@s:eng b@s:eng>", unless they have a marker."""
    items = _TIER_ITEM.findall(text)
    for code, scope in _codes_with_scopes(items):
        language_code = _LANGUAGE_CODE.fullmatch(code)
        if not language_code:
            continue
        for index in scope:
            word = _UNMARKED_WORD.match(items[index])
            if word and not _PAUSE.search(word[0]):
                items[index] = word[0] + language_code[1] + items[index][word.end() :]
    return " ".join(items)


def _codes_with_scopes(items: Sequence[str]) -> Iterator[tuple[str, range]]:
    """Yield each bracketed code of a CHAT main tier, with the range of `items` it applies to.

    That is the word, or the "<…>" group, before the code.
    """
    open_group_starts: list[int] = []
    scope = range(0)
    for index, item in enumerate(items):
        if _BULLET_OR_CODE.fullmatch(item):
            yield item, scope
            continue
        opened_count = len(item) - len(item.lstrip("<"))
        open_group_starts += [index] * opened_count
        closed_count = min(item.count(">"), len(open_group_starts))
        start = index
        for _ in range(closed_count):
            start = open_group_starts.pop()
        scope = range(start, index + 1)


@lru_cache(maxsize=2**16)
def _parse_token(token: str, default_language: str, languages: tuple[str, ...]) -> _Token:
    """Parse one token of a main tier, such as "a(de)lante@s:spa", into its word and language."""
    if not (token.isascii() and token.isalpha()):
        if _is_in_breath(token):
            return _Token(skip_reason="fragment or event")
        token = _CONVERSATION_ANALYSIS_MARK.sub("", token)
        token = _YAWN_OR_LAUGH_MARK.sub("", token)
    form, _, markers = token.strip(_PUNCTUATION).partition("@")
    word = _WORD_INTERNAL_MARK.sub("", form).strip(_PUNCTUATION)
    if word.startswith("&"):
        return _Token(skip_reason="fragment or event")
    if _OMITTED_WORD.match(word):
        return _Token(skip_reason="omitted word")
    # With a language marker, Bangor's word tables list even "xxx" as a word.
    if word.lower() in _UNTRANSCRIBED_WORDS and not markers:
        return _Token(skip_reason="unintelligible or untranscribed speech")
    if not has_letter_or_digit(word) or _DAMAGED_BULLET.fullmatch(word):
        return _Token()

    tag = _tag_from_marker(_language_marker(token), default_language, languages)
    if tag and not _WELL_FORMED_TAG.fullmatch(tag) and tag not in languages:
        return _Token(word, tag, "mistyped language tag (word kept as ambiguous)")
    if languages and not set(_TAG_SEPARATOR.split(tag)) <= set(languages):
        return _Token(word, tag, "language tag not in @Languages (word kept)")
    return _Token(word, tag)


def _is_in_breath(token: str) -> bool:
    """Return whether a token is an in-breath, such as "∙hh", perhaps among other marks."""
    bare_token = _CONVERSATION_ANALYSIS_MARK.sub(lambda mark: "∙" if mark[0] == "∙" else "", token)
    return bool(_IN_BREATH.fullmatch(bare_token))


def _language_marker(token: str) -> str:
    """Return the "s" or "s:eng" after a token's "@", or "" if no marker gives its language."""
    _, *markers = token.strip(_PUNCTUATION).lower().split("@")
    for marker in markers:
        if _LANGUAGE_MARKER.match(marker):
            return marker.partition("$")[0]  # "$" starts a part of speech
    return ""


def _tag_from_marker(marker: str, default_language: str, languages: tuple[str, ...]) -> str:
    """Return the language that a word's CHAT `@s` marker gives, such as "eng" for "s:eng".

    A bare "s" means the first of `languages` that isn't the default, and no marker the default.
    """
    if not marker:
        return default_language
    if marker == "s":
        return next((language for language in languages if language != default_language), "?")
    return marker.removeprefix("s:") or "?"
