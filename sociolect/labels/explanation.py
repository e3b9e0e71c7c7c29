"""The label that a model gives one utterance or word, and the phrases behind it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from sociolect.errors import SociolectError
from sociolect.labels.items import Classes, Item
from sociolect.prediction.explanation import MAX_ROWS, Attribution, Explanation, largest_first
from sociolect.prediction.removal import Model, Removed, chances, remove_each
from sociolect.prediction.windows import WindowEncoder, Windows, text_of, utterance_and_word
from sociolect.results.tables import Table


@dataclass(frozen=True, repr=False)
class LabelExplanation(Explanation):
    """The `Explanation` of one utterance's or word's likeliest class.

    Attributes:
        place: Its conversation and utterance, and for a word, its position there.
        prompt, dialogue: The model's input.
        label: Its class in the corpus; empty if it has none.
        probabilities: Those of the likeliest classes, from the highest.
        grounds: Each phrase and attribute, from the one that changes the probability most.
    """

    key = (
        "Plus is towards the predicted class, and minus away from it. Without a row marked *, the "
        "model would predict another."
    )
    place: str
    prompt: str
    dialogue: str
    label: str
    probabilities: Mapping[str, float]
    grounds: Sequence[Attribution]

    @classmethod
    def of(cls, removed: Removed, classes: Classes) -> "LabelExplanation":
        """Explain a window whose phrases have been removed."""
        window, phrases, whole, real, estimated = removed
        item = window.boundary
        predicted = int(whole.argmax())
        attributions = [
            Attribution(
                text=text_of(window, phrase),
                speaker=phrase.speaker,
                utterance=phrase.utterance,
                attribute=phrase.attribute,
                adds=float(whole[predicted] - without[predicted]),
                flips=bool(without.argmax() != predicted),
                lil=float(whole[predicted] - estimate[predicted]),
            )
            for phrase, without, estimate in zip(phrases, real, estimated, strict=True)
        ]
        place = f"{item.conversation}, utterance {item.utterance}"
        dialogue = window.dialogue.text
        if classes.of_words:
            place += f", word {item.words + 1}"
            dialogue += " …"
        likeliest = np.argsort(-whole, kind="stable")[:MAX_ROWS]
        return cls(
            place=place,
            prompt=window.prompt.text,
            dialogue=dialogue,
            label=classes.name(item),
            probabilities={classes.names[number]: float(whole[number]) for number in likeliest},
            grounds=largest_first(attributions),
        )

    @property
    def predicted(self) -> str:
        """The likeliest class."""
        return next(iter(self.probabilities))

    @property
    def probability(self) -> float:
        """That class's probability."""
        return self.probabilities[self.predicted]

    @property
    def attributions(self) -> Sequence[Attribution]:
        """The `grounds`."""
        return self.grounds

    @property
    def read(self) -> list[str]:
        """The lines of the model's input."""
        return [text for text in (self.prompt, self.dialogue) if text]

    @property
    def shown(self) -> list[Table]:
        """The tables that a terminal or a notebook shows."""
        likeliest = list(self.probabilities.items())
        classes = Table("classes", "The likeliest classes", ("class", "probability"), likeliest)
        return [classes, *self.ground_tables()]

    def ground_tables(self) -> Iterator[Table]:
        """The phrases, and the attributes, whose removal changes most."""
        return iter(self._attribution_tables())

    def __repr__(self) -> str:
        sentence = f"In {self.place}, the model says “{self.predicted}” ({self.probability:.0%})."
        return f"{sentence} The corpus has “{self.label}”." if self.label else sentence


def explain_item(
    model: Model,
    windows: tuple[Windows, WindowEncoder],
    items: Sequence[Item],
    classes: Classes,
    at: str | None,
) -> LabelExplanation:
    """Explain the word at `U:W`, or the item of utterance `U`, or of all, that is surest."""
    if at is not None:
        utterance, word = utterance_and_word(at)
        items = [item for item in items if item.utterance == utterance]
        if word is not None and classes.of_words:
            items = [item for item in items if item.words + 1 == word]
    if not items:
        where = "the conversation" if at is None else f"--at: {at}"
        raise SociolectError(f"{where} has no {classes.unit} of the kind that this model labels.")
    cutter, encoder = windows
    every = [cutter[item] for item in items]
    surest = every[chances(model, every, encoder).max(axis=1).argmax()]
    return LabelExplanation.of(remove_each(model, surest, encoder), classes)
