"""Build a model's input for one prediction (a window of recent dialogue), and batch it."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, Generic, NamedTuple, Protocol, Self
from zlib import crc32

import torch
from torch import Tensor
from transformers import PreTrainedTokenizerBase
from transformers.tokenization_utils_base import LARGE_INTEGER
from typing_extensions import TypeVar

from sociolect.corpora import Conversation, Utterance
from sociolect.errors import SociolectError
from sociolect.prediction.phrases import (
    END_OF_TURN,
    END_OF_UTTERANCE,
    PHRASE_WORDS,
    Passage,
    Phrase,
)
from sociolect.prediction.prompts import Prompter

_MIN_DIALOGUE_TOKENS = 16
_EMPTY_SPAN = (0, 0)  # pads a row that has fewer phrases than the others

_Item = TypeVar("_Item")


class Point(Protocol):
    """A point is where a prediction is made: a word `Boundary`, or an `Item` to classify.

    The model's input, a window of dialogue, ends there.
    """

    @property
    def place(self) -> tuple[str, int, int]:
        """Return (conversation id, utterance number, how many of its words the model reads)."""

    @property
    def label(self) -> int | None:
        """Return the index of this example's true class, or None if it is unknown."""


PointT = TypeVar("PointT", bound=Point, default=Any)


class Window(NamedTuple, Generic[PointT]):
    """A window is a model's input for one prediction: recent dialogue and a speaker description.

    `boundary` is the point of prediction, where `dialogue` ends. `prompt` describes the speakers,
    and is empty if the model isn't told about them.
    """

    boundary: PointT
    prompt: Passage
    dialogue: Passage


def parse_utterance_and_word(at: str) -> tuple[int, int | None]:
    """Parse the `--at` option, `12` or `12:3`, into (utterance number, word number or None)."""
    match = re.fullmatch(r"(\d{1,9})(?::(\d{1,9}))?", at.strip())
    if not match:
        raise SociolectError(f'--at is "{at}". Give an utterance, as 12, or a word in it, as 12:3.')
    utterance, word = match.groups()
    if not word:
        return int(utterance), None
    return int(utterance), int(word)


def deterministic_sample(examples: Iterable[PointT], size: int | None = None) -> list[PointT]:
    """Take `size` examples, or all, in a pseudo-random order that depends on no seed."""
    shuffled = sorted(examples, key=_hash_order)
    return shuffled[:size]


def _hash_order(example: Point) -> tuple[int, tuple[str, int, int]]:
    """Return a pseudo-random sort key: a checksum of the example's location, then the location."""
    checksum = crc32(repr(example.place).encode())
    return checksum, example.place


def phrase_text(window: Window, phrase: Phrase) -> str:
    """Return the text of one phrase of a model's input, from its prompt or its dialogue."""
    passage = window.prompt if phrase.attribute else window.dialogue
    return passage.text[phrase.start : phrase.end]


def without_phrase(window: Window[PointT], phrase: Phrase) -> Window[PointT]:
    """Return a copy of a model's input with one phrase cut out of its prompt or its dialogue."""
    if phrase.attribute:
        return window._replace(prompt=window.prompt.without(phrase))
    return window._replace(dialogue=window.dialogue.without(phrase))


