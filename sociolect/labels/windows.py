"""Build and tokenise a label model's inputs, and omit or shuffle the speaker attributes in them.

A label model reads a *text pair*, as transformers' own sequence classifiers do: first the item's
words, and then the earlier utterances with the prompt. A model from before version 0.3 has a head
of our own, and reads one text as a switch model does: the prompt, and then the dialogue. One choice
is thus stored twice: as the module's `standard_head`, and as the data module's `as_text_pair`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from random import Random

from transformers import BatchEncoding, PreTrainedTokenizerBase

from sociolect.corpora import Conversation, Speaker, Utterance
from sociolect.labels.items import Item
from sociolect.prediction.phrases import Phrase
from sociolect.prediction.prompts import Prompter
from sociolect.prediction.windows import EncodedWindow, Point, Window, WindowEncoder, Windows

_OMISSION_RATE = 0.2  # the share of training prompts that lack one attribute
_FIRST_TEXT = 0  # of a pair, as a tokenizer numbers them
_SECOND_TEXT = 1


class ItemWindows(Windows):
    """Build a label model's inputs: `windows[item]` is the dialogue that ends with an item.

    An item is an utterance or a word to classify. Whoever says the item is called A, and is
    described first. Real ids would let the model learn each training speaker by heart, in place of
    what goes with the speakers' attributes.

    Args:
        context_words: The most words that are read of an earlier utterance, from its end.
        as_text_pair: True if a `TextPairEncoder` will tokenise the windows. It is False only for a
            model from before version 0.3, or one that started from such a model.
    """

    def __init__(
        self,
        conversations: Mapping[str, Conversation],
        context: int,
        prompter: Prompter | None,
        max_words: int,
        context_words: int,
        as_text_pair: bool,
    ) -> None:
        super().__init__(conversations, context, prompter, max_words)
        self.context_words = context_words
        self.as_text_pair = as_text_pair
        self._prompter_without: dict[str, Prompter] = {}
        if prompter:
            self._prompter_without = {name: prompter.without(name) for name in prompter.cuts}

    def prompter_for(self, boundary: Item) -> Prompter | None:
        """Return the writer of speaker descriptions for one example, or None if the model has none.

        `boundary` is the utterance or word to classify. If it has an `omitted_attribute`, as some
        do in training, the writer leaves that attribute out.
        """
        return self._prompter_without.get(boundary.omitted_attribute, self.prompter)

    def visible_words(self, boundary: Point) -> list[tuple[Utterance, range]]:
        """List the utterances that the model reads, each with the indices of the words read.

        `boundary` is the utterance or word to classify. Of each earlier utterance, only the last
        `context_words` are read.
        """
        *earlier_utterances, items_utterance = super().visible_words(boundary)
        shortened = [
            (utterance, word_indices[-self.context_words :])
            for utterance, word_indices in earlier_utterances
        ]
        return [*shortened, items_utterance]

    def n_unpooled_characters(self, utterance_start: int, words_start: int) -> int:
        """Return how many leading characters of the dialogue to leave out of mean pooling.

        The dialogue ends with the utterance to classify. The earlier ones are left out, because
        they could outweigh a short utterance. If the input is tokenised as a text pair, so is the
        speaker's name, because the pair's first text has only the utterance's words.

        Args:
            utterance_start: The character offset of that utterance's speaker name, such as "A:".
            words_start: The character offset of its first word.
        """
        return words_start if self.as_text_pair else utterance_start

    def speaker_ranks_and_names(
        self, conversation: str, speakers: Sequence[str]
    ) -> dict[str, tuple[int, str]]:
        """Map each speaker's id to (rank by recency, the letter that names them in the input).

        `speakers` has the speaker of each utterance in the input, from the oldest. The latest to
        speak is (0, "A"). `conversation` is not used.
        """
        latest_first = dict.fromkeys(reversed(speakers))
        return {code: (rank, chr(ord("A") + rank)) for rank, code in enumerate(latest_first)}


def text_pair(window: Window[Item]) -> tuple[str, str]:
    """Write a model's input as two texts: the words to classify, and their context.

    The second text has the earlier utterances, and then the prompt that describes the speakers.
    """
    dialogue = window.dialogue
    item_text = dialogue.text[dialogue.context :].strip()
    context = dialogue.text[: dialogue.context].strip()
    context = context.removesuffix("A:").strip()  # the item is always A's
    return item_text, f"{context} {window.prompt.text}".strip()


class TextPairEncoder(WindowEncoder):
    """Tokenise a label model's inputs as `tokenizer(text, text_pair, truncation=True)` does.

    `text` has the words to classify, and `text_pair` has the earlier utterances and any description
    of the speakers.
    """

    def __init__(self, tokenizer: PreTrainedTokenizerBase, max_tokens: int) -> None:
        super().__init__(tokenizer, max_tokens)
        tokenizer.truncation_side = "left"  # the oldest words go first

    def encode(self, window: Window[Item]) -> EncodedWindow:
        """Tokenise one model input as a text pair, and find each of its phrases' token spans.

        The first text has the words to classify, and is the only one that is mean-pooled. The
        second has the earlier utterances and any description of the speakers. Raise an error if
        that description leaves too little room for the dialogue.
        """
        self._encode_prompt(window)  # only to raise an error if the prompt is too long
        first_text, second_text = text_pair(window)
        encoding = self.tokenizer(
            first_text,
            second_text or None,
            truncation=True,
            max_length=self.max_tokens,
            return_token_type_ids=True,
        )
        tokens = encoding["input_ids"]
        text_of_token = encoding.sequence_ids()
        second_text_start = len(tokens)
        if _SECOND_TEXT in text_of_token:
            second_text_start = text_of_token.index(_SECOND_TEXT)
        # Mean pooling skips the `context` tokens after `opening`, so it averages the first text.
        return EncodedWindow(
            tokens=tokens,
            spans=_phrase_spans(window, encoding, second_text),
            n_leading_tokens=second_text_start,
            n_unpooled_tokens=len(tokens) - second_text_start,
            token_types=encoding["token_type_ids"],
        )

    def count_tokens(self, windows: Sequence[Window[Item]]) -> list[int]:
        """Return each model input's length in tokens after truncation, tokenising them in bulk."""
        for window in windows:
            self._encode_prompt(window)  # only to raise an error if the prompt is too long
        pairs = [text_pair(window) for window in windows]
        first_lengths = self._count_text_tokens([first_text for first_text, _ in pairs])
        second_lengths = self._count_text_tokens([second_text for _, second_text in pairs])
        lengths = []
        for index, (_, second_text) in enumerate(pairs):
            n_special_tokens = self.tokenizer.num_special_tokens_to_add(pair=bool(second_text))
            length = first_lengths[index] + second_lengths[index] + n_special_tokens
            lengths.append(min(length, self.max_tokens))
        return lengths


