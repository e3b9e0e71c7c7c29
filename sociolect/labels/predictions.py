"""A label model's prediction for one item, and the sheet that holds them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from pandas import DataFrame

from sociolect.corpora import Conversation
from sociolect.corpora.model_labels import BY_MODEL, CLASS_PROBABILITY
from sociolect.corpora.sheets import is_a_column_of_predictions
from sociolect.corpora.talk import CONTEXT
from sociolect.labels.items import Classes, Item
from sociolect.prediction.lil import Logits
from sociolect.prediction.phrase_records import phrase_record, top_phrases, window_record
from sociolect.prediction.phrases import Phrase
from sociolect.prediction.scores import PredictionTable
from sociolect.prediction.windows import Window, WindowBatch

_DIGITS = 7


class LabelPrediction(NamedTuple):
    """Each class's probability for an item, and its top phrases with their relevance.

    Attributes:
        window: The model's input.
        probabilities: In the order of the classes.
    """

    window: Window[Item]
    probabilities: Sequence[float]
    phrases: Sequence[tuple[Phrase, float]] = ()

    @property
    def predicted(self) -> int:
        """The likeliest class's place among the classes."""
        return max(range(len(self.probabilities)), key=self.probabilities.__getitem__)

    @property
    def confidence(self) -> float:
        """That class's probability."""
        return self.probabilities[self.predicted]

    @property
    def item(self) -> Item:
        """The utterance or the word, with its label."""
        return self.window.boundary

    @property
    def probability(self) -> float:
        """Of two classes, the probability of the first."""
        return self.probabilities[0]


def label_predictions(batch: WindowBatch, logits: Logits) -> list[LabelPrediction]:
    """The prediction for each window of a batch, with its top phrases by LIL's relevance."""
    probabilities = logits.full.softmax(dim=-1).tolist()
    phrases = map(top_phrases, batch.phrases, logits.relevance().tolist())
    return list(map(LabelPrediction, batch.windows, probabilities, phrases))


def item_table(
    items: Sequence[Item],
    predicted: ArrayLike,
    probability: ArrayLike,
    classes: Classes,
    cluster: Callable[[Item], str],
) -> PredictionTable:
    """Tabulate the classes predicted for some items. Of two, `probability` is the first's."""
    return PredictionTable(
        label=[classes.name(item) for item in items],
        predicted=predicted,
        cluster=[cluster(item) for item in items],
        positive=classes.names[0] if len(classes.names) == 2 else None,
        probability=probability,
    )


def prediction_table(
    predictions: Sequence[LabelPrediction], classes: Classes, cluster: Callable[[Item], str]
) -> PredictionTable:
    """Tabulate a model's predictions, with the digits that `predictions.csv` keeps."""
    return item_table(
        items=[prediction.item for prediction in predictions],
        predicted=[classes.names[prediction.predicted] for prediction in predictions],
        probability=np.round([prediction.probability for prediction in predictions], _DIGITS),
        classes=classes,
        cluster=cluster,
    )


def prediction_sheet(
    predictions: Sequence[LabelPrediction], classes: Classes, talks: Mapping[str, Conversation]
) -> DataFrame:
    """A row for each prediction. Its last two columns are the codes that `--codes` reads back.

    The first has a person's label wherever there is one, and else the model's. The second has the
    model's alone.
    """
    said = {(name, u.number): u.words for name, talk in talks.items() for u in talk.utterances}
    name = f"filled_{classes.label}" if is_a_column_of_predictions(classes.label) else classes.label

    def row(one: LabelPrediction) -> dict[str, Any]:
        item, predicted = one.item, classes.names[one.predicted]
        words, person = said[item.place[:2]], talks[item.conversation].person(item.speaker)
        cells: dict[str, Any] = {"conversation": item.conversation, "utterance": item.utterance}
        if classes.of_words:
            cells |= {"position": item.words + 1, "speaker": item.speaker, "person": person}
            cells["left"] = " ".join(words[max(0, item.words - CONTEXT) : item.words])
            cells["word"] = words[item.words]
            cells["right"] = " ".join(words[item.words + 1 : item.words + 1 + CONTEXT])
        else:
            cells |= {"speaker": item.speaker, "person": person, "text": " ".join(words)}
        cells |= {"label": classes.name(item), "predicted": predicted}
        cells["confidence"] = round(one.confidence, _DIGITS)
        if len(classes.names) == 2:
            cells["probability"] = round(one.probability, _DIGITS)
        for class_name, probability in zip(classes.names, one.probabilities, strict=True):
            cells[CLASS_PROBABILITY + class_name] = round(probability, _DIGITS)
        guess = "" if item.value else predicted
        return cells | {name: item.value or guess, name + BY_MODEL: guess}

    return DataFrame(map(row, predictions))


def label_record(classes: Classes, prediction: LabelPrediction) -> dict[str, Any]:
    """A prediction, the model's input and its top phrases, for `phrases.jsonl`."""
    item, window = prediction.item, prediction.window
    return {
        **dict(zip(("conversation", "utterance", "words"), item.place, strict=True)),
        "label": classes.name(item) or None,
        "predicted": classes.names[prediction.predicted],
        "confidence": round(prediction.confidence, _DIGITS),
        **window_record(window),
        "phrases": [phrase_record(window, *scored) for scored in prediction.phrases],
    }
