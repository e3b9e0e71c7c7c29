"""The DataModules of the stream model and the trees, which read whole conversations in chunks."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from transformers import PreTrainedTokenizerBase

from datamodules.batches import EvaluationBatches, TrainingBatches, by_length, takes_shares
from datamodules.switch_data import SwitchData
from sociolect.codeswitch.data.boundaries import Boundary
from sociolect.codeswitch.data.history import Features
from sociolect.codeswitch.data.lexicon import Lexicon
from sociolect.codeswitch.stream.batches import (
    FeatureRows,
    LabelledChunk,
    StreamBatch,
    labelled_chunks,
)
from sociolect.codeswitch.stream.streams import StreamReader
from sociolect.codeswitch.trees import TREE_CHUNK_WORDS
from sociolect.errors import SociolectError, check_at_least


class SwitchStreams(SwitchData):
    """Loads whole conversations as chunks of tokens, to predict a code-switch after every word.

    It uses the model's tokenizer.

    Args:
        history: Whether the model also gets numeric features of the conversation so far, such as
            how often the speaker has switched.
        context: Limit the text and the history to this many earlier utterances. With null, there
            is no limit.
        max_tokens: The most tokens in a chunk. The encoder's own limit applies too. An eighth of a
            chunk repeats the end of the chunk before.
        batch_size: The number of chunks in a batch.
    """

    def __init__(
        self,
        history: bool = True,
        context: int | None = None,
        max_tokens: int = 128,
        batch_size: int = 4,
        **corpus_options: Any,
    ) -> None:
        super().__init__(**corpus_options)
        if context is not None:
            check_at_least("data.context", context, 0)
        check_at_least("data.max_tokens", max_tokens, 32)
        check_at_least("data.batch_size", batch_size, 1)
        self.history = history
        self.context = context
        self.max_tokens = max_tokens
        self.batch_size = batch_size
        self.lexicon: Lexicon | None = None

    def setup(self, stage: str) -> None:
        """Read the corpus and, for a new fit, build the lexicon that guesses each word's language.

        The lexicon is needed for the history features, which summarise the conversation so far.
        """
        super().setup(stage)
        if stage == "fit" and self.history and not self._is_restored:
            self.lexicon = self.task.lexicon

    def state_dict(self) -> dict[str, Any]:
        """Return the state to checkpoint, adding the lexicon that guesses each word's language."""
        lexicon = self.lexicon.describe() if self.lexicon else None
        return super().state_dict() | {"lexicon": lexicon}

    def exported_state(self) -> dict[str, Any]:
        """Return the DataModule's state for a published model, with private data removed.

        It has no conversation names, and its lexicon for guessing words' languages has no rare
        words or readable word sequences.
        """
        lexicon = self.lexicon.anonymised_for_export().describe() if self.lexicon else None
        return super().exported_state() | {"lexicon": lexicon}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Restore a checkpoint's state, including the lexicon that guesses each word's language.

        Languages are then guessed as they were in training.
        """
        self._check_history_matches(state_dict)
        super().load_state_dict(state_dict)
        self.lexicon = Lexicon.restore(state_dict["lexicon"]) if self.history else None

    def start_from(self, state: Mapping[str, Any]) -> None:
        """Prepare to fine-tune a model, by keeping its training data out of validation and test.

        `state` is the DataModule state in its checkpoint. The lexicon that guesses words' languages
        is built from the new corpus, and not taken from that model.
        """
        self._check_history_matches(state)
        super().start_from(state)

    def _check_history_matches(self, state: Mapping[str, Any]) -> None:
        """Raise if `data.history` differs from its value when the checkpoint's `state` was saved.

        That setting says whether the model reads numeric features of the conversation so far.
        """
        trained_with_history = bool(state["lexicon"])
        if self.history != trained_with_history:
            raise SociolectError(
                f"data.history is {self.history}, but training used {trained_with_history}. "
                "Set it as it was in training."
            )

    def make_stream_reader(self, tokenizer: PreTrainedTokenizerBase | None) -> StreamReader:
        """Return a `StreamReader`, which tokenizes a conversation and cuts it into model inputs."""
        return StreamReader(tokenizer, self.prompter, self.context, self.max_tokens)

    def train_dataloader(self) -> TrainingBatches[LabelledChunk]:
        """Return batches of conversation chunks that cover every training word boundary."""
        reader = self.make_stream_reader(self.tokenizer)
        chunks = list(self._labelled_chunks(reader, "train"))
        return TrainingBatches(
            self.trainer,
            draw=lambda seed, epoch: chunks,
            length=_count_tokens,
            size=self.batch_size,
            collate=partial(StreamBatch.of, reader),
            terms=_count_boundaries,
        )

    def val_dataloader(self) -> EvaluationBatches[LabelledChunk]:
        """Return batches of all validation word boundaries, marking those chosen for scoring."""
        return self._evaluation_loader("val", self.examples["val"])

    def test_dataloader(self) -> EvaluationBatches[LabelledChunk]:
        """Return batches of all test word boundaries, marking those chosen for scoring."""
        return self._evaluation_loader("test", self.examples["test"])

    def predict_dataloader(self) -> EvaluationBatches[LabelledChunk]:
        """Return batches of conversation chunks that cover every word boundary in the corpus."""
        return self._evaluation_loader(None, self._boundaries_to_predict())

    def _evaluation_loader(
        self, part: str | None, examples: Sequence[Boundary]
    ) -> EvaluationBatches[LabelledChunk]:
        """Return batches of conversation chunks from the split named `part`, or all if it is None.

        `examples` are the word boundaries to mark for scoring.
        """
        reader = self.make_stream_reader(self.tokenizer)
        chunks = list(self._labelled_chunks(reader, part, examples))
        batches = by_length(chunks, _count_tokens, self.batch_size)
        return EvaluationBatches(self.trainer, batches, partial(StreamBatch.of, reader))

    def _labelled_chunks(
        self, reader: StreamReader, part: str | None, examples: Sequence[Boundary] = ()
    ) -> Iterator[LabelledChunk]:
        """Yield chunks of conversation, labelled with whether a code-switch follows each word.

        They come from the split named `part`, or from the whole corpus if it is None. `examples`
        are the word boundaries to mark for scoring.
        """
        is_training = part == "train"
        conversation_ids = self.task.split[part] if part else self.conversations

        def lexicon_for(conversation_id: str) -> Lexicon | None:
            if is_training and self.history:
                return self.task.lexicon_for(conversation_id)
            return self.lexicon

        return labelled_chunks(
            reader,
            (self.conversations[name] for name in conversation_ids),
            lexicon_for=lexicon_for,
            languages=self.languages or (),
            chances=self._sampling_weights(part, examples),
            examples=examples,
            slide=not is_training,
        )

    def _sampling_weights(self, part: str | None, examples: Sequence[Boundary]) -> Sequence[float]:
        """Return how often each word boundary of a split is expected in the evaluation sample.

        That sample, of `protocol: sampled`, has every code-switch and some of the non-switches. If
        `part`, the split's name, is None, each of `examples` gets a weight of 1.
        """
        if part is None:
            return [1.0] * len(examples)
        if part == "val" and self.points_files[part] and self.protocol == "sampled":
            # The fixed points are the sample.
            times_listed = Counter(example.place for example in examples)
            return [times_listed[boundary.place] for boundary in self.task.all_boundaries(part)]
        return self.task.sampling_probabilities(part)


def _count_tokens(labelled_chunk: LabelledChunk) -> int:
    return sum(len(word.tokens) for word in labelled_chunk.chunk.words)


def _count_boundaries(labelled_chunk: LabelledChunk) -> int:
    return labelled_chunk.chunk.scored


class SwitchHistories(SwitchStreams):
    """Loads every word boundary with numeric features of the conversation so far, and no text.

    Args:
        context: Limit the history to this many earlier utterances. With null, there is no limit.
    """

    def __init__(self, context: int | None = None, **corpus_options: Any) -> None:
        super().__init__(
            history=True,
            context=context,
            max_tokens=TREE_CHUNK_WORDS,
            batch_size=8,
            **corpus_options,
        )
        if self.prompt:
            raise SociolectError(
                "data.prompt: the trees read no text, so they can't be given a prompt. Set it to "
                "null, or use the stream model."
            )

    def training_rows(self) -> FeatureRows:
        """Return each training word boundary's features, code-switch label and sampling weight."""
        chunks = self._labelled_chunks(self.make_stream_reader(tokenizer=None), "train")
        return FeatureRows.of(chunks, len(self.examples["train"]))

    def example_features(self) -> Features:
        """Return the feature vector of one training word boundary, to display as a sample input.

        It is that of the last word in the first chunk of the training conversations.
        """
        first = next(self._labelled_chunks(self.make_stream_reader(tokenizer=None), "train"))
        return first.chunk.words[-1].features

    @property
    def tokenizer(self) -> Any:
        """Return None, since these batches hold no text."""
        return None

    def train_dataloader(self) -> TrainingBatches[Any]:
        """Return a loader with one dummy batch for the tree model, or with all the training data.

        The trees are grown from `training_rows`, but Lightning needs a step to run a fit. A model
        that is not a `ShardedModule` gets batches of every training word boundary.
        """
        if not takes_shares(self.trainer):
            return super().train_dataloader()
        return TrainingBatches(
            self.trainer, draw=lambda seed, epoch: [()], length=len, size=1, collate=list
        )
