"""Measure a phrase's effect on a prediction, by really removing it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

from sociolect.codeswitch.data.boundaries import Boundary
from sociolect.codeswitch.explain.facts import FACTS, Scene
from sociolect.codeswitch.stream.streams import Chunk, Said, Stream, Word, spoken
from sociolect.corpora import Conversation
from sociolect.prediction.explanation import Attribution, largest_first
from sociolect.prediction.phrases import PHRASE_WORDS, Passage

REACH = 40  # words before a boundary, whose phrases a model with history is asked about


class Scorer(Protocol):
    """Gives the probability after each scored word of some chunks."""

    def __call__(self, chunks: Sequence[Chunk], averaged: Sequence[int] = ()) -> list[float]:
        """`averaged` are columns of the history, which are put at their mean in training."""


class Removal(NamedTuple):
    """A phrase, an attribute or a fact of the history, and the probability of a switch without it.

    Attributes:
        speaker: Whom it describes, or who said it.
        attribute: The attribute that it words, in a prompt.
        utterance: Its utterance's number, in the dialogue.
        estimate: What a window model's LIL expects `probability` to be.
        family: The family of a fact of the history.
    """

    text: str
    probability: float
    speaker: str
    attribute: str | None = None
    utterance: int | None = None
    estimate: float | None = None
    family: str | None = None


def attributions_of(
    removals: Sequence[Removal], probability: float, threshold: float
) -> list[Attribution]:
    """Say what each removed thing adds to the probability of a switch, from the largest."""
    return largest_first(
        Attribution(
            text=removal.text,
            speaker=removal.speaker,
            utterance=removal.utterance,
            attribute=removal.attribute,
            adds=probability - removal.probability,
            flips=(removal.probability >= threshold) != (probability >= threshold),
            lil=None if removal.estimate is None else probability - removal.estimate,
            family=removal.family,
        )
        for removal in removals
    )


def stream_removals(
    stream: Stream,
    conversation: Conversation,
    boundaries: Sequence[Boundary],
    score: Scorer,
    features: int,
    languages: Sequence[str],
) -> list[list[Removal]]:
    """For each boundary, remove each recent phrase, each attribute and each fact of the history.

    The model is causal, so one pass without a phrase serves every boundary after it. A phrase
    is removed from the history too.

    Args:
        stream: A stream that has heard nothing yet.
        conversation: The whole of it.
        boundaries: Some that follow one another.
        score: The model.
        features: How many history features the model reads.
        languages: The model's pair.
    """
    places = [(u.number, n + 1) for u in conversation.utterances for n in range(len(u.words))]
    first = places.index(boundaries[0].place[1:])
    words = list(spoken(conversation.utterances))[: first + len(boundaries)]
    start = max(0, first + 1 - REACH)
    stream.read(words[: max(0, start - 1)])

    whole = stream.copy()
    chunks = whole.read(words[max(0, start - 1) :])
    after = dict(enumerate(score(chunks), max(0, start - 1)))
    found: dict[int, list[Removal]] = {place: [] for place in after}
    asked = _ending_with(chunks, len(boundaries))
    for place, removal in _without_attributes(whole.prompts, asked, score):
        found[first + place].append(removal)
    said = {utterance.number: utterance.words for utterance in conversation.utterances}
    scenes = [
        Scene(word.features, *word.people, said[b.utterance][: b.words], languages)
        for word, b in zip(_scored(asked), boundaries, strict=True)
    ]
    for place, removal in _without_facts(scenes, asked, score, features):
        found[first + place].append(removal)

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
        later = list(words[end : begin + REACH])
        ends_utterance = not later or later[0].opens
        if end - begin == PHRASE_WORDS or (opens and ends_utterance):
            yield end, [said._replace(opens=said.opens or opens) for said in later[:1]] + later[1:]
        elif opens:
            yield end, []
        if ends_utterance:
            return


def _ending_with(chunks: Sequence[Chunk], words: int) -> list[Chunk]:
    """Keep the chunks that score the last few words, and make them score no others."""
    kept = []
    for chunk in reversed(chunks):
        if words > 0:
            kept.append(Chunk(chunk.words, min(words, chunk.scored)))
        words -= chunk.scored
    return kept[::-1]


def _scored(chunks: Sequence[Chunk]) -> list[Word]:
    return [word for chunk in chunks for word in chunk.words[-chunk.scored :]]


def _without_facts(
    scenes: Sequence[Scene], chunks: Sequence[Chunk], score: Scorer, features: int
) -> Iterator[tuple[int, Removal]]:
    """Each fact of each scored word's history, put at its mean, by the word's place."""
    for fact in FACTS:
        if columns := fact.columns(features):
            for place, probability in enumerate(score(chunks, columns)):
                scene = scenes[place]
                yield (
                    place,
                    Removal(fact.words(scene), probability, scene.speaker, family=fact.family),
                )


def _without_attributes(
    prompts: Mapping[str, Passage], chunks: Sequence[Chunk], score: Scorer
) -> Iterator[tuple[int, Removal]]:
    """Each removal from the prompt of a scored word's speaker or partner, by the word's place."""
    scored = _scored(chunks)
    for speaker in dict.fromkeys(who for word in scored for who in word.people if who in prompts):
        prompt = prompts[speaker]
        for phrase in prompt.phrases:
            text, shorter = prompt.text[phrase.start : phrase.end], prompt.without(phrase).text
            edited = [
                Chunk([_told(w, speaker, shorter) for w in c.words], c.scored) for c in chunks
            ]
            for place, probability in enumerate(score(edited)):
                if speaker in scored[place].people:
                    yield place, Removal(text, probability, speaker, phrase.attribute)


def _told(word: Word, speaker: str, prompt: str) -> Word:
    own = zip(word.people, word.prompts, strict=True)
    return word._replace(prompts=tuple(prompt if who == speaker else text for who, text in own))
