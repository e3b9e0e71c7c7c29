"""What a phrase does to a prediction, found by really removing it."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from sociolect.codeswitch.boundaries import Boundary
from sociolect.codeswitch.phrases import Passage, Phrase
from sociolect.codeswitch.streams import Chunk, Said, Stream, spoken
from sociolect.codeswitch.windows import PHRASE_WORDS, Window
from sociolect.corpora import Conversation

_UTTERANCES = 5  # before the boundary's own, whose phrases the stream model is asked about


class Removal(NamedTuple):
    """A phrase, and the probability of a switch without it.

    Attributes:
        speaker: Whom it describes, or who said it.
        attribute: The attribute that it words, in a prompt.
        utterance: Its utterance's number, in the dialogue.
        estimate: The window model's LIL relevance.
    """

    text: str
    probability: float
    speaker: str
    attribute: str | None = None
    utterance: int | None = None
    estimate: float | None = None


def without(window: Window, phrase: Phrase) -> Window:
    """A window with one of its phrases cut out of the text."""
    if phrase.attribute:
        return window._replace(prompt=Passage(_cut(window.prompt.text, phrase)))
    return window._replace(dialogue=Passage(_cut(window.dialogue.text, phrase)))


def stream_removals(
    stream: Stream,
    conversation: Conversation,
    boundary: Boundary,
    score: Callable[[Sequence[Chunk]], list[float]],
) -> list[Removal]:
    """Remove each recent phrase, from the history too, and each phrase of the speakers' prompts.

    Args:
        stream: A new one.
        conversation: The whole of it.
        boundary: The one to explain.
        score: Gives the probability after each chunk's last word.
    """
    said = [u for u in conversation.utterances if u.number <= boundary.utterance]
    earlier, recent = said[: -_UTTERANCES - 1], said[-_UTTERANCES - 1 :]
    stream.read(spoken(earlier))
    words = [list(utterance.words) for utterance in recent]
    del words[-1][boundary.words :]

    def hear(utterances: Sequence[Sequence[str]]) -> Stream:
        going = stream.copy()
        for utterance, kept in zip(recent, utterances, strict=True):
            going.read(Said(utterance.speaker, word, not n) for n, word in enumerate(kept))
        return going

    found = list(_without_attributes(hear(words)))
    for place, (utterance, own) in enumerate(zip(recent, words, strict=True)):
        for start in range(max(1, len(own) - PHRASE_WORDS + 1)):
            rest = own[:start] + own[start + PHRASE_WORDS :]
            chunk = hear([*words[:place], rest, *words[place + 1 :]]).chunk
            text = " ".join(own[start : start + PHRASE_WORDS])
            if chunk.words:  # else nothing would have been said
                found.append((Removal(text, 0, utterance.speaker, None, utterance.number), chunk))
    probabilities = score([chunk for _, chunk in found])
    return [r._replace(probability=p) for (r, _), p in zip(found, probabilities, strict=True)]


def _without_attributes(stream: Stream) -> Iterator[tuple[Removal, Chunk]]:
    for speaker in (stream.speaker, stream.partner):
        prompt = stream.prompts.get(speaker, Passage())
        for phrase in prompt.phrases:
            shorter = _cut(prompt.text, phrase)
            words = [
                word._replace(
                    prompts=tuple(
                        shorter if who == speaker else text
                        for who, text in zip(word.people, word.prompts, strict=True)
                    )
                )
                for word in stream.chunk.words
            ]
            text = prompt.text[phrase.start : phrase.end]
            yield Removal(text, 0, speaker, phrase.attribute), Chunk(words)


def _cut(text: str, phrase: Phrase) -> str:
    """Without the phrase, or the comma that set it off."""
    before, after = text[: phrase.start], text[phrase.end :]
    if phrase.attribute:
        listed = after.startswith(", ")
        before, after = (before, after[2:]) if listed else (before.removesuffix(", "), after)
    return " ".join((before + after).split())
