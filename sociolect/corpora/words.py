"""Split text into words without punctuation, and segment Chinese into words."""

import logging
import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, lru_cache

import regex

from sociolect.corpora.conversation import Conversation, Utterance, with_gaps

# Signs that a word may start or end with are excepted: @ana, #tbt, 50%, 'cause, C++.
_PUNCTUATION = r"[[\p{P}\p{S}\p{Cf}\p{Cc}\uFE0F]--[@#%&'_=+\p{Sc}]]"
_OUTER_PUNCTUATION = regex.compile(rf"(?V1)^{_PUNCTUATION}++|(?<!{_PUNCTUATION}){_PUNCTUATION}++$")
# Most utterances are in Latin letters with no punctuation, and this finds them quickly.
_PLAIN_WORDS = re.compile(r"[0-9A-Za-zÀ-ÖØ-öø-ɏ]+(?:[ '_][0-9A-Za-zÀ-ÖØ-öø-ɏ]+)*")
_HAN = regex.compile(r"\p{Han}+")
_STICKER = regex.compile(r"(\[\p{Han}{1,8}\])")  # as Weibo writes one
_SPACED_HAN = regex.compile(r"\p{Han} \p{Han}")
_BETWEEN_WORDS = regex.compile(
    r"(?V1)[—–―…，。、；：？！“”«»（）《》「」¿¡]|--|\.\.\.|(?<=\p{L})[,;?!](?=\p{L})"
    r"|(?<=\p{Han})(?=[^\p{Han}\p{Hiragana}\p{Katakana}])"
    r"|(?<=[^\p{Han}\p{Hiragana}\p{Katakana}])(?=\p{Han})"
)
_MAX_SEGMENTED_LENGTH = 3  # mean characters between the spaces of Chinese that is cut into words
_MAX_NESTED_QUOTES = 3


def strip_punctuation(conversation: Conversation) -> Conversation:
    """Return a conversation without punctuation, and with its Chinese segmented into words.

    A word that has a language tag is never divided. An utterance with no word left is dropped.
    """
    needs_segmenting = is_unsegmented_chinese(
        " ".join(utterance.words)
        for utterance in conversation.utterances
        if not any(utterance.languages)
    )
    utterances = [
        _without_punctuation(utterance, needs_segmenting) for utterance in conversation.utterances
    ]
    if all(utterance.words for utterance in utterances):
        return replace(conversation, utterances=tuple(utterances))
    turns: list[Utterance | str] = []
    for utterance in utterances:
        if utterance.words:
            turns.append(utterance)
        else:  # the untranscribed turns before it now stand before the next utterance
            turns += utterance.gap
    return replace(conversation, utterances=with_gaps(turns))


def split_words(text: str, needs_segmenting: bool = False) -> list[str]:
    """Split a text into words without punctuation. With `needs_segmenting`, segment its Chinese."""
    return [word for token in text.split() for word in _split_token(token, needs_segmenting)]


def letters(words: Iterable[str]) -> str:
    """Join the letters and digits of some words, to compare texts however they are tokenised."""
    return "".join(filter(str.isalnum, "".join(words)))


def is_unsegmented_chinese(texts: Iterable[str]) -> bool:
    """Return whether the texts hold Chinese that has yet to be segmented into words."""
    text = "\n".join(text for text in texts if not text.isascii())
    han_runs = _HAN.findall(text)
    if not han_runs:
        return False
    has_long_runs = sum(map(len, han_runs)) >= _MAX_SEGMENTED_LENGTH * len(han_runs)
    return has_long_runs or not _SPACED_HAN.search(text)


@lru_cache(2**17)
def strip_token(token: str) -> str:
    """Strip the punctuation around a token. The result is empty if it has no letter or digit."""
    if token.isalnum():
        return token
    token = token.replace("’", "'").replace("‘", "'")
    word = _restore_brackets(_OUTER_PUNCTUATION.sub("", token), token)
    for _ in range(_MAX_NESTED_QUOTES):
        if len(word) > 2 and word[0] == word[-1] == "'":
            word = _OUTER_PUNCTUATION.sub("", word.strip("'"))
    if word.endswith("'") and not word[-2:-1].isalnum():  # a quotation's end, as in: home.'
        word = _OUTER_PUNCTUATION.sub("", word.rstrip("'"))
    return word if any(map(str.isalnum, word)) else ""


def _restore_brackets(word: str, token: str) -> str:
    """Put back the brackets that belong to a stripped word, as in `(s)he` and chat's `[smile]`."""
    if f"[{word}]" in token:
        return f"[{word}]"
    for opening, closing in ("()", "[]", "<>", "{}"):
        brackets = [character for character in word if character in (opening, closing)]
        if not brackets:
            continue
        lacks_opening = brackets[0] == closing and opening + word in token
        lacks_closing = brackets[-1] == opening and word + closing in token
        if lacks_opening:
            word = opening + word
        if lacks_closing:
            word += closing
    return word


@lru_cache(2**17)
def _split_token(token: str, needs_segmenting: bool) -> Sequence[str]:
    """Split a token, which has no spaces, into words without punctuation.

    A Weibo emoticon, written as Chinese in square brackets, stays whole. With `needs_segmenting`,
    other Chinese is segmented into words.
    """
    words: list[str] = []
    for part in _STICKER.split(token):
        if _STICKER.fullmatch(part):
            words.append(part)
            continue
        for piece in _BETWEEN_WORDS.split(part):
            if needs_segmenting and _HAN.fullmatch(piece):
                words += map(strip_token, load_chinese_segmenter()(piece))
            else:
                words.append(strip_token(piece))
    return tuple(filter(None, words))


def _without_punctuation(utterance: Utterance, needs_segmenting: bool) -> Utterance:
    """Strip and split an utterance's tokens. Each word keeps its token's tag and annotations."""
    if _PLAIN_WORDS.fullmatch(" ".join(utterance.words)):
        return utterance
    words: list[str] = []
    if not (utterance.confidences or utterance.word_annotations or any(utterance.languages)):
        for token in utterance.words:  # a quicker way, with nothing to keep aligned
            words += _split_token(token, needs_segmenting)
        return replace(utterance, words=tuple(words), languages=("",) * len(words))

    token_indices = []  # for each word, the index of the token that it came from
    for index, (token, tag) in enumerate(zip(utterance.words, utterance.languages, strict=True)):
        token_words = [strip_token(token)] if tag else _split_token(token, needs_segmenting)
        for word in filter(None, token_words):
            words.append(word)
            token_indices.append(index)
    if tuple(words) == utterance.words:
        return utterance
    confidences = utterance.confidences
    if confidences:
        confidences = tuple(confidences[index] for index in token_indices)
    return replace(
        utterance,
        words=tuple(words),
        languages=tuple(utterance.languages[index] for index in token_indices),
        confidences=confidences,
        word_annotations={
            name: tuple(values[index] for index in token_indices)
            for name, values in utterance.word_annotations.items()
        },
    )


@cache
def load_chinese_segmenter() -> Callable[[str], list[str]]:
    """Load jieba, and return its function that segments a Chinese text into words."""
    with warnings.catch_warnings(action="ignore"):  # its source predates newer Pythons
        import jieba

    jieba.setLogLevel(logging.WARNING)
    segment: Callable[[str], list[str]] = jieba.Tokenizer().lcut  # without a user's dictionary
    return segment
