"""Predict switches as the words are spoken."""

from collections.abc import Mapping
from os import PathLike
from unicodedata import normalize

from datamodules import SwitchStreams
from lightning_modules.history_predictor import HistoryPredictor
from sociolect.codeswitch.stream.streams import Said
from sociolect.corpora import Speaker
from sociolect.corpora.attributes import given_attributes
from sociolect.corpora.conversation import Conversation
from sociolect.corpora.words import bare_words, is_unspaced
from sociolect.errors import SociolectError
from sociolect.inference.restore import require, restore
from sociolect.runs.saved import find_saved
from sociolect.runs.tasks import SWITCH

__all__ = ["LivePredictor"]


class LivePredictor:
    """Follows a conversation with the trees or a stream model. Its answers are those of `predict`.

    Args:
        run: Such a model's run, or anything else that `open_run` takes.
        speakers: For a model with prompts, each speaker's attributes by their id.

    Attributes:
        threshold: The probability from which predicting a switch had the best validation F1.

    Example:
        >>> from sociolect.inference.live import LivePredictor
        >>> live = LivePredictor(run)
        >>> [round(live.add("SP2", word), 1) for word in ["él", "perdió", "the"]]
        [0.0, 0.5, 0.0]
    """

    def __init__(
        self, run: str | PathLike[str], speakers: Mapping[str, Mapping[str, object]] | None = None
    ) -> None:
        model, data = restore(require(find_saved(run), SWITCH))
        if not (isinstance(model, HistoryPredictor) and isinstance(data, SwitchStreams)):
            raise SociolectError(
                f"{run} has a window model. Live use needs a stream model, or the trees."
            )
        self._explainer, self._data = model.explainer(data), data
        self.threshold = self._explainer.threshold
        self.reset(speakers)

    def reset(self, speakers: Mapping[str, Mapping[str, object]] | None = None) -> None:
        """Start another conversation."""
        people = {
            id: Speaker(id, given_attributes(facts)) for id, facts in (speakers or {}).items()
        }
        (talk,) = self._data.for_prompts({"": Conversation("", (), people)}).values()
        self._stream = self._explainer.stream(talk.speakers)
        self._ended = True

    def add(self, speaker: str, text: str) -> float:
        """Hear one or more words. Returns the probability that the next word switches.

        They go on with the same utterance, unless it has ended or the speaker is another.
        """
        if not (speaker and (words := bare_words(normalize("NFC", text), is_unspaced([text])))):
            raise SociolectError("add needs a speaker and at least one word.")
        for word in words:
            opens, self._ended = self._ended or speaker != self._stream.speaker, False
            self._stream.add(Said(speaker, word, opens))
        return self._explainer.after(self._stream.chunk)

    def end_utterance(self) -> None:
        """The next word opens a new utterance, even if the same person says it."""
        self._ended = True
