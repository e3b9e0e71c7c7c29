"""Take a transcriber's notes, such as `[inaudible]` and `(pause 0.28)`, out of speech."""

import re
from collections import Counter

NOTE = "transcriber's note"
# Only a transcriber writes these. People who chat in writing also write the others.
_OF_TRANSCRIBERS = (
    r"inaudible|unintelligible|unclear|indistinct|incomprehensible|cross-?talk|pausa|pause[sd]?"
    r"|ininteligible|unverständlich|inint|overlap(?:s|ping)?|vocali[sz]ed-noise|throat-?clear\w*"
)
_EVENTS = (
    rf"{_OF_TRANSCRIBERS}|laugh\w*|chuckl\w*|giggl\w*|cough\w*|sigh(?:s|ing)?|sniff\w*|sneez\w*"
    r"|breath\w*|inhales?|exhales?|noises?|silence|music|applause|clears throat|unk|x{2,}"
    r"|risas?|ríe|rires?|lacht|lachen|笑声?|停顿"
)
_LENGTH = r"(?:\.{1,3}|\d{0,2}[.,]\d{1,3} ?s?|\d{1,2} ?s(?:ec\w*)?)"  # of a pause
_NOTE = re.compile(
    r"(?<!\w)\[[^\[\]]{0,300}\]|\[[^\[\]]{0,300}\](?![A-Za-z])|\{[^{}]{0,300}\}|\(\([^()]{0,300}\)\)"
    rf"|[(（<](?:\w{{1,20}} ){{0,2}}(?:{_EVENTS})\b[^()（）<>]{{0,30}}[)）>]|\({_LENGTH}\)"
    r"|(?<=[^\s(])\([^\W\d_]{4,40}\)(?!\w)",  # the word that was meant, as in famly(family)
    re.IGNORECASE,
)
_TELLTALE = re.compile(
    rf"[(\[<{{](?:\w{{1,20}} )?(?:{_OF_TRANSCRIBERS})\b[^()\[\]<>{{}}]{{0,30}}[)\]>}}]"
    r"|\[laughter\]|<laughter>|\(\.\)|\(0\.\d{1,2}\) \w",
    re.IGNORECASE,
)
_BRACKET = re.compile(r"[(（\[<{]")


def without_notes(text: str, skipped: Counter[str]) -> str:
    """Transcribed speech without its notes, which are counted."""
    if not _BRACKET.search(text):
        return text
    text, notes = _NOTE.subn(" ", text)
    skipped[NOTE] += notes
    return text


def shows_a_transcriber(text: str) -> bool:
    """Whether a text holds a note that nobody would write in a chat."""
    return bool(_BRACKET.search(text) and _TELLTALE.search(text))
