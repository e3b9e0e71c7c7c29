"""What a phrase does to a prediction, found by really removing it."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from sociolect.codeswitch.data.boundaries import Boundary
from sociolect.codeswitch.data.phrases import PHRASE_WORDS, Passage, Phrase
from sociolect.codeswitch.stream.streams import Chunk, Said, Stream, Word, spoken
from sociolect.codeswitch.window.windows import Window
from sociolect.corpora import Conversation

Scorer = Callable[[Sequence[Chunk]], list[float]]

_REACH = 40  # words before a boundary, whose phrases the stream model is asked about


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
    stream: Stream, conversation: Conversation, boundaries: Sequence[Boundary], score: Scorer
) -> list[list[Removal]]:
    """For each boundary, remove each recent phrase, from the history too, and each attribute.

    The model is causal, so one pass without a phrase serves every boundary after it.

    Args:
        stream: A stream that has heard nothing yet.
        conversation: The whole of it.
        boundaries: Some that follow one another.
        score: Gives the probability after each scored word of some chunks.
    """
    places = [(u.number, n + 1) for u in conversation.utterances for n in range(len(u.words))]
    first = places.index(boundaries[0].place[1:])
    words = list(spoken(conversation.utterances))[: first + len(boundaries)]
    start = max(0, first + 1 - _REACH)
    stream.read(words[: max(0, start - 1)])

    whole = stream.copy()
    chunks = whole.read(words[max(0, start - 1) :])
    after = dict(enumerate(score(chunks), max(0, start - 1)))
    found: dict[int, list[Removal]] = {place: [] for place in after}
    for place, removal in _without_attributes(whole, chunks, score):
        found[min(after) + place].append(removal)

    stream.read(words[max(0, start - 1) : start])
    for begin in range(start, len(words)):
        for end, later in _phrases_from(words, begin):
            text = " ".join(said.word for said in words[begin:end])
            removal = Removal(text, 0, words[begin].speaker, None, places[begin][0])
            if begin:  # else nothing would have been said
                found[end - 1].append(removal._replace(probability=after[begin - 1]))
            for place, probability in enumerate(score(stream.copy().read(later)), end):
                found[place].append(removal._replace(probability=probability))
        stream.add(words[begin])
    return [found[place] for place in range(first, len(words))]


def _phrases_from(words: Sequence[Said], begin: int) -> Iterator[tuple[int, list[Said]]]:
    """Where each phrase that starts at a word ends, and the later words that it is a phrase for.

    An utterance's first few words are a phrase only until it goes on.
    """
    opens = words[begin].opens
    for end in range(begin + 1, min(begin + PHRASE_WORDS, len(words)) + 1):
        later = list(words[end : begin + _REACH])
        ends_utterance = not later or later[0].opens
        if end - begin == PHRASE_WORDS or (opens and ends_utterance):
            yield end, [said._replace(opens=said.opens or opens) for said in later[:1]] + later[1:]
        elif opens:
            yield end, []
        if ends_utterance:
            return


def _without_attributes(
    stream: Stream, chunks: Sequence[Chunk], score: Scorer
) -> Iterator[tuple[int, Removal]]:
    """Each removal from the prompt of a scored word's speaker or partner, by the word's place."""
    scored = [word for chunk in chunks for word in chunk.words[-chunk.scored :]]
    for speaker, prompt in stream.prompts.items():
        for phrase in prompt.phrases:
            text, shorter = prompt.text[phrase.start : phrase.end], _cut(prompt.text, phrase)
            edited = [
                Chunk([_told(w, speaker, shorter) for w in c.words], c.scored) for c in chunks
            ]
            for place, probability in enumerate(score(edited)):
                if speaker in scored[place].people:
                    yield place, Removal(text, probability, speaker, phrase.attribute)


def _told(word: Word, speaker: str, prompt: str) -> Word:
    own = zip(word.people, word.prompts, strict=True)
    return word._replace(prompts=tuple(prompt if who == speaker else text for who, text in own))


def _cut(text: str, phrase: Phrase) -> str:
    """A text without one phrase, or the comma that set it off."""
    before, after = text[: phrase.start], text[phrase.end :]
    if phrase.attribute:
        listed = after.startswith(", ")
        before, after = (before, after[2:]) if listed else (before.removesuffix(", "), after)
    return " ".join((before + after).split())
