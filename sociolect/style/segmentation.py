"""Cut text into the words that classifiers, pivots and metrics share."""

import regex

from sociolect.corpora.words import bare, cut_chinese
from sociolect.style.settings import Segmentation

# Unlike `re`, `regex` counts a combining mark as part of its word, as Hindi and Arabic need.
_WORD = regex.compile(r"\w+(?:['-]\w+)*|[^\w\s]+")
_CHINESE = regex.compile(r"\p{Han}")
_CHARACTER = regex.compile(r"\X")


def segment(text: str, segmentation: Segmentation, punctuation: bool | None = True) -> list[str]:
    """The words of a text. None holds a space. Only a `punctuation` of False drops that."""
    tokens = _tokens(text, segmentation)
    return [word for word in map(bare, tokens) if word] if punctuation is False else tokens


def _tokens(text: str, segmentation: Segmentation) -> list[str]:
    match segmentation:
        case "given":
            return text.split()
        case "jieba":
            return " ".join(cut_chinese()(text)).split()
        case "words":
            return " ".join(_WORD.findall(text.lower().replace("’", "'"))).split()
        case "characters":
            return " ".join(_CHARACTER.findall(text)).split()


def segment_generated(
    text: str, segmentation: Segmentation, punctuation: bool | None = True
) -> list[str]:
    """The words of a generated text. Its Chinese has no spaces to cut at, so jieba adds them."""
    if segmentation in ("given", "words") and _CHINESE.search(text):
        text = " ".join(cut_chinese()(text))
    return segment(text, segmentation, punctuation)