class Windows:
    """Build a model's inputs: `windows[boundary]` is the window that ends at a word boundary.

    A window is the model's input for one prediction: the recent dialogue, and any prompt that
    describes its speakers.

    Args:
        conversations: Conversations by id.
        context: How many earlier utterances a window holds.
        prompter: Writes the prompts. Without it, markers separate unnamed utterances.
        max_words: The most words that a window holds. The oldest are dropped first.
    """

    def __init__(
        self,
        conversations: Mapping[str, Conversation],
        context: int,
        prompter: Prompter | None,
        max_words: int = 512,
    ) -> None:
        self.conversations = conversations
        self.context = context
        self.prompter = prompter
        self.max_words = max_words
        self._speaking_orders = {
            conversation_id: _speaking_order(conversation)
            for conversation_id, conversation in conversations.items()
        }
        self._prompt_cache: dict[tuple[object, ...], Passage] = {}

    def __getitem__(self, boundary: PointT) -> Window[PointT]:
        """Build the model's input for a prediction at `boundary`, a position in a conversation.

        It has a prompt that describes the speakers, and the recent dialogue up to that position.
        """
        conversation_id, _, _ = boundary.place
        shown = self.visible_words(boundary)
        speaker_codes = [utterance.speaker for utterance, _ in shown]
        names = self.speaker_ranks_and_names(conversation_id, speaker_codes)
        prompt = self._cached_prompt(self.prompter_for(boundary), conversation_id, names)
        dialogue = self._build_dialogue(shown, names)
        return Window(boundary, prompt, dialogue)

    def visible_words(self, boundary: Point) -> list[tuple[Utterance, range]]:
        """List the utterances that the model reads before a point, each with its words' indices.

        `boundary` is the point of prediction. The oldest utterance comes first, and the indices are
        of the words that are read.
        """
        conversation_id, utterance_number, words_read = boundary.place
        utterances = self.conversations[conversation_id].utterances
        last_index = bisect_left(
            utterances, utterance_number, key=lambda utterance: utterance.number
        )
        first_index = max(0, last_index - self.context)

        newest_first = []
        words_left = self.max_words
        for index in reversed(range(first_index, last_index + 1)):
            utterance = utterances[index]
            stop = words_read if index == last_index else len(utterance.words)
            start = max(0, stop - words_left)
            newest_first.append((utterance, range(start, stop)))
            words_left -= stop
            if words_left <= 0:
                break
        return newest_first[::-1]

    def speaker_ranks_and_names(
        self, conversation: str, speakers: Sequence[str]
    ) -> dict[str, tuple[int, str]]:
        """Map each speaker id to (rank by first turn, name in the model's input).

        Ranks count from 0, over the whole conversation. Here the name is the id itself. A subclass
        may use another.
        """
        speaking_order = self._speaking_orders[conversation]
        return {code: (speaking_order[code], code) for code in speakers}

    def prompter_for(self, boundary: Any) -> Prompter | None:
        """Return the writer of the speakers' descriptions for one input, or None if unused.

        `boundary` is the input's point of prediction. A subclass may use it, and narrow its type.
        """
        return self.prompter

    def n_unpooled_characters(self, utterance_start: int, words_start: int) -> int:
        """Return how many of the dialogue's first characters to leave out of mean pooling.

        A code-switch depends on the whole input, so by default there are none.

        Args:
            utterance_start: The character at which the last utterance starts, with its speaker.
            words_start: The character at which that utterance's words start.
        """
        return 0

    def _cached_prompt(
        self, prompter: Prompter | None, conversation_id: str, names: Mapping[str, tuple[int, str]]
    ) -> Passage:
        """Write and cache the text that describes one input's speakers to the model.

        `names` maps each speaker's id to (rank in the speaking order, name in the text). The text
        is empty if there is no `prompter` to write it.
        """
        if prompter is None:
            return Passage()
        key = (prompter, conversation_id, tuple(sorted(names.items())))
        if key not in self._prompt_cache:
            conversation = self.conversations[conversation_id]
            self._prompt_cache[key] = _write_prompt(prompter, conversation, names)
        return self._prompt_cache[key]

    def _build_dialogue(
        self, shown: Sequence[tuple[Utterance, range]], names: Mapping[str, tuple[int, str]]
    ) -> Passage:
        """Join utterances into the dialogue text that the model reads, and locate its phrases.

        If prompts describe the speakers, each utterance follows its speaker's name. Otherwise,
        end-of-utterance and end-of-turn tokens separate them. `shown` has each utterance with the
        indices of the words to include. `names` maps each speaker's id to (rank, name in the text).
        """
        text = ""
        phrases = []
        previous_speaker = None
        context = 0
        for utterance, word_indices in shown:
            utterance_start = len(text)
            if previous_speaker:
                text += " "
            if self.prompter:
                _, name = names[utterance.speaker]
                text += f"{name}: "
            elif previous_speaker:
                marker = END_OF_UTTERANCE if utterance.speaker == previous_speaker else END_OF_TURN
                text += f"{marker} "
            context = self.n_unpooled_characters(utterance_start, words_start=len(text))
            phrases += _dialogue_phrases(utterance, word_indices, offset=len(text))
            text += " ".join(utterance.words[word_indices.start : word_indices.stop])
            previous_speaker = utterance.speaker
        return Passage(text, tuple(phrases), context)


