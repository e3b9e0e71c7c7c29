"""Explain the class that a label model predicts for one utterance or word."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from sociolect.errors import SociolectError
from sociolect.labels.items import Classes, Item
from sociolect.prediction.explanation import MAX_ROWS, Attribution, Explanation, sort_by_effect_size
from sociolect.prediction.removal import (
    LogitsFunction,
    PhraseAblation,
    predict_probabilities,
    remove_each_phrase,
)
from sociolect.prediction.windows import (
    WindowEncoder,
    Windows,
    parse_utterance_and_word,
    phrase_text,
)
from sociolect.results.tables import Table


@dataclass(frozen=True, repr=False)
class LabelExplanation(Explanation):
    """This `Explanation` says what the predicted class of one utterance or word depends on.

    Attributes:
        place: Its conversation and utterance, and for a word, its position there.
        prompt, dialogue: The model's input.
        label: Its class in the corpus; empty if it has none.
        probabilities: The probabilities of the likeliest classes, from the highest.
        grounds: What each phrase and attribute adds to the probability, from the largest change.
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
    def of(cls, removed: PhraseAblation, classes: Classes) -> "LabelExplanation":
        """Explain a prediction from the class probabilities with each input phrase removed."""
        window = removed.window
        item = window.boundary
        probabilities = removed.full
        predicted = int(probabilities.argmax())
        attributions = [
            Attribution(
                text=phrase_text(window, phrase),
                speaker=phrase.speaker,
                utterance=phrase.utterance,
                attribute=phrase.attribute,
                adds=float(probabilities[predicted] - without[predicted]),
                flips=bool(without.argmax() != predicted),
                lil=float(probabilities[predicted] - estimate[predicted]),
            )
            for phrase, without, estimate in zip(
                removed.phrases, removed.real, removed.estimated, strict=True
            )
        ]
        place = f"{item.conversation}, utterance {item.utterance}"
        dialogue = window.dialogue.text
        if classes.of_words:
            place += f", word {item.words + 1}"
            dialogue += " …"
        likeliest = np.argsort(-probabilities, kind="stable")[:MAX_ROWS]
        return cls(
            place=place,
            prompt=window.prompt.text,
            dialogue=dialogue,
            label=classes.name(item),
            probabilities={
                classes.names[index]: float(probabilities[index]) for index in likeliest
            },
            grounds=sort_by_effect_size(attributions),
        )

    @property
    def predicted(self) -> str:
        """Return the name of the likeliest class."""
        return next(iter(self.probabilities))

    @property
    def probability(self) -> float:
        """Return the probability of the likeliest class."""
        return self.probabilities[self.predicted]

    @property
    def attributions(self) -> Sequence[Attribution]:
        """List what each phrase and speaker attribute adds to the predicted class's probability.

        The largest change comes first.
        """
        return self.grounds

    @property
    def read(self) -> list[str]:
        """Return the model's input as lines: the prompt, if there is one, and the dialogue."""
        return [text for text in (self.prompt, self.dialogue) if text]

    @property
    def shown(self) -> list[Table]:
        """Return the tables to display: the likeliest classes, and the most influential inputs."""
        likeliest = list(self.probabilities.items())
        classes = Table("classes", "The likeliest classes", ("class", "probability"), likeliest)
        return [classes, *self.ground_tables()]

    def ground_tables(self) -> Iterator[Table]:
        """Tabulate the phrases and speaker attributes that most affect the predicted class."""
        return iter(self._attribution_tables())

    def __repr__(self) -> str:
        sentence = f"In {self.place}, the model says “{self.predicted}” ({self.probability:.0%})."
        return f"{sentence} The corpus has “{self.label}”." if self.label else sentence


def explain_item(
    model: LogitsFunction,
    windows_and_encoder: tuple[Windows, WindowEncoder],
    items: Sequence[Item],
    classes: Classes,
    at: str | None,
) -> LabelExplanation:
    """Explain the predicted class of one utterance or word (an item) in a conversation.

    Args:
        model: Returns a batch's logits.
        windows_and_encoder: The model's inputs (windows of the conversation), and their tokeniser.
        items: All the items of the conversation.
        classes: The model's classes.
        at: `U:W` for word W of utterance U, or `U` for that utterance. Where that leaves several
            items, or is None, the one with the most confident prediction is explained.
    """
    if at is not None:
        utterance, word = parse_utterance_and_word(at)
        items = [item for item in items if item.utterance == utterance]
        if word is not None and classes.of_words:
            items = [item for item in items if item.words + 1 == word]
    if not items:
        where = "the conversation" if at is None else f"--at: {at}"
        raise SociolectError(f"{where} has no {classes.unit} of the kind that this model labels.")
    windows, encoder = windows_and_encoder
    item_windows = [windows[item] for item in items]
    confidences = predict_probabilities(model, item_windows, encoder).max(axis=1)
    most_confident = item_windows[confidences.argmax()]
    return LabelExplanation.of(remove_each_phrase(model, most_confident, encoder), classes)
