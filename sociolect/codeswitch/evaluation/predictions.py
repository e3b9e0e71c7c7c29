"""Hold a switch model's prediction at a boundary, and write predictions to files."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from sociolect.codeswitch.data.boundaries import NEITHER, Boundary, surroundings
from sociolect.corpora import Conversation
from sociolect.corpora.tables import write_table
from sociolect.prediction.phrase_records import MIXED, phrase_record, top_phrases, window_record
from sociolect.prediction.phrases import Phrase
from sociolect.prediction.windows import Window, phrase_text

if TYPE_CHECKING:
    from sociolect.prediction.lil import Logits
    from sociolect.prediction.windows import WindowBatch

_DECIMALS = 7  # of a probability in a file
_COLUMNS = ("conversation", "utterance", "words", "probability", "predicted", "label")


class Prediction(NamedTuple):
    """A prediction holds a model's probability of a switch at one boundary, and its decision.

    Attributes:
        window: The model's input.
        probability: The probability of a switch.
        predicted: Whether the model predicts a switch.
        phrases: The top phrases, with their relevance.
        probability_without: For each top phrase, the probability without it, as estimated by the
            phrase-relevance head (LIL).
    """

    window: Window[Boundary]
    probability: float
    predicted: bool
    phrases: Sequence[tuple[Phrase, float]] = ()
    probability_without: Sequence[float] = ()

    @property
    def boundary(self) -> Boundary:
        """Return the boundary that the prediction is for, with its label."""
        return self.window.boundary

    def text(self, phrase: Phrase) -> str:
        """Return the text that a phrase covers in the model's input for this prediction."""
        return phrase_text(self.window, phrase)


def window_predictions(
    batch: "WindowBatch", logits: "Logits", threshold: float
) -> list[Prediction]:
    """Return a switch prediction for each input of a batch, with its most relevant phrases.

    Relevance comes from the locally interpretable layer (LIL), which estimates the effect of
    removing each phrase.
    """
    probabilities, probabilities_without = logits.switch_probabilities()
    predicted = (probabilities >= threshold).tolist()
    relevances = logits.relevance().tolist()
    estimates = probabilities_without.tolist()
    predictions = []
    for index, probability in enumerate(probabilities.tolist()):
        phrases = top_phrases(batch.phrases[index], relevances[index])
        estimate_of = dict(zip(batch.phrases[index], estimates[index], strict=False))
        prediction = Prediction(
            window=batch.windows[index],
            probability=probability,
            predicted=predicted[index],
            phrases=phrases,
            probability_without=[estimate_of[phrase] for phrase, _ in phrases],
        )
        predictions.append(prediction)
    return predictions


def _prediction_row(prediction: Prediction) -> dict[str, object]:
    """Return a prediction's CSV cells by column: its location, probability, decision and label."""
    boundary = prediction.boundary
    probability = round(prediction.probability, _DECIMALS)
    label = None if boundary.switch is None else int(boundary.switch)
    cells = (*boundary.place, probability, int(prediction.predicted), label)
    return dict(zip(_COLUMNS, cells, strict=True))


def write_predictions(
    path: Path,
    predictions: Sequence[Prediction],
    conversations: Mapping[str, Conversation],
    clusters: Mapping[str, str] | None,
) -> None:
    """Write switch predictions to a CSV file, each with the word that it follows and its speaker.

    Args:
        path: The CSV file.
        predictions: Its rows.
        conversations: The corpus.
        clusters: For predictions that are scored, each conversation's bootstrap cluster. A
            conversation and its duplicates are one cluster.
    """
    utterances = {
        (name, utterance.number): utterance
        for name, conversation in conversations.items()
        for utterance in conversation.utterances
    }

    def cells(prediction: Prediction) -> list[object]:
        boundary = prediction.boundary
        utterance = utterances[boundary.conversation, boundary.utterance]
        last_word = utterance.words[boundary.words - 1]
        values = [*_prediction_row(prediction).values(), utterance.speaker, last_word]
        if clusters:
            values.append(clusters[boundary.conversation])
        return values

    columns = [*_COLUMNS, "speaker", "word"]
    if clusters:
        columns.append("cluster")
    write_table(path, columns, map(cells, predictions))


class _WordLanguages(NamedTuple):
    """Hold the language of each word of a conversation: 0, 1, or `NEITHER` of the model's two.

    Attributes:
        index_of: Each word's index in the lists, by its utterance and its position there, from 1.
        languages: Each word's language.
        current_languages: At each word, the language of the last unambiguous word.
    """

    index_of: dict[tuple[int, int], int]
    languages: list[int]
    current_languages: list[int]


class PhraseRecords:
    """Convert switch predictions to JSON records of their most relevant input phrases.

    The records are the lines of `phrases.jsonl`, and give each dialogue phrase's language.
    """

    def __init__(self, conversations: Mapping[str, Conversation], languages: Sequence[str]) -> None:
        self.conversations = conversations
        self.languages = dict(enumerate(languages))
        self._word_languages = cache(self._read_word_languages)

    def __call__(self, prediction: Prediction) -> dict[str, object]:
        """Return a switch prediction as a JSON record, with the model's input and its top phrases.

        The record also has the prediction's location, probability, decision and label, and the
        language being spoken there. The top phrases are those most relevant to the prediction.
        """
        boundary = prediction.boundary
        words = self._word_languages(boundary.conversation)
        last_word = words.index_of[boundary.utterance, boundary.words]
        return {
            **_prediction_row(prediction),
            "language": self.languages.get(words.current_languages[last_word]),
            **window_record(prediction.window),
            "phrases": [
                self._describe_phrase(prediction, phrase, relevance)
                for phrase, relevance in prediction.phrases
            ],
        }

    def _describe_phrase(
        self, prediction: Prediction, phrase: Phrase, relevance: float
    ) -> dict[str, object]:
        """Return one phrase's record for `phrases.jsonl`, with its text and relevance.

        A phrase of the dialogue also gets its language, and its distance in words from the
        predicted boundary.
        """
        record = phrase_record(prediction.window, phrase, relevance)
        if not (phrase.utterance and phrase.position):
            return record
        boundary = prediction.boundary
        words = self._word_languages(boundary.conversation)
        start = words.index_of[phrase.utterance, phrase.position]
        stop = start + len(prediction.text(phrase).split())
        language_indices = set(words.languages[start:stop]) - {NEITHER}
        if not language_indices:
            record["language"] = None
        elif len(language_indices) == 1:
            record["language"] = self.languages[language_indices.pop()]
        else:
            record["language"] = MIXED
        record["distance"] = words.index_of[boundary.utterance, boundary.words] + 1 - stop
        return record

    def _read_word_languages(self, conversation_name: str) -> _WordLanguages:
        words = surroundings(self.conversations[conversation_name], list(self.languages.values()))
        return _WordLanguages(
            index_of={
                (word.boundary.utterance, word.boundary.words): index
                for index, word in enumerate(words)
            },
            languages=[word.language for word in words],
            current_languages=[word.current_language for word in words],
        )
