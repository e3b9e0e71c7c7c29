"""The history after each word of a corpus, for the trees."""

from typing import Any

from datamodules.batches import TrainingBatches
from datamodules.switch_streams import SwitchStreams
from sociolect.codeswitch.stream.batches import Rows
from sociolect.errors import SociolectError

_WORDS, _CHUNKS = 512, 8  # in a chunk, and in a batch; neither changes a result


class SwitchHistories(SwitchStreams):
    """Every boundary of each conversation, with features of the talk so far and no text.

    Args:
        context: Limit the history to this many earlier utterances.
    """

    def __init__(self, context: int | None = None, **corpus: Any) -> None:
        super().__init__(True, context, _WORDS, _CHUNKS, **corpus)
        if self.prompt:
            raise SociolectError(
                "data.prompt: the trees read no text, so they can't be given a prompt. Set it to "
                "null, or use the stream model."
            )

    def training_rows(self) -> Rows:
        """Every training boundary's features, label and weight."""
        return Rows.of(self._labelled(self.reader(None), "train"), len(self.examples["train"]))

    def train_dataloader(self) -> TrainingBatches[Any]:
        """One empty step, since the trees learn from `training_rows` all at once."""
        return TrainingBatches(self.trainer, lambda *_: [()], len, 1, list)