def _speaking_order(conversation: Conversation) -> dict[str, int]:
    """Map each speaker's id to their rank, from 0, by when they first speak."""
    codes = dict.fromkeys(utterance.speaker for utterance in conversation.utterances)
    return {code: rank for rank, code in enumerate(codes)}


def _write_prompt(
    prompter: Prompter, conversation: Conversation, names: Mapping[str, tuple[int, str]]
) -> Passage:
    """Write the prompt that describes the speakers in one model input.

    `names` maps each speaker's code in the corpus to a rank and a name. The text uses the names,
    and the phrases' `speaker` fields use the codes.
    """
    speakers_by_rank = {}
    codes_by_name = {}
    for code, (rank, name) in names.items():
        speakers_by_rank[rank] = replace(conversation.speakers[code], id=name)
        codes_by_name[name] = code
    prompt = prompter(speakers_by_rank)
    phrases = tuple(
        phrase._replace(speaker=codes_by_name.get(phrase.speaker, phrase.speaker))
        for phrase in prompt.phrases
    )
    return Passage(prompt.text, phrases)


def _dialogue_phrases(utterance: Utterance, word_indices: range, offset: int) -> list[Phrase]:
    """List an utterance's phrases: every run of `PHRASE_WORDS` words that the model reads.

    Fewer words than that make one phrase.

    Args:
        utterance: The utterance that the words are from.
        word_indices: The indices of its words that the model reads.
        offset: The character of the dialogue at which those words start.
    """
    words = utterance.words[word_indices.start : word_indices.stop]
    # One space follows each word. The last entry is where a further word would start.
    word_starts = list(accumulate((len(word) + 1 for word in words), initial=offset))
    phrase_length = min(PHRASE_WORDS, len(words))
    phrase_ends = [next_start - 1 for next_start in word_starts[phrase_length:]]
    return [
        Phrase(
            start=start,
            end=end,
            speaker=utterance.speaker,
            utterance=utterance.number,
            position=word_index + 1,
        )
        for start, end, word_index in zip(word_starts, phrase_ends, word_indices, strict=False)
    ]


class EncodedWindow(NamedTuple):
    """Hold the token ids of one model input (a window), and the tokens that each phrase covers.

    Attributes:
        spans: For each phrase that truncation left whole, the index of its first token and the
            index after its last.
        n_leading_tokens: How many tokens come before the dialogue, or before the second text of a
            pair.
        n_unpooled_tokens: How many tokens after those are left out of mean pooling.
        token_types: For a pair of texts, which of the two each token is in.
    """

    tokens: list[int]
    spans: dict[Phrase, tuple[int, int]]
    n_leading_tokens: int = 0
    n_unpooled_tokens: int = 0
    token_types: Sequence[int] = ()


@dataclass
class WindowBatch:
    """A batch holds the tensors of several windows, padded to the longest of them.

    A window is the model's input for one prediction: the recent dialogue, and any prompt that
    describes its speakers.

    Attributes:
        windows: The text behind each row.
        phrases: Each row's phrases, in the order of `phrase_mask`.
        tokens: Token ids, (batch, tokens).
        mask: True for real tokens, (batch, tokens).
        phrase_mask: True for a phrase's tokens, (batch, phrases, tokens); padding has none.
        labels: Each row's class, which is 1 for a code-switch, (batch,).
        anchored: Each token's position if the dialogue is moved to the end of the encoder's
            positions, so that the point of prediction is always in the same place, (batch, tokens).
        averaged: True for the tokens whose mean state is classified, (batch, tokens).
        token_types: 1 for the tokens of a text pair's second text (earlier utterances and prompt),
            as BERT's `token_type_ids`.
    """

    windows: Sequence[Window]
    phrases: list[list[Phrase]]
    tokens: Tensor
    mask: Tensor
    phrase_mask: Tensor
    labels: Tensor
    anchored: Tensor
    averaged: Tensor
    token_types: Tensor

    def to(self, *args: Any, **kwargs: Any) -> Self:
        """Return a copy of the batch with `Tensor.to` applied to each of its tensors."""
        moved: dict[str, Any] = {
            name: value.to(*args, **kwargs)
            for name, value in vars(self).items()
            if isinstance(value, Tensor)
        }
        return replace(self, **moved)


