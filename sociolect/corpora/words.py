"""Cut text into bare words."""

import logging
import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, lru_cache

import regex

from sociolect.corpora.conversation import Conversation, Utterance, with_gaps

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


def as_spoken(talk: Conversation) -> Conversation:
    """A conversation with bare words: no punctuation, and its Chinese cut into words.

    A word that has a language tag is never divided. An utterance with no word left goes.
    """
    unspaced = is_unspaced(" ".join(u.words) for u in talk.utterances if not any(u.languages))
    utterances = tuple([_bare_utterance(said, unspaced) for said in talk.utterances])
    if all(said.words for said in utterances):
        return replace(talk, utterances=utterances)
    kept = (turn for said in utterances for turn in ([said] if said.words else said.gap))
    return replace(talk, utterances=with_gaps(kept))


def bare_words(text: str, unspaced: bool = False) -> list[str]:
    """The words of a text that has no tags. If it is `unspaced`, jieba cuts its Chinese."""
    return [word for token in text.split() for word in _divided(token, unspaced)]


def letters(words: Iterable[str]) -> str:
    """Join the letters and digits of some words, which stay however the words are cut."""
    return "".join(filter(str.isalnum, "".join(words)))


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
    if not (said.confidences or said.word_annotations or any(said.languages)):  # only words move
        words = tuple([word for token in said.words for word in _divided(token, unspaced)])
        return replace(said, words=words, languages=("",) * len(words))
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
        word_annotations={
            name: tuple(own[place] for _, place in found)
            for name, own in said.word_annotations.items()
        },
    )


@cache
def cut_chinese() -> Callable[[str], list[str]]:
    """jieba's function from a text to its words."""
    with warnings.catch_warnings(action="ignore"):  # its source predates newer Pythons
        import jieba

    jieba.setLogLevel(logging.WARNING)
    cut: Callable[[str], list[str]] = jieba.Tokenizer().lcut  # unaffected by a user's dictionary
    return cut
