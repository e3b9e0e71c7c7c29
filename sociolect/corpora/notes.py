"""Remove a transcriber's notes and Jefferson's marks from speech. Other bracketed words stay."""

import re
from dataclasses import replace
from itertools import pairwise

from sociolect.corpora.conversation import Utterance
from sociolect.corpora.files import Reading

_NOTE_REASON = "transcriber's note"
_INAUDIBLE_WORDS = (
    r"inaudible|unintelligible|unclear|indistinct|incomprehensible|ininteligible|unverständlich"
    r"|inint|unin"
)
# Only a transcriber writes these. People who chat in writing also write the others.
_TRANSCRIBER_WORDS = (
    rf"{_INAUDIBLE_WORDS}|cross-?talk|pausa|pause[sd]?|overlap(?:s|ping)?|v(?:ocali[sz]ed)?-noise"
    r"|throat-?clear\w*|blank_audio"
)
_EVENT_WORDS = (
    rf"{_TRANSCRIBER_WORDS}|laugh\w*|chuckl\w*|giggl\w*|cough\w*|sigh(?:s|ing)?|sniff\w*|sneez\w*"
    r"|breath\w*|inhales?|exhales?|noises?|silence|music|applause|clears throat|unk|x{2,}"
    r"|clicks?|rings|ringing|whispers|whispering|nods|redacted|anonymi[sz]ed|sic"
    r"|risas?|ríe|ruido|música|rires?|lacht|lachen|笑声?|停顿"
)
_PAUSE_LENGTH = r"(?:\.{1,3}|\d{0,2}[.,]\d{1,3} ?s?|\d{1,2} ?s(?:ec\w*)?)"
_NO_BRACKET = r"[^()（）<>\[\]{}]"
_NOTE = re.compile(
    # Notes that are certain: an event, perhaps with its time; a pause; a breath; a bracket
    # without a word; and a tag of XML, such as <UNSURE>, whose words stay.
    rf"(?P<certain>[(（<\[{{]{{1,2}}\s?(?:{_EVENT_WORDS})[\s\d:.,]{{0,14}}/?[)）>\]}}]{{1,2}}"
    rf"|\({_PAUSE_LENGTH}\)|(?<!\S)[.·]h+\b|\[[\s.?…*_-]{{0,9}}\]"
    rf"|\[{_PAUSE_LENGTH}\]|\[[\d:.]*:[\d:.]+\]"
    r"|</[\w-]{1,20}>|<[\w-]{1,20} ?/>|<(?P<tag>[\w-]{1,20})>(?=.{0,2000}</(?P=tag)>))"
    # Notes that are guessed, since the brackets may hold speech.
    rf"|\{{[^{{}}]{{0,300}}\}}|\(\([^()]{{0,300}}\)\)"
    rf"|[(（<\[](?:\w{{1,20}} ){{0,2}}(?:{_EVENT_WORDS})\b{_NO_BRACKET}{{0,30}}[)）>\]]"
    r"|\[(?:(?-i:[A-Z]{2,5}):[^\[\]]{0,60}|[^\s\[\]]{0,40}[@{~=][^\s\[\]]{0,40})\]"  # [CS:fre]
    r"|(?<=[^\s(])\([^\W\d_]{4,40}\)(?!\w)",  # the word that was meant, as in famly(family)
    re.IGNORECASE,
)
_TRANSCRIBER_NOTE = re.compile(
    rf"[(\[<{{](?:\w{{1,20}} )?(?:{_TRANSCRIBER_WORDS})\b[^()\[\]<>{{}}]{{0,30}}[)\]>}}]"
    r"|\[laughter\]|<laughter>|\(\.\)|\(0\.\d{1,2}\) \w",
    re.IGNORECASE,
)
_UNTRANSCRIBED = re.compile(
    rf"\b(?:{_INAUDIBLE_WORDS}|x{{2,}}|unk)\b|\(\s*\)|\[\?\]", re.IGNORECASE
)
_POSSIBLE_NOTE = re.compile(r"[(（\[\]<{]|[.·]h")
_SQUARE_BRACKET = re.compile(r"[\[\]⌈⌉⌊⌋]")
_JEFFERSON_ONLY_MARK = re.compile(r"[^\W\d]::|°[^\W\d]{2}|[↑↓]|\w\(h+\)|[^\W\d][.,?]?=$")
_JEFFERSON_MARK = re.compile(r"(?<=[^\W\d]):+|\(h+\)|[°↑↓£<>]")


def without_notes(text: str, reading: Reading) -> str:
    """Remove notes such as `[laughs]` from transcribed speech, and count them as skipped.

    Any other square brackets are removed and their words stay, because they also mark overlapping
    speech or another language.
    """
    if not _POSSIBLE_NOTE.search(text):
        return text

    def count_and_remove(note: re.Match[str]) -> str:
        reading.skipped[_NOTE_REASON] += 1
        if not note["certain"]:
            reading.guessed_notes.append(note[0])
        return " "

    text = _NOTE.sub(count_and_remove, text)
    return _SQUARE_BRACKET.sub("", text)


def is_untranscribed(text: str) -> bool:
    """Return whether a turn that holds only notes stands for speech, as `[inaudible]` does."""
    return bool(_UNTRANSCRIBED.search(text))


def has_transcriber_note(text: str) -> bool:
    """Return whether a text has a note that only a transcriber would write, as `[inaudible]`."""
    return bool(_POSSIBLE_NOTE.search(text) and _TRANSCRIBER_NOTE.search(text))


def without_jefferson_marks(
    utterances: tuple[Utterance, ...], reading: Reading
) -> tuple[Utterance, ...]:
    """Remove the marks of Jefferson transcription, as in `e::h`, from a conversation's words.

    This is done only if the conversation has a mark that no other notation uses. Otherwise a colon
    stays, as some languages are spelt with one, and so does a clitic's `=`.
    """
    if not any(_JEFFERSON_ONLY_MARK.search(" ".join(utterance.words)) for utterance in utterances):
        return utterances
    reading.choices["conversation cleaned of Jefferson's marks"] += 1
    return tuple(map(_clean_jefferson_words, utterances))


def _clean_jefferson_words(utterance: Utterance) -> Utterance:
    """Remove Jefferson transcription marks from an utterance, and split words latched by `=`.

    When a word is split, its first piece keeps the word's annotations.
    """
    words = []
    old_indices = []  # for each new word, the index of the word that it came from
    for index, word in enumerate(utterance.words):
        cleaned = _JEFFERSON_MARK.sub("", word)
        parts = [part for part in cleaned.split("=") if any(map(str.isalnum, part))]
        if not parts:  # a word that is all marks
            parts = [cleaned or word]
        for part in parts:
            words.append(part)
            old_indices.append(index)
    if len(words) == len(utterance.words):
        return replace(utterance, words=tuple(words))

    is_first = [current != previous for previous, current in pairwise([-1, *old_indices])]
    word_annotations = {}
    for name, values in utterance.word_annotations.items():
        pairs = zip(old_indices, is_first, strict=True)
        word_annotations[name] = tuple(
            values[old_index] if first else "" for old_index, first in pairs
        )
    confidences = utterance.confidences
    if confidences:
        confidences = tuple(confidences[old_index] for old_index in old_indices)
    return replace(
        utterance,
        words=tuple(words),
        languages=tuple(utterance.languages[old_index] for old_index in old_indices),
        confidences=confidences,
        word_annotations=word_annotations,
    )
