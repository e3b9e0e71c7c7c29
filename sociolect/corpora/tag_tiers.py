"""The tier in which `tag` gives its tags back to ELAN and CHAT, as `my/eng/0.99 casa/spa`."""

import re
from dataclasses import replace

from sociolect.corpora.conversation import Utterance
from sociolect.corpora.files import Reading
from sociolect.corpora.languages import language_tag

CHAT_TIER, ELAN_TYPE = "%xlang", "sociolect-languages"
_ENTRY = re.compile(r"(.+)/([^/\d][^/]*)(?:/([01](?:\.\d+)?))?")


def tier_text(said: Utterance) -> str:
    """Each word with its tag and, if that is a model's, its confidence."""
    confidences = said.confidences or (None,) * len(said.words)
    return " ".join(
        f"{word}/{tag}" + ("" if sure is None else f"/{sure:g}")
        for word, tag, sure in zip(said.words, said.languages, confidences, strict=True)
    )


def with_tier(said: Utterance, text: str, reading: Reading) -> Utterance:
    """An utterance with a tier's words and tags, unless it has been changed since."""
    entries = [entry.groups() for entry in map(_ENTRY.fullmatch, text.split()) if entry]
    words = tuple(entry[0] for entry in entries)
    if _letters(words) != _letters(said.words) or not entries:
        reading.skipped["tier of tags whose utterance now has other words"] += 1
        return said
    confidences = tuple(float(sure) if sure else None for _, _, sure in entries)
    return replace(
        said,
        words=words,
        languages=tuple(language_tag(tag) for _, tag, _ in entries),
        confidences=confidences if any(sure is not None for sure in confidences) else (),
        word_annotations=said.word_annotations if len(words) == len(said.words) else {},
    )


def _letters(words: tuple[str, ...]) -> list[str]:
    return list(filter(str.isalnum, "".join(words)))