class WindowEncoder:
    """Tokenise windows as `<s> prompt </s> dialogue </s>`, dropping the oldest dialogue to fit.

    A window is the model's input for one prediction: the recent dialogue, and any prompt that
    describes its speakers.
    """

    def __init__(self, tokenizer: PreTrainedTokenizerBase, max_tokens: int) -> None:
        self.tokenizer = tokenizer
        self.max_tokens = max_tokens
        # A tokenizer that doesn't know its encoder's maximum length reports 1e30.
        knows_max_length = tokenizer.model_max_length < LARGE_INTEGER
        self.positions = tokenizer.model_max_length if knows_max_length else max_tokens
        self.start = _special_token(tokenizer.cls_token_id, fallback_id=tokenizer.bos_token_id)
        self.end = _special_token(tokenizer.sep_token_id, fallback_id=tokenizer.eos_token_id)
        self.pad = tokenizer.pad_token_id or 0
        self._prompt_cache: dict[Passage, EncodedWindow] = {}

    def encode(self, window: Window) -> EncodedWindow:
        """Tokenise one input's prompt and dialogue, and find the tokens of each phrase."""
        prompt = self._encode_prompt(window)
        opening_tokens = self._opening_tokens(window)
        max_dialogue_tokens = self.max_tokens - len(opening_tokens) - len(self.end)
        dialogue = self._encode_passage(
            window.dialogue, offset=len(opening_tokens), max_tokens=max_dialogue_tokens
        )
        return EncodedWindow(
            tokens=opening_tokens + dialogue.tokens + self.end,
            spans=prompt.spans | dialogue.spans,
            n_leading_tokens=len(opening_tokens),
            n_unpooled_tokens=dialogue.n_unpooled_tokens,
        )

    def count_tokens(self, windows: Sequence[Window]) -> list[int]:
        """Return each model input's length in tokens after truncation, tokenising them in bulk."""
        dialogue_lengths = self._count_text_tokens([window.dialogue.text for window in windows])
        lengths = []
        for window, dialogue_length in zip(windows, dialogue_lengths, strict=True):
            length = len(self._opening_tokens(window)) + dialogue_length + len(self.end)
            lengths.append(min(length, self.max_tokens))
        return lengths

    def collate(self, windows: Sequence[Window]) -> WindowBatch:
        """Tokenise some model inputs (windows of dialogue), and pad them into a batch."""
        rows = [self.encode(window) for window in windows]
        n_tokens = max(len(row.tokens) for row in rows)
        most_phrases = max(len(row.spans) for row in rows)
        n_phrases = max(1, most_phrases)
        token_indices = torch.arange(n_tokens)

        spans = torch.tensor(
            [_pad(list(row.spans.values()), n_phrases, _EMPTY_SPAN) for row in rows]
        )
        phrase_starts, phrase_stops = spans.split(1, dim=-1)  # each (batch, phrases, 1)
        phrase_mask = (phrase_starts <= token_indices) & (token_indices < phrase_stops)

        # These three are (batch, 1), so comparing one with the indices gives (batch, tokens).
        lengths = torch.tensor([[len(row.tokens)] for row in rows])
        dialogue_starts = torch.tensor([[row.n_leading_tokens] for row in rows])
        context_stops = torch.tensor(
            [[row.n_leading_tokens + row.n_unpooled_tokens] for row in rows]
        )
        mask = token_indices < lengths
        in_dialogue = token_indices >= dialogue_starts
        in_context = in_dialogue & (token_indices < context_stops)

        unused_positions = self.positions - lengths
        anchored = torch.where(in_dialogue, token_indices + unused_positions, token_indices)
        return WindowBatch(
            windows=windows,
            phrases=[list(row.spans) for row in rows],
            tokens=torch.tensor([_pad(row.tokens, n_tokens, self.pad) for row in rows]),
            mask=mask,
            phrase_mask=phrase_mask,
            labels=torch.tensor([window.boundary.label or 0 for window in windows]),
            anchored=anchored.masked_fill(~mask, 0),
            averaged=mask & ~in_context,
            token_types=torch.tensor([_pad(list(row.token_types), n_tokens, 0) for row in rows]),
        )

    def _opening_tokens(self, window: Window) -> list[int]:
        """Return the token ids before an input's dialogue: the start token and any speaker prompt.

        The prompt, which describes the speakers, is followed by a separator token.
        """
        prompt_tokens = self._encode_prompt(window).tokens
        if not prompt_tokens:
            return self.start
        return self.start + prompt_tokens + self.end

    def _count_text_tokens(self, texts: list[str]) -> list[int]:
        """Count each text's tokens, without special tokens or truncation."""
        encoding = self.tokenizer(
            texts, add_special_tokens=False, return_attention_mask=False, verbose=False
        )
        return [len(tokens) for tokens in encoding["input_ids"]]

    def _encode_prompt(self, window: Window) -> EncodedWindow:
        """Tokenise the description of the speakers in one model input, and cache the result.

        Raise an error if it leaves too few tokens for the dialogue.
        """
        if window.prompt in self._prompt_cache:
            return self._prompt_cache[window.prompt]
        prompt = self._encode_passage(window.prompt, offset=len(self.start), max_tokens=None)
        n_special_tokens = len(self.start) + len(self.end) * (2 if prompt.tokens else 1)
        if self.max_tokens - len(prompt.tokens) - n_special_tokens < _MIN_DIALOGUE_TOKENS:
            conversation_id, _, _ = window.boundary.place
            raise SociolectError(
                f'a prompt of {len(prompt.tokens)} tokens in "{conversation_id}" '
                f"leaves too few of {self.max_tokens} for the dialogue.\n"
                "Raise data.max_tokens if the encoder allows, or use data.leave_out."
            )
        self._prompt_cache[window.prompt] = prompt
        return prompt

    def _encode_passage(
        self, passage: Passage, offset: int, max_tokens: int | None
    ) -> EncodedWindow:
        """Tokenise a text, truncate it from the left, and locate the phrases that remain whole.

        Args:
            passage: A description of the speakers, or a dialogue.
            offset: How many of the model input's tokens come before the passage.
            max_tokens: How many tokens to keep, or None for all.
        """
        encoding = self.tokenizer(
            passage.text, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )
        tokens = encoding["input_ids"]
        character_starts = [start for start, _ in encoding["offset_mapping"]]
        character_ends = [end for _, end in encoding["offset_mapping"]]
        n_dropped = 0 if max_tokens is None else max(0, len(tokens) - max_tokens)

        shift = offset - n_dropped
        spans = {}
        for phrase in passage.phrases:
            start_token = bisect_right(character_ends, phrase.start)
            stop_token = bisect_left(character_starts, phrase.end)
            if n_dropped <= start_token < stop_token:
                spans[phrase] = (start_token + shift, stop_token + shift)

        n_context_tokens = bisect_left(character_starts, passage.context)
        n_context_kept = max(0, n_context_tokens - n_dropped)
        return EncodedWindow(tokens[n_dropped:], spans, n_unpooled_tokens=n_context_kept)


def _special_token(token_id: int | None, fallback_id: int | None) -> list[int]:
    """Return `[token_id]`, or `[fallback_id]` if that is None, or `[]` if both are None."""
    if token_id is not None:
        return [token_id]
    if fallback_id is not None:
        return [fallback_id]
    return []


def _pad(items: list[_Item], length: int, filler: _Item) -> list[_Item]:
    return items + [filler] * (length - len(items))
