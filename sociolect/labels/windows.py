"""The windows of labelled items, and the same talk with the speakers' attributes shuffled."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from random import Random

from transformers import PreTrainedTokenizerBase

from sociolect.corpora import Conversation, Speaker, Utterance
from sociolect.labels.items import Item
from sociolect.prediction.prompts import Prompter
from sociolect.prediction.windows import EncodedWindow, Point, Window, WindowEncoder, Windows

_UNTOLD = 0.2  # of the training prompts


class ItemWindows(Windows):
    """Cuts the windows of labelled items.

    Whoever says the item is called A, and is described first. Her own id would let the model learn
    each training speaker by heart, in place of what goes with her attributes.

    Args:
        context_words: The most words that are read of an earlier utterance, from its end.
        as_text_pair: Whether the windows are for a `TextPairEncoder`.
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
        self._without = {name: prompter.without(name) for name in prompter.cuts} if prompter else {}

    def prompter_for(self, boundary: Item) -> Prompter | None:
        """The writer of an item's prompt, which may leave out one attribute."""
        return self._without.get(boundary.untold, self.prompter)

    def shown(self, boundary: Point) -> list[tuple[Utterance, range]]:
        """The end of each earlier utterance, and then the item's own."""
        *earlier, own = super().shown(boundary)
        return [*((said, kept[-self.context_words :]) for said, kept in earlier), own]

    def context_length(self, utterance_start: int, words_start: int) -> int:
        """All before the item is context, which would otherwise drown a short utterance."""
        return words_start if self.as_text_pair else utterance_start

    def names(self, conversation: str, speakers: Sequence[str]) -> dict[str, tuple[int, str]]:
        """Give the speakers in view a letter each, from the latest."""
        latest = dict.fromkeys(reversed(speakers))
        return {code: (place, chr(ord("A") + place)) for place, code in enumerate(latest)}


def text_pair(window: Window[Item]) -> tuple[str, str]:
    """Write a window as two texts: the item's own words, and then its context and its prompt."""
    dialogue = window.dialogue
    text = dialogue.text[dialogue.context :].strip()
    context = dialogue.text[: dialogue.context].strip()
    context = context.removesuffix("A:")  # the item is always A's
    return text, f"{context.strip()} {window.prompt.text}".strip()


class TextPairEncoder(WindowEncoder):
    """Tokenise windows exactly as `tokenizer(text, text_pair, truncation=True)` does."""

    def __init__(self, tokenizer: PreTrainedTokenizerBase, max_tokens: int) -> None:
        super().__init__(tokenizer, max_tokens)
        tokenizer.truncation_side = "left"  # the oldest words go first

    def encode(self, window: Window[Item]) -> EncodedWindow:
        """Tokenise one window."""
        self._encode_prompt(window)  # which refuses one that is too long
        text, pair = text_pair(window)
        encoding = self.tokenizer(
            text,
            pair or None,
            truncation=True,
            max_length=self.max_tokens,
            return_token_type_ids=True,
        )
        spans = {}
        for phrase in (*window.prompt.phrases, *window.dialogue.phrases):
            if phrase.attribute:
                sequence, offset = 1, len(pair) - len(window.prompt.text)
            elif phrase.start < window.dialogue.context:
                sequence, offset = 1, 0
            else:
                sequence, offset = 0, -window.dialogue.context
            first = encoding.char_to_token(phrase.start + offset, sequence_index=sequence)
            last = encoding.char_to_token(phrase.end + offset - 1, sequence_index=sequence)
            if first is not None and last is not None:  # truncation has left it whole
                spans[phrase] = (first, last + 1)
        tokens = encoding["input_ids"]
        sequences = encoding.sequence_ids()
        pair_start = sequences.index(1) if 1 in sequences else len(tokens)
        return EncodedWindow(
            tokens=tokens,
            spans=spans,
            opening=pair_start,
            context=len(tokens) - pair_start,
            token_types=encoding["token_type_ids"],
        )


def with_some_untold(
    items: Sequence[Item], attributes: Sequence[str], random: Random
) -> list[Item]:
    """Leave one attribute out of some training prompts.

    A model that has never seen a prompt without one is thrown by any removal, whatever is removed.
    """
    return [
        item._replace(untold=random.choice(attributes))
        if attributes and random.random() < _UNTOLD
        else item
        for item in items
    ]


def with_shuffled(talks: Mapping[str, Conversation], attribute: str) -> dict[str, Conversation]:
    """Give each person another person's value of an attribute. No seed changes whose."""
    values = {
        talk.person(code): speaker.attributes.get(attribute)
        for talk in talks.values()
        for code, speaker in talk.speakers.items()
    }
    people = sorted(values)
    Random(attribute).shuffle(people)
    taken = {person: values[people[place - 1]] for place, person in enumerate(people)}

    def changed(speaker: Speaker, value: str | None) -> Speaker:
        rest = {name: own for name, own in speaker.attributes.items() if name != attribute}
        return replace(speaker, attributes=rest | ({attribute: value} if value else {}))

    return {
        name: replace(
            talk,
            speakers={c: changed(own, taken[talk.person(c)]) for c, own in talk.speakers.items()},
        )
        for name, talk in talks.items()
    }
