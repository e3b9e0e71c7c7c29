"""The names under which the models' `evaluate` gives its results, each with its items' type."""

from typing import Any, Generic, NamedTuple, TypeVar

from sociolect.codeswitch.evaluation.predictions import Prediction
from sociolect.generation.examples import Answer

Item = TypeVar("Item")
Results = dict[str, list[Any]]


class ResultName(str, Generic[Item]):
    """The name of a list of results. It tells a type checker what `gathered` returns for it."""


class Guess(NamedTuple):
    """A document's number and style, and the likeliest style with its probability."""

    document: int
    style: int
    predicted: int
    probability: float


PREDICTIONS = ResultName[Prediction]("predictions")  # a switch model's, one for each boundary
ANSWERS = ResultName[Answer]("answers")  # a generator's, one for each post and style
OTHER_STRENGTHS = ResultName[Answer]("other strengths")  # its replies at data.strengths
GUESSES = ResultName[Guess]("guesses")  # a style classifier's, one for each document
