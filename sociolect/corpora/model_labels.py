"""Tell the labels that a model gave from those that a person gave.

Beside an annotation such as `act`, another named `act_by_model` holds what a model said. A label
is the model's for as long as the two are the same, so correcting it makes it a person's. The mark
is an annotation like any other, and every table and stored corpus carries it along.
"""

from collections.abc import Iterator

from sociolect.corpora.conversation import Utterance

BY_MODEL = "_by_model"
CLASS_PROBABILITY = "probability_"  # before a class's name, in a model's sheet


def is_mark(name: str) -> bool:
    """Whether an annotation only says which of another's labels a model gave."""
    return name.endswith(BY_MODEL)


def labels_by_model(said: Utterance) -> Iterator[tuple[str, int]]:
    """The name of each label that a model gave, and the index of its word; 0 for an utterance's."""
    for mark in filter(is_mark, (*said.annotations, *said.word_annotations)):
        name, guesses = mark.removesuffix(BY_MODEL), _values(said, mark)
        for place, (label, guess) in enumerate(zip(_values(said, name), guesses, strict=True)):
            if guess and guess == label:
                yield name, place
                if name not in said.word_annotations:
                    break


def _values(said: Utterance, name: str) -> list[str]:
    words = said.word_annotations.get(name, ("",) * len(said.words))
    return [own or said.annotations.get(name, "") for own in words]
