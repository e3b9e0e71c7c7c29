"""Segment text into words, in the same way for the classifiers, the pivots and the metrics."""

import regex

from sociolect.corpora.words import load_chinese_segmenter, strip_token
from sociolect.style.settings import Segmentation

# Unlike `re`, `regex` counts a combining mark as part of its word, as Hindi and Arabic need.
_WORD_OR_PUNCTUATION = regex.compile(r"\w+(?:['-]\w+)*|[^\w\s]+")
_CHINESE = regex.compile(r"\p{Han}")
_CHARACTER = regex.compile(r"\X")


def segment(text: str, segmentation: Segmentation, punctuation: bool | None = True) -> list[str]:
    """Split a text into word tokens, by the method that `segmentation` names.

    No token contains a space. Punctuation is kept unless `punctuation` is False.
    """
    tokens = _split_into_tokens(text, segmentation)
    if punctuation is False:
        return [word for word in map(strip_token, tokens) if word]
    return tokens


def _split_into_tokens(text: str, segmentation: Segmentation) -> list[str]:
    """Split a text into word and punctuation tokens, none of which contains a space."""
    match segmentation:
        case "given":
            return text.split()
        case "jieba":
            return " ".join(load_chinese_segmenter()(text)).split()
        case "words":
            normalised = text.lower().replace("’", "'")
            return " ".join(_WORD_OR_PUNCTUATION.findall(normalised)).split()
        case "characters":
            return " ".join(_CHARACTER.findall(text)).split()


def segment_generated(
    text: str, segmentation: Segmentation, punctuation: bool | None = True
) -> list[str]:
    """Split a generated reply into words. Generated Chinese has no spaces, so jieba adds them."""
    if segmentation in ("given", "words") and _CHINESE.search(text):
        text = " ".join(load_chinese_segmenter()(text))
    return segment(text, segmentation, punctuation)
