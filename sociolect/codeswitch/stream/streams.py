"""Read a conversation as the stream model does: word by word, into overlapping chunks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
from transformers import PreTrainedTokenizerBase

from sociolect.codeswitch.data.history import N_HISTORY_FEATURES, Features, History
from sociolect.codeswitch.data.lexicon import Lexicon
from sociolect.corpora import Speaker, Utterance
from sociolect.errors import SociolectError
from sociolect.prediction.phrases import END_OF_TURN, END_OF_UTTERANCE, Passage
from sociolect.prediction.prompts import Prompter

_MAX_WORD_TOKENS = 15  # with its marker, a word then fits the smallest chunk beside the overlap
_OVERLAP_SHARE = 1 / 8  # of a chunk, which repeats the end of the chunk before
_TOKEN_CACHE_SIZE = 100_000  # words and prompts
_NAME_IN_PROMPT = "This person"  # a real id would let the model recognise its training speakers
_NO_PROMPTS: tuple[str, ...] = ("", "")
_NO_FEATURES = np.zeros(N_HISTORY_FEATURES, np.float32)


class SpokenWord(NamedTuple):
    """Hold a word of a transcript, with its speaker and whether it opens an utterance."""

    speaker: str
    word: str
    opens: bool


class Word(NamedTuple):
    """Hold the model's input for one word.

    Attributes:
        tokens: The word's token ids. A separator token comes first if the word opens an utterance.
        features: The numbers that describe the conversation so far, up to and including the word.
        people: The ids of its speaker and of the previous speaker.
        prompts: The descriptions of those two people, each of which may be empty.
    """

    tokens: tuple[int, ...]
    features: Features
    people: tuple[str, str]
    prompts: tuple[str, ...]


@dataclass(eq=False)
class Chunk:
    """A chunk is a run of consecutive words that a switch model encodes together.

    Attributes:
        scored: After how many of its last words a switch is predicted. The rest are context.
    """

    words: list[Word]
    scored: int = 0

    @property
    def scored_words(self) -> list[Word]:
        """Return the words after which a switch is predicted. Earlier ones are only context."""
        return self.words[len(self.words) - self.scored :]


class Markers(NamedTuple):
    """Hold the ids of the tokens that separate utterances and turns."""

    end_of_utterance: int
    end_of_turn: int


def spoken_words(utterances: Iterable[Utterance]) -> Iterator[SpokenWord]:
    """Yield each word of some utterances, in order."""
    for utterance in utterances:
        for index, word in enumerate(utterance.words):
            yield SpokenWord(utterance.speaker, word, opens=index == 0)


class StreamReader:
    """Hold the tokenizer and the settings that turn words into a switch model's input chunks.

    A chunk is a run of consecutive words that are encoded together.

    Args:
        tokenizer: The encoder's, with the utterance markers. Without one, as for the trees, every
            word is the same token.
        prompter: Describes each speaker, if prompts are used.
        context: Forget all but this many earlier utterances.
        max_tokens: The most tokens in a chunk.

    Attributes:
        max_encoder_tokens: The most tokens that the encoder can read.
        start_token: The id of the token that starts a chunk or a prompt.
        tokens: Returns the token ids of a word or a prompt, from a cache.
    """

    def __init__(
        self,
        tokenizer: PreTrainedTokenizerBase | None,
        prompter: Prompter | None,
        context: int | None,
        max_tokens: int,
    ) -> None:
        self.tokenizer = tokenizer
        self.prompter = prompter
        self.context = context
        if tokenizer is None:
            self.max_encoder_tokens = max_tokens
            self.start_token = 0
            self.markers = Markers(end_of_utterance=1, end_of_turn=2)
        else:
            self.max_encoder_tokens = tokenizer.model_max_length
            self.start_token = tokenizer.cls_token_id or tokenizer.bos_token_id or 0
            self.markers = _find_markers(tokenizer)
        self.max_tokens = min(max_tokens, self.max_encoder_tokens)
        self.tokens = lru_cache(_TOKEN_CACHE_SIZE)(self._tokenise)

    def _tokenise(self, text: str) -> tuple[int, ...]:
        """Tokenise a word or a prompt alone, so that no later word can change its tokens."""
        if self.tokenizer is None:
            return (0,)
        encoding = self.tokenizer(
            f" {text}", add_special_tokens=False, split_special_tokens=True, verbose=False
        )
        if not encoding["input_ids"]:
            return (self.tokenizer.unk_token_id or 0,)
        return tuple(encoding["input_ids"])


def _find_markers(tokenizer: PreTrainedTokenizerBase) -> Markers:
    """Return the ids of the end-of-utterance and end-of-turn tokens; raise if one is missing."""
    markers = [END_OF_UTTERANCE, END_OF_TURN]
    added_vocabulary = tokenizer.get_added_vocab()
    if not all(marker in added_vocabulary for marker in markers):
        raise SociolectError(
            "a stream needs one token for the end of an utterance, and one for that of a turn. "
            f"Call tokenizer.add_tokens({markers}), and resize your model's embeddings."
        )
    return Markers(added_vocabulary[END_OF_UTTERANCE], added_vocabulary[END_OF_TURN])


class Stream:
    """Turn one conversation into a switch model's input word by word, for batches or live use.

    The input is a series of chunks, each a run of words that are encoded together.

    Args:
        reader: Turns words into chunks as the run was trained to read them.
        lexicon: The training word counts behind the features of the conversation so far. Without
            one, those features are zero.
        speakers: Their attributes go into the prompts, which describe each speaker to the model.
        slide: With a limit on context, give each utterance the most earlier utterances allowed.
            Otherwise start afresh once the limit is reached, which is quicker for training: no word
            is read twice.

    Attributes:
        chunk: The model's input for scoring the boundary after the latest word.
        prompts: The prompt about each speaker who has spoken.
        speaker: Who said the latest word.
        partner: Who spoke before that speaker.
    """

    def __init__(
        self,
        reader: StreamReader,
        lexicon: Lexicon | None,
        speakers: Mapping[str, Speaker],
        slide: bool = True,
    ) -> None:
        self.reader = reader
        self.lexicon = lexicon
        self.speakers = speakers
        self.prompts: dict[str, Passage] = {}
        self._slide = slide
        self._recent_utterances: list[list[SpokenWord]] = []
        self._reset()

    def add(self, word: SpokenWord) -> Chunk:
        """Add the next spoken word, and return the model's input to predict a switch after it.

        That input holds the word and the earlier words in the model's context. Later calls extend
        it in place, until a limit on its length or context starts a new one.
        """
        context = self.reader.context
        if context is not None:
            if word.opens:
                if len(self._recent_utterances) > context:
                    self._forget_old_utterances()
                self._recent_utterances.append([])
            self._recent_utterances[-1].append(word)
        self._append(word)
        self.chunk.scored += 1
        return self.chunk

    def read(self, words: Iterable[SpokenWord]) -> list[Chunk]:
        """Add a conversation's next words, and return model inputs to predict a switch after each.

        Each input is a chunk: a run of consecutive words that are encoded together. The list has
        every chunk that took any of `words`, once each and in order.
        """
        return list(dict.fromkeys(map(self.add, words)))

    def copy(self) -> Self:
        """Return a copy to which words can be added without changing this conversation so far."""
        other = copy(self)
        other.prompts = dict(self.prompts)
        other.chunk = Chunk(list(self.chunk.words))
        other._recent_utterances = [list(words) for words in self._recent_utterances]
        other._history = self._history.copy() if self._history else None
        return other

    def _reset(self) -> None:
        """Forget all the words so far, but keep the speakers' descriptions and speaking order."""
        self.chunk = Chunk([])
        self.speaker = ""
        self.partner = ""
        self._n_chunk_tokens = 1  # the start token
        self._history = History(self.lexicon) if self.lexicon else None

    def _forget_old_utterances(self) -> None:
        """Drop the oldest utterance from the model's context, and rebuild its input from the rest.

        If the stream was made with `slide=False`, drop all the utterances instead.
        """
        self._recent_utterances = self._recent_utterances[1:] if self._slide else []
        self._reset()
        for word in chain.from_iterable(self._recent_utterances):
            self._append(word)

    def _append(self, word: SpokenWord) -> None:
        """Add a word to the encoder's input, and update the features of the conversation so far.

        The word is only context: it is not marked as one after which to predict a switch.
        """
        reader = self.reader
        speaker, text, opens_utterance = word
        is_new_turn = speaker != self.speaker
        tokens = reader.tokens(text)[:_MAX_WORD_TOKENS]
        if opens_utterance:
            marker = reader.markers.end_of_turn if is_new_turn else reader.markers.end_of_utterance
            tokens = (marker, *tokens)
        if is_new_turn:
            self.partner = self.speaker
            self.speaker = speaker
        if reader.prompter and speaker not in self.prompts:
            anonymous = replace(self.speakers.get(speaker, Speaker(speaker)), id=_NAME_IN_PROMPT)
            speaking_rank = len(self.prompts)
            self.prompts[speaker] = reader.prompter({speaking_rank: anonymous})
        if self._n_chunk_tokens + len(tokens) > reader.max_tokens:
            self._start_next_chunk()

        people = (speaker, self.partner)
        prompts = _NO_PROMPTS
        if self.prompts:
            prompts = tuple(self.prompts.get(code, Passage()).text for code in people)
        features = _NO_FEATURES
        if self._history:
            features = self._history.add(speaker, text, opens_utterance)
        self.chunk.words.append(Word(tokens, features, people, prompts))
        self._n_chunk_tokens += len(tokens)

    def _start_next_chunk(self) -> None:
        """Start a new chunk (run of words encoded together) when the current one is full.

        It repeats the previous chunk's last words as context.
        """
        overlap = _last_words_that_fit(self.chunk.words, _OVERLAP_SHARE * self.reader.max_tokens)
        self.chunk = Chunk(overlap)
        self._n_chunk_tokens = 1 + sum(len(word.tokens) for word in overlap)


def _last_words_that_fit(words: Sequence[Word], max_tokens: float) -> list[Word]:
    """Return as many of the last words as fit into `max_tokens`."""
    cumulative_tokens = np.cumsum([len(word.tokens) for word in reversed(words)])
    n_fitting = int(np.searchsorted(cumulative_tokens, max_tokens, "right"))
    return list(words[len(words) - n_fitting :])
