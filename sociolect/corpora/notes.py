"""Take a transcriber's notes and marks out of speech. Other words in brackets are talk."""

import re
from dataclasses import replace
from itertools import pairwise

from sociolect.corpora.conversation import Utterance
from sociolect.corpora.files import Reading

NOTE = "transcriber's note"
_UNHEARD = (
    r"inaudible|unintelligible|unclear|indistinct|incomprehensible|ininteligible|unverständlich"
    r"|inint|unin"
)
# Only a transcriber writes these. People who chat in writing also write the others.
_OF_TRANSCRIBERS = (
    rf"{_UNHEARD}|cross-?talk|pausa|pause[sd]?|overlap(?:s|ping)?|v(?:ocali[sz]ed)?-noise"
    r"|throat-?clear\w*|blank_audio"
)
_EVENTS = (
    rf"{_OF_TRANSCRIBERS}|laugh\w*|chuckl\w*|giggl\w*|cough\w*|sigh(?:s|ing)?|sniff\w*|sneez\w*"
    r"|breath\w*|inhales?|exhales?|noises?|silence|music|applause|clears throat|unk|x{2,}"
    r"|clicks?|rings|ringing|whispers|whispering|nods|redacted|anonymi[sz]ed|sic"
    r"|risas?|ríe|ruido|música|rires?|lacht|lachen|笑声?|停顿"
)
_LENGTH = r"(?:\.{1,3}|\d{0,2}[.,]\d{1,3} ?s?|\d{1,2} ?s(?:ec\w*)?)"  # of a pause
_INSIDE = r"[^()（）<>\[\]{}]"
_NOTE = re.compile(
    # Those that can be named: an event, perhaps with its time; a pause; a breath; a bracket
    # without a word; and a tag of XML, such as <UNSURE>, whose words stay.
    rf"(?P<named>[(（<\[{{]{{1,2}}\s?(?:{_EVENTS})[\s\d:.,]{{0,14}}/?[)）>\]}}]{{1,2}}"
    rf"|\({_LENGTH}\)|(?<!\S)[.·]h+\b|\[[\s.?…*_-]{{0,9}}\]|\[{_LENGTH}\]|\[[\d:.]*:[\d:.]+\]"
    r"|</[\w-]{1,20}>|<[\w-]{1,20} ?/>|<(?P<tag>[\w-]{1,20})>(?=.{0,2000}</(?P=tag)>))"
    # And those that are guessed.
    rf"|\{{[^{{}}]{{0,300}}\}}|\(\([^()]{{0,300}}\)\)"
    rf"|[(（<\[](?:\w{{1,20}} ){{0,2}}(?:{_EVENTS})\b{_INSIDE}{{0,30}}[)）>\]]"
    r"|\[(?:(?-i:[A-Z]{2,5}):[^\[\]]{0,60}|[^\s\[\]]{0,40}[@{~=][^\s\[\]]{0,40})\]"  # [CS:fre]
    r"|(?<=[^\s(])\([^\W\d_]{4,40}\)(?!\w)",  # the word that was meant, as in famly(family)
    re.IGNORECASE,
)
_TELLTALE = re.compile(
    rf"[(\[<{{](?:\w{{1,20}} )?(?:{_OF_TRANSCRIBERS})\b[^()\[\]<>{{}}]{{0,30}}[)\]>}}]"
    r"|\[laughter\]|<laughter>|\(\.\)|\(0\.\d{1,2}\) \w",
    re.IGNORECASE,
)
_UNTRANSCRIBED = re.compile(rf"\b(?:{_UNHEARD}|x{{2,}}|unk)\b|\(\s*\)|\[\?\]", re.IGNORECASE)
_BRACKET = re.compile(r"[(（\[\]<{]|[.·]h")
_SQUARE = re.compile(r"[\[\]⌈⌉⌊⌋]")
_SHOWS_JEFFERSON = re.compile(r"[^\W\d]::|°[^\W\d]{2}|[↑↓]|\w\(h+\)|[^\W\d][.,?]?=$")
_JEFFERSON = re.compile(r"(?<=[^\W\d]):+|\(h+\)|[°↑↓£<>]")


def without_notes(text: str, reading: Reading) -> str:
    """Transcribed speech without its notes, which are counted, and without square brackets.

    Those also mark overlapping talk, and another language.
    """
    if not _BRACKET.search(text):
        return text

    def drop(note: re.Match[str]) -> str:
        reading.skipped[NOTE] += 1
        if not note["named"]:
            reading.guessed_notes.append(note[0])
        return " "

    return _SQUARE.sub("", _NOTE.sub(drop, text))


def is_untranscribed(text: str) -> bool:
    """Whether a turn that holds only notes stands for talk, as `[inaudible]` does."""
    return bool(_UNTRANSCRIBED.search(text))


def shows_a_transcriber(text: str) -> bool:
    """Whether a text holds a note that nobody would write in a chat."""
    return bool(_BRACKET.search(text) and _TELLTALE.search(text))


def without_marks(utterances: tuple[Utterance, ...], reading: Reading) -> tuple[Utterance, ...]:
    """Clean Jefferson's marks out of a conversation's words, if it shows any that are only his.

    Otherwise a colon stays, as some languages are spelt with one, and so does a clitic's `=`.
    """
    if not any(_SHOWS_JEFFERSON.search(" ".join(utterance.words)) for utterance in utterances):
        return utterances
    reading.choices["conversation cleaned of Jefferson's marks"] += 1
    return tuple(map(_without_jeffersons_marks, utterances))


def _without_jeffersons_marks(utterance: Utterance) -> Utterance:
    """Clean each word, and part those that `=` latches. The first of them keeps any codes."""
    words = []
    sources = []  # the index of each new word's old one
    for index, word in enumerate(utterance.words):
        cleaned = _JEFFERSON.sub("", word)
        parts = [part for part in cleaned.split("=") if any(map(str.isalnum, part))]
        for part in parts or [cleaned or word]:
            words.append(part)
            sources.append(index)
    if len(words) == len(utterance.words):
        return replace(utterance, words=tuple(words))

    is_first = [source != before for before, source in pairwise([-1, *sources])]
    word_annotations = {}
    for name, values in utterance.word_annotations.items():
        pairs = zip(sources, is_first, strict=True)
        word_annotations[name] = tuple(values[source] if first else "" for source, first in pairs)
    confidences = utterance.confidences
    return replace(
        utterance,
        words=tuple(words),
        languages=tuple(utterance.languages[source] for source in sources),
        confidences=tuple(confidences[source] for source in sources) if confidences else (),
        word_annotations=word_annotations,
    )