def _phrase_spans(
    window: Window[Item], encoding: BatchEncoding, second_text: str
) -> dict[Phrase, tuple[int, int]]:
    """Map each phrase to its (start, stop) tokens in an encoded text pair, unless truncated.

    `second_text` is the pair's second text: the earlier utterances, then the speakers' description.
    """
    spans = {}
    for phrase in (*window.prompt.phrases, *window.dialogue.phrases):
        if phrase.attribute:  # the prompt ends the second text
            text_index = _SECOND_TEXT
            offset = len(second_text) - len(window.prompt.text)
        elif phrase.start < window.dialogue.context:
            text_index = _SECOND_TEXT
            offset = 0
        else:
            text_index = _FIRST_TEXT
            offset = -window.dialogue.context
        first_token = encoding.char_to_token(phrase.start + offset, sequence_index=text_index)
        last_token = encoding.char_to_token(phrase.end + offset - 1, sequence_index=text_index)
        if first_token is not None and last_token is not None:
            spans[phrase] = (first_token, last_token + 1)
    return spans


def with_attributes_omitted(
    items: Sequence[Item], attributes: Sequence[str], random: Random
) -> list[Item]:
    """Return the training examples, with a random fifth marked to omit one speaker attribute.

    Each of those leaves a random one of `attributes` out of its description of the speakers. A
    model that was trained only on complete descriptions is disturbed by any removal, whatever is
    removed.
    """
    marked_items = []
    for item in items:
        if attributes and random.random() < _OMISSION_RATE:
            item = item._replace(omitted_attribute=random.choice(attributes))
        marked_items.append(item)
    return marked_items


def with_shuffled_attribute(
    conversations: Mapping[str, Conversation], attribute: str
) -> dict[str, Conversation]:
    """Give each person another person's value of an attribute, to test what the attribute adds.

    The shuffle depends only on the attribute's name, so runs of any seed share it.
    """
    value_of_person = {
        conversation.person(code): speaker.attributes.get(attribute)
        for conversation in conversations.values()
        for code, speaker in conversation.speakers.items()
    }
    people = sorted(value_of_person)
    Random(attribute).shuffle(people)
    # Each takes the value of the person before, in a circle, so nobody draws their own.
    new_values = {person: value_of_person[people[index - 1]] for index, person in enumerate(people)}

    shuffled = {}
    for name, conversation in conversations.items():
        speakers = {
            code: _replace_attribute(speaker, attribute, new_values[conversation.person(code)])
            for code, speaker in conversation.speakers.items()
        }
        shuffled[name] = replace(conversation, speakers=speakers)
    return shuffled


def _replace_attribute(speaker: Speaker, attribute: str, value: str | None) -> Speaker:
    """Return a copy of a speaker with a new value of an attribute, or without it for None."""
    attributes = dict(speaker.attributes)
    attributes.pop(attribute, None)
    if value:
        attributes[attribute] = value
    return replace(speaker, attributes=attributes)
