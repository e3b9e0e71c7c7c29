"""Cut text into words, and take a transcriber's notes, such as `[inaudible]`, out of speech."""

import logging
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, lru_cache

import regex

from sociolect.corpora.conversation import Conversation, Utterance

# A word may start or end with these: @ana, #tbt, 50%, 'cause, C++.
_EDGE = r"[[\p{P}\p{S}\p{Cf}\p{Cc}\uFE0F]--[@#%&'_=+\p{Sc}]]"
_EDGES = regex.compile(rf"(?V1)^{_EDGE}++|(?<!{_EDGE}){_EDGE}++$")
_PLAIN = re.compile(r"[0-9A-Za-zÀ-ÖØ-öø-ɏ]+(?:[ '_][0-9A-Za-zÀ-ÖØ-öø-ɏ]+)*")  # most talk, quickly
_HAN = regex.compile(r"\p{Han}+")
_STICKER = regex.compile(r"(\[\p{Han}{1,8}\])")  # as Weibo writes one
_SPACED_HAN = regex.compile(r"\p{Han} \p{Han}")
_BETWEEN_WORDS = regex.compile(
    r"(?V1)[—–―…，。、；：？！“”«»（）《》「」¿¡]|--|\.\.\.|(?<=\p{L})[,;?!](?=\p{L})"
    r"|(?<=\p{Han})(?=[^\p{Han}\p{Hiragana}\p{Katakana}])"
    r"|(?<=[^\p{Han}\p{Hiragana}\p{Katakana}])(?=\p{Han})"
)
_LONGEST_SPACED = 3  # mean characters between the spaces of Chinese that is cut into words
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


def as_spoken(talk: Conversation) -> Conversation:
    """A conversation with bare words: no punctuation, and its Chinese cut into words.

    A word that has a language tag is never divided. An utterance with no word left goes.
    """
    unspaced = is_unspaced(" ".join(u.words) for u in talk.utterances if not any(u.languages))
    utterances = (_bare_utterance(said, unspaced) for said in talk.utterances)
    return replace(talk, utterances=tuple(said for said in utterances if said.words))


def bare_words(text: str, unspaced: bool = False) -> list[str]:
    """The words of a text that has no tags. If it is `unspaced`, jieba cuts its Chinese."""
    return [word for token in text.split() for word in _divided(token, unspaced)]


def is_unspaced(texts: Iterable[str]) -> bool:
    """Whether some texts hold Chinese that has yet to be cut into words."""
    text = "\n".join(text for text in texts if not text.isascii())
    if not (runs := _HAN.findall(text)):
        return False
    return sum(map(len, runs)) >= _LONGEST_SPACED * len(runs) or not _SPACED_HAN.search(text)


@lru_cache(2**17)
def bare(token: str) -> str:
    """A token without the punctuation around it; nothing if it has no letter or digit."""
    if token.isalnum():
        return token
    token = token.replace("’", "'").replace("‘", "'")
    word = _with_partners(_EDGES.sub("", token), token)
    for _ in range(3):  # quotations within quotations
        if len(word) > 2 and word[0] == word[-1] == "'":
            word = _EDGES.sub("", word.strip("'"))
    if word.endswith("'") and not word[-2:-1].isalnum():  # a quotation's end, as in: home.'
        word = _EDGES.sub("", word.rstrip("'"))
    return word if any(map(str.isalnum, word)) else ""


def _with_partners(word: str, token: str) -> str:
    """A word with the brackets that belong to it, as in `(s)he` and chat's `[smile]`."""
    if f"[{word}]" in token:
        return f"[{word}]"
    for opening, closing in ("()", "[]", "<>", "{}"):
        inner = [sign for sign in word if sign in (opening, closing)]
        before = opening * (inner[:1] == [closing] and opening + word in token)
        word = before + word + closing * (inner[-1:] == [opening] and word + closing in token)
    return word


@lru_cache(2**17)
def _divided(token: str, unspaced: bool) -> Sequence[str]:
    if len(around := _STICKER.split(token)) > 1:
        parts = ([part] if n % 2 else _divided(part, unspaced) for n, part in enumerate(around))
        return tuple(word for part in parts for word in part)
    pieces = _BETWEEN_WORDS.split(token)
    if unspaced:
        pieces = [w for p in pieces for w in (cut_chinese()(p) if _HAN.fullmatch(p) else [p])]
    return tuple(filter(None, map(bare, pieces)))


def _bare_utterance(said: Utterance, unspaced: bool) -> Utterance:
    if _PLAIN.fullmatch(" ".join(said.words)):
        return said
    found = [
        (word, place)
        for place, (token, tag) in enumerate(zip(said.words, said.languages, strict=True))
        for word in ([bare(token)] if tag else _divided(token, unspaced))
        if word
    ]
    if (words := tuple(word for word, _ in found)) == said.words:
        return said
    return replace(
        said,
        words=words,
        languages=tuple(said.languages[place] for _, place in found),
        confidences=said.confidences and tuple(said.confidences[place] for _, place in found),
    )


@cache
def cut_chinese() -> Callable[[str], list[str]]:
    """jieba's function from a text to its words."""
    with warnings.catch_warnings(action="ignore"):  # its source predates newer Pythons
        import jieba

    jieba.setLogLevel(logging.WARNING)
    cut: Callable[[str], list[str]] = jieba.Tokenizer().lcut  # unaffected by a user's dictionary
    return cut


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
