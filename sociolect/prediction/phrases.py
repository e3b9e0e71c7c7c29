"""Hold the text of a prompt or a dialogue, together with the positions of its phrases."""

from typing import NamedTuple

END_OF_UTTERANCE = "[EOU]"
END_OF_TURN = "[EOT]"
PHRASE_WORDS = 5  # the length of a dialogue phrase, unless its utterance is shorter


class Phrase(NamedTuple):
    """A phrase is a span of characters whose relevance the model scores.

    Attributes:
        start: The index of its first character in the prompt or the dialogue.
        end: The index after its last character.
        speaker: The speaker whom it describes, or who said it.
        attribute: The attribute that it states, if it is in a prompt.
        utterance: The number of its utterance, if it is in the dialogue.
        position: The position of its first word in that utterance, from 1.
    """

    start: int
    end: int
    speaker: str
    attribute: str | None = None
    utterance: int | None = None
    position: int | None = None


class Passage(NamedTuple):
    """A passage is some dialogue or a description of its speakers (a prompt), with its phrases.

    Attributes:
        context: The number of leading characters that a model reads but leaves out of mean pooling.
    """

    text: str = ""
    phrases: tuple[Phrase, ...] = ()
    context: int = 0

    def without(self, phrase: Phrase) -> "Passage":
        """Return a copy of this text with one phrase cut out, to measure that phrase's effect.

        A phrase that states a speaker attribute takes its separating comma with it. The copy's
        `phrases` is empty.
        """
        before = self.text[: phrase.start]
        after = self.text[phrase.end :]
        if phrase.attribute:
            if after.startswith(", "):
                after = after.removeprefix(", ")
            else:
                before = before.removesuffix(", ")
        text = _collapse_spaces(before + after)

        old_context = self.text[: self.context]
        new_context = _collapse_spaces(old_context[: phrase.start] + old_context[phrase.end :])
        return Passage(text, phrases=(), context=len(new_context))


def _collapse_spaces(text: str) -> str:
    return " ".join(text.split())
