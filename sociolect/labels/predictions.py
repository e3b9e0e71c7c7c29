"""Hold a label model's predictions, and tabulate them for scoring or for `predictions.csv`."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from pandas import DataFrame

from sociolect.corpora import Conversation
from sociolect.corpora.model_labels import BY_MODEL, CLASS_PROBABILITY
from sociolect.corpora.sheets import is_prediction_column
from sociolect.corpora.word_table import CONTEXT_WORDS
from sociolect.labels.items import Classes, Item
from sociolect.prediction.lil import Logits
from sociolect.prediction.phrase_records import phrase_record, top_phrases, window_record
from sociolect.prediction.phrases import Phrase
from sociolect.prediction.scores import PredictionTable
from sociolect.prediction.windows import Window, WindowBatch

_DECIMALS = 7  # of a probability in a file


class LabelPrediction(NamedTuple):
    """Hold a label model's probability of each class for one utterance or word.

    Attributes:
        window: The model's input.
        probabilities: Each class's probability, in the order of `Classes.names`.
        phrases: The input's most influential phrases, each with its relevance: the estimated change
            in probability without it, which is negative if the predicted class changes.
    """

    window: Window[Item]
    probabilities: Sequence[float]
    phrases: Sequence[tuple[Phrase, float]] = ()

    @property
    def predicted(self) -> int:
        """Return the index of the likeliest class."""
        return max(range(len(self.probabilities)), key=self.probabilities.__getitem__)

    @property
    def confidence(self) -> float:
        """Return the probability of the likeliest class."""
        return self.probabilities[self.predicted]

    @property
    def item(self) -> Item:
        """Return the utterance or the word that the prediction is for, with its label."""
        return self.window.boundary

    @property
    def probability(self) -> float:
        """Return the first class's probability. In a binary task, that is the positive class."""
        return self.probabilities[0]


def label_predictions(batch: WindowBatch, logits: Logits) -> list[LabelPrediction]:
    """Return a prediction for each input of a batch, with its most relevant phrases.

    Relevance comes from the locally interpretable layer (LIL), which estimates the effect of
    removing each phrase.
    """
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
    """Put the true and predicted classes of some utterances or words in a table for scoring.

    Args:
        items: The items, with their labels.
        predicted: The name of each one's predicted class.
        probability: Each one's probability of the first class, which is used if there are two.
        classes: The model's classes.
        cluster: Returns the name of an item's bootstrap cluster, such as its speaker.
    """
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
    """Put a model's predictions in a table for scoring, rounded as in `predictions.csv`.

    `cluster` returns the name of an item's bootstrap cluster, such as its speaker.
    """
    return item_table(
        items=[prediction.item for prediction in predictions],
        predicted=[classes.names[prediction.predicted] for prediction in predictions],
        probability=np.round([prediction.probability for prediction in predictions], _DECIMALS),
        classes=classes,
        cluster=cluster,
    )


def prediction_sheet(
    predictions: Sequence[LabelPrediction],
    classes: Classes,
    conversations: Mapping[str, Conversation],
) -> DataFrame:
    """Build the table of `predictions.csv`, with a row for each prediction.

    Its last two columns can be read back as annotations with `--codes`, the option that adds a
    spreadsheet's annotations to a corpus. The first has the human label if there is one, and
    otherwise the prediction. The second has the prediction only where there is no human label.
    """
    words_of = {
        (name, utterance.number): utterance.words
        for name, conversation in conversations.items()
        for utterance in conversation.utterances
    }
    code_column = classes.label
    if is_prediction_column(code_column):
        code_column = f"filled_{code_column}"

    def make_row(prediction: LabelPrediction) -> dict[str, object]:
        item = prediction.item
        row: dict[str, object] = {"conversation": item.conversation, "utterance": item.utterance}
        if classes.of_words:
            row["position"] = item.words + 1
        row["speaker"] = item.speaker
        row["person"] = conversations[item.conversation].person(item.speaker)
        words = words_of[item.conversation, item.utterance]
        if classes.of_words:
            row |= _word_in_context(words, index=item.words)
        else:
            row["text"] = " ".join(words)

        predicted_class = classes.names[prediction.predicted]
        row["label"] = classes.name(item)
        row["predicted"] = predicted_class
        row["confidence"] = round(prediction.confidence, _DECIMALS)
        if len(classes.names) == 2:
            row["probability"] = round(prediction.probability, _DECIMALS)
        for class_name, probability in zip(classes.names, prediction.probabilities, strict=True):
            row[CLASS_PROBABILITY + class_name] = round(probability, _DECIMALS)
        row[code_column] = item.value or predicted_class
        row[code_column + BY_MODEL] = "" if item.value else predicted_class
        return row

    return DataFrame(map(make_row, predictions))


def _word_in_context(words: Sequence[str], index: int) -> dict[str, str]:
    """Return the concordance line of `words[index]`, as the texts `left`, `word` and `right`."""
    return {
        "left": " ".join(words[max(0, index - CONTEXT_WORDS) : index]),
        "word": words[index],
        "right": " ".join(words[index + 1 : index + 1 + CONTEXT_WORDS]),
    }


def label_record(classes: Classes, prediction: LabelPrediction) -> dict[str, object]:
    """Return one prediction as a JSON record for `phrases.jsonl`, the file of explanations.

    It has the example's location, its true and predicted class, the confidence, the input text, and
    the input's most influential phrases.
    """
    item = prediction.item
    window = prediction.window
    return {
        "conversation": item.conversation,
        "utterance": item.utterance,
        "words": item.words,
        "label": classes.name(item) or None,
        "predicted": classes.names[prediction.predicted],
        "confidence": round(prediction.confidence, _DECIMALS),
        **window_record(window),
        "phrases": [
            phrase_record(window, phrase, relevance) for phrase, relevance in prediction.phrases
        ],
    }
