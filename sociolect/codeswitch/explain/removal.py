"""Measure what each input adds to a switch prediction, by removing it and predicting again."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

from sociolect.codeswitch.data.boundaries import Boundary
from sociolect.codeswitch.explain.facts import FACTS, BoundaryHistory
from sociolect.codeswitch.stream.streams import Chunk, SpokenWord, Stream, Word, spoken_words
from sociolect.corpora import Conversation, Utterance
from sociolect.prediction.explanation import Attribution, sort_by_effect_size
from sociolect.prediction.phrases import PHRASE_WORDS, Passage

_RECENT_WORDS = 40  # before a boundary; a model with a history is explained by their phrases


class ChunkScorer(Protocol):
    """A chunk scorer is a function that predicts switches for chunks, or runs of words.

    It wraps the causal encoder (the stream model) or the gradient-boosted trees.
    """

    def __call__(self, chunks: Sequence[Chunk], columns_at_mean: Sequence[int] = ()) -> list[float]:
        """Return the probability of a switch after each scored word of some chunks.

        A chunk is a run of words that are encoded together. The model predicts a switch after its
        scored words, and the others are only context. The conversation-history features in
        `columns_at_mean` are set to their training mean.
        """


class Removal(NamedTuple):
    """Hold the probability of a switch after one of the model's inputs is removed.

    The input is a phrase, a speaker attribute, or a fact: a set of related conversation-history
    features.

    Attributes:
        text: What was removed, in words.
        probability: The probability of a switch without it.
        speaker: Whom it describes, or who said it.
        attribute: The attribute that it states, if it is in a prompt.
        utterance: The number of its utterance, if it is in the dialogue.
        estimate: The estimate of `probability` by the phrase-relevance head (LIL), if there is one.
        family: Its broader group of features, such as turn-taking, if it is a fact.
    """

    text: str
    probability: float
    speaker: str
    attribute: str | None = None
    utterance: int | None = None
    estimate: float | None = None
    family: str | None = None


def switch_attributions(
    removals: Sequence[Removal], probability: float, threshold: float
) -> list[Attribution]:
    """Compute what each removed input adds to the probability of a switch, from the largest.

    `removals` has the probability without each input, such as a phrase, and `probability` is that
    with the whole input. A removal that crosses `threshold` is marked as flipping the decision.
    """
    predicts_switch = probability >= threshold
    return sort_by_effect_size(
        Attribution(
            text=removal.text,
            speaker=removal.speaker,
            utterance=removal.utterance,
            attribute=removal.attribute,
            adds=probability - removal.probability,
            flips=(removal.probability >= threshold) != predicts_switch,
            lil=None if removal.estimate is None else probability - removal.estimate,
            family=removal.family,
        )
        for removal in removals
    )


def word_positions_in_utterances(utterances: Iterable[Utterance]) -> Iterator[tuple[int, int]]:
    """Yield each word's utterance number, and its position in that utterance, from 1."""
    for utterance in utterances:
        for position in range(1, len(utterance.words) + 1):
            yield utterance.number, position


def stream_removals(
    stream: Stream,
    conversation: Conversation,
    boundaries: Sequence[Boundary],
    score: ChunkScorer,
    n_features: int,
    languages: Sequence[str],
) -> list[list[Removal]]:
    """Predict a switch at each word boundary again, with each input removed in turn.

    The inputs are the speakers' attributes, the sets of conversation-history features, and the
    recent phrases. The result has a list for each boundary.

    Args:
        stream: Turns words into the model's input. It must have read none yet.
        conversation: The whole conversation.
        boundaries: Consecutive boundaries of that conversation.
        score: The model.
        n_features: How many history features the model reads.
        languages: The model's two languages.
    """
    # Every index here counts the conversation's words. A boundary has that of the word before it.
    places = list(word_positions_in_utterances(conversation.utterances))
    first_boundary = places.index((boundaries[0].utterance, boundaries[0].words))
    words = list(spoken_words(conversation.utterances))[: first_boundary + len(boundaries)]
    first_removable = max(0, first_boundary + 1 - _RECENT_WORDS)
    # Removing a phrase that ends at a boundary leaves the prediction from before the phrase.
    first_scored = max(0, first_removable - 1)
    stream.read(words[:first_scored])

    intact_stream = stream.copy()
    intact_chunks = intact_stream.read(words[first_scored:])
    probability_after = dict(enumerate(score(intact_chunks), start=first_scored))
    boundary_chunks = _score_only_last_words(intact_chunks, len(boundaries))

    removals_at: dict[int, list[Removal]] = defaultdict(list)
    for offset, removal in _remove_attributes(intact_stream.prompts, boundary_chunks, score):
        removals_at[first_boundary + offset].append(removal)
    histories = _boundary_histories(
        conversation, boundaries, _scored_words(boundary_chunks), languages
    )
    for offset, removal in _ablate_feature_sets(histories, boundary_chunks, score, n_features):
        removals_at[first_boundary + offset].append(removal)

    stream.read(words[first_scored:first_removable])
    for start in range(first_removable, len(words)):
        utterance_number, _ = places[start]
        for stop, later_words in _phrases_starting_at(words, start):
            # The model is causal, so one pass without a phrase serves every boundary after it.
            # The phrase is missing from that pass's history too.
            later_probabilities = score(stream.copy().read(later_words))
            probability_without = dict(enumerate(later_probabilities, start=stop))
            if start > 0:  # or else no word would be left to predict from
                probability_without[stop - 1] = probability_after[start - 1]
            text = " ".join(word.word for word in words[start:stop])
            for index, probability in probability_without.items():
                removals_at[index].append(
                    Removal(text, probability, words[start].speaker, utterance=utterance_number)
                )
        stream.add(words[start])
    return [removals_at[index] for index in range(first_boundary, len(words))]


