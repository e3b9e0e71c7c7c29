"""Predict language switches word by word, while a conversation is going on."""

from collections.abc import Mapping
from os import PathLike
from unicodedata import normalize

from datamodules import SwitchStreams
from lightning_modules.history_predictor import HistoryPredictor
from sociolect.codeswitch.stream.streams import SpokenWord
from sociolect.corpora import Speaker
from sociolect.corpora.attributes import clean_python_attributes
from sociolect.corpora.conversation import Conversation
from sociolect.corpora.words import is_unsegmented_chinese, split_words
from sociolect.errors import SociolectError
from sociolect.inference.restore import require_task, restore
from sociolect.runs.saved import find_saved_model
from sociolect.runs.tasks import SWITCH

__all__ = ["LivePredictor"]


class LivePredictor:
    """Predicts whether the next word of a running conversation switches language.

    It gives the same probabilities as `predict`.

    Args:
        run: The run of a tree model, or of a stream model (one that reads a conversation word by
            word), or anything else that `open_run` takes.
        speakers: For a model with prompts, each speaker's attributes by their id.

    Attributes:
        threshold: The cut-off on the probability that gave the best F1 on the validation set.

    Example:
        >>> from sociolect.inference.live import LivePredictor
        >>> live = LivePredictor(run)
        >>> [round(live.add("SP2", word), 1) for word in ["él", "perdió", "the"]]
        [0.0, 0.5, 0.0]
    """

    def __init__(
        self, run: str | PathLike[str], speakers: Mapping[str, Mapping[str, object]] | None = None
    ) -> None:
        model, data = restore(require_task(find_saved_model(run), SWITCH))
        if not (isinstance(model, HistoryPredictor) and isinstance(data, SwitchStreams)):
            raise SociolectError(
                f"{run} has a window model. Live use needs a stream model, or the trees."
            )
        self._explainer = model.explainer(data)
        self._data = data
        self.threshold = self._explainer.threshold
        self.reset(speakers)

    def reset(self, speakers: Mapping[str, Mapping[str, object]] | None = None) -> None:
        """Start a new conversation, with these speakers' attributes by their id."""
        people = {
            id: Speaker(id, clean_python_attributes(attributes))
            for id, attributes in (speakers or {}).items()
        }
        # The speakers' attributes are prepared for the prompts as they were in training.
        empty_conversation = Conversation("", (), people)
        (prepared,) = self._data.with_allowed_attributes({"": empty_conversation}).values()
        self._stream = self._explainer.stream(prepared.speakers)
        self._has_utterance_ended = True

    def add(self, speaker: str, text: str) -> float:
        """Add one or more words, and return the probability that the next word switches language.

        The words continue the current utterance, unless it has ended or the speaker has changed.
        """
        words = split_words(normalize("NFC", text), is_unsegmented_chinese([text]))
        if not speaker or not words:
            raise SociolectError("add needs a speaker and at least one word.")
        for word in words:
            starts_utterance = self._has_utterance_ended or speaker != self._stream.speaker
            self._has_utterance_ended = False
            self._stream.add(SpokenWord(speaker, word, starts_utterance))
        return self._explainer.probability_after(self._stream.chunk)

    def end_utterance(self) -> None:
        """End the current utterance, so that even the same speaker's next word starts a new one."""
        self._has_utterance_ended = True
