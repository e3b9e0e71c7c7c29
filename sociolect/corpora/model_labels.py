"""Tell the labels that came from a model from those that a person gave.

Beside an annotation such as `act`, another named `act_by_model` holds the model's prediction. A
label is the model's for as long as the two are the same, so correcting it makes it a person's. The
second is an annotation like any other, so every table and stored corpus carries it along.
"""

from collections.abc import Iterator

from sociolect.corpora.conversation import Utterance

BY_MODEL = "_by_model"
CLASS_PROBABILITY = "probability_"  # before a class's name, in a table of predictions


def is_prediction_annotation(name: str) -> bool:
    """Return whether an annotation holds a model's predictions, as `act_by_model` does."""
    return name.endswith(BY_MODEL)


def labels_by_model(utterance: Utterance) -> Iterator[tuple[str, int]]:
    """Yield (annotation name, word index) for each of an utterance's model-made labels.

    A label of the whole utterance is yielded once, at the first word that has the prediction.
    """
    for prediction_name in filter(
        is_prediction_annotation, (*utterance.annotations, *utterance.word_annotations)
    ):
        name = prediction_name.removesuffix(BY_MODEL)
        labels = _value_for_each_word(utterance, name)
        predictions = _value_for_each_word(utterance, prediction_name)
        for index, (label, prediction) in enumerate(zip(labels, predictions, strict=True)):
            if prediction and prediction == label:
                yield name, index
                if name not in utterance.word_annotations:
                    break


def _value_for_each_word(utterance: Utterance, name: str) -> list[str]:
    """Return an annotation's value for each word, falling back on the utterance's own value."""
    word_values = utterance.word_annotations.get(name, ("",) * len(utterance.words))
    utterance_value = utterance.annotations.get(name, "")
    return [value or utterance_value for value in word_values]