def _phrases_starting_at(
    words: Sequence[SpokenWord], start: int
) -> Iterator[tuple[int, list[SpokenWord]]]:
    """Yield the phrases that begin at `words[start]`, each to be deleted to explain predictions.

    A phrase is `PHRASE_WORDS` words of one utterance, or a whole utterance that is shorter.

    Yields:
        (stop, later words). The phrase is `words[start:stop]`. The later words are those after it
        that the model rereads with the phrase deleted, predicting a code-switch after each.

        An utterance's first few words also count as a phrase while they are fewer than
        `PHRASE_WORDS`. Unless the utterance ends there, they explain only the prediction right
        after them, so they come with no later words.
    """
    opens_utterance = words[start].opens
    last_stop = min(start + PHRASE_WORDS, len(words))
    for stop in range(start + 1, last_stop + 1):
        later_words = list(words[stop : start + _RECENT_WORDS])
        ends_utterance = not later_words or later_words[0].opens
        is_full_length = stop - start == PHRASE_WORDS
        if is_full_length or (opens_utterance and ends_utterance):
            if opens_utterance and later_words:  # without the phrase, the next word opens it
                later_words[0] = later_words[0]._replace(opens=True)
            yield stop, later_words
        elif opens_utterance:
            yield stop, []
        if ends_utterance:
            return


def _score_only_last_words(chunks: Sequence[Chunk], n_words: int) -> list[Chunk]:
    """Cut down some chunks so that a switch is predicted after only the last `n_words` words.

    A chunk is a run of consecutive words that are encoded together. Chunks that predict after none
    of those words are dropped.
    """
    last_first = []
    n_words_left = n_words
    for chunk in reversed(chunks):
        if n_words_left > 0:
            last_first.append(Chunk(chunk.words, scored=min(n_words_left, chunk.scored)))
        n_words_left -= chunk.scored
    return last_first[::-1]


def _scored_words(chunks: Sequence[Chunk]) -> list[Word]:
    return [word for chunk in chunks for word in chunk.scored_words]


def _boundary_histories(
    conversation: Conversation,
    boundaries: Sequence[Boundary],
    last_words: Sequence[Word],
    languages: Sequence[str],
) -> list[BoundaryHistory]:
    """Collect each word boundary's history features, speakers and utterance so far.

    Explanations need these to put the features into sentences. `last_words` has the model's input
    for the word before each boundary.
    """
    words_of = {utterance.number: utterance.words for utterance in conversation.utterances}
    histories = []
    for boundary, last_word in zip(boundaries, last_words, strict=True):
        speaker, partner = last_word.people
        utterance_so_far = words_of[boundary.utterance][: boundary.words]
        histories.append(
            BoundaryHistory(last_word.features, speaker, partner, utterance_so_far, languages)
        )
    return histories


def _ablate_feature_sets(
    histories: Sequence[BoundaryHistory],
    chunks: Sequence[Chunk],
    score: ChunkScorer,
    n_features: int,
) -> Iterator[tuple[int, Removal]]:
    """Predict switches again with each set of conversation-history features set to its mean.

    For each set and each word boundary, yield the boundary's index in `histories`, and a `Removal`
    with the new probability of a switch and a sentence on what the ablated features said.

    Args:
        histories: Each boundary's feature values, speakers and words, which that sentence is made
            of.
        chunks: The model's input, as runs of words that are encoded together.
        score: Returns each boundary's probability of a switch, given the input and the feature
            columns to ablate.
        n_features: How many history features the model reads.
    """
    for fact in FACTS:
        columns = fact.columns(n_features)
        if not columns:
            continue
        for index, probability in enumerate(score(chunks, columns)):
            history = histories[index]
            yield (
                index,
                Removal(fact.describe(history), probability, history.speaker, family=fact.family),
            )


def _remove_attributes(
    prompts: Mapping[str, Passage], chunks: Sequence[Chunk], score: ChunkScorer
) -> Iterator[tuple[int, Removal]]:
    """Cut each attribute from each speaker's description in turn, and predict switches again.

    Yield (index, removal) for each predicted word whose speaker, or previous speaker, is the one
    described. The index counts all the words after which a switch is predicted, and the removal has
    the probability without the attribute. `prompts` has the descriptions by speaker, `chunks` is
    the model's input, and `score` is the model.
    """
    scored_words = _scored_words(chunks)
    speakers = dict.fromkeys(code for word in scored_words for code in word.people)
    for speaker in speakers:
        if speaker not in prompts:
            continue
        prompt = prompts[speaker]
        for phrase in prompt.phrases:
            text = prompt.text[phrase.start : phrase.end]
            shorter_prompt = prompt.without(phrase).text
            edited_chunks = [_replace_prompt(chunk, speaker, shorter_prompt) for chunk in chunks]
            for index, probability in enumerate(score(edited_chunks)):
                if speaker in scored_words[index].people:
                    yield index, Removal(text, probability, speaker, attribute=phrase.attribute)


def _replace_prompt(chunk: Chunk, speaker: str, new_prompt: str) -> Chunk:
    """Copy a chunk (a run of input words), with `new_prompt` as one speaker's description."""
    words = []
    for word in chunk.words:
        prompts = tuple(
            new_prompt if code == speaker else prompt
            for code, prompt in zip(word.people, word.prompts, strict=True)
        )
        words.append(word._replace(prompts=prompts))
    return Chunk(words, chunk.scored)
