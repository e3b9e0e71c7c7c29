"""The stream model, which predicts a switch at every word boundary in one pass."""

from typing import Any

import numpy as np
import torch
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor
from transformers import PreTrainedModel

from datamodules import SwitchStreams
from lightning_modules.history_predictor import HistoryPredictor
from lightning_modules.sharded import ParameterGroup, configure_adamw, trainable_parameters
from sociolect.codeswitch.data.history import N_HISTORY_FEATURES
from sociolect.codeswitch.data.protocols import PROTOCOLS
from sociolect.codeswitch.evaluation.metrics import Calibration
from sociolect.codeswitch.stream.batches import (
    ChunkTensors,
    FeatureRows,
    StreamBatch,
    next_token_targets,
)
from sociolect.codeswitch.stream.network import NextWords, StreamNetwork, stream_loss
from sociolect.codeswitch.trees import Forest
from sociolect.errors import check_at_least, check_dropout_rate


class StreamPredictor(HistoryPredictor[SwitchStreams]):
    """Predicts a code-switch after every word, with a causal encoder over the whole conversation.

    It gives two probabilities: one for a sample that is rich in switches (the `sampled` protocol),
    and one for all word boundaries (`every`). Each validation during `fit` calibrates both, and
    chooses their thresholds.

    Args:
        encoder: The Hugging Face encoder, as a name on the hub or a local folder.
        pretrained: Whether to start from the encoder's pretrained weights, or from random ones.
        layers: Keep only this many of the encoder's first layers, for speed. Null keeps all.
        freeze_embeddings: Don't train the encoder's token embeddings, which saves time and memory.
        dropout: The dropout rate on the history features (numeric features of the conversation so
            far) and in the heads. The encoder keeps the rate of its own config.
        side_weight: The weight of the auxiliary tasks' loss beside the switch loss. They predict
            this word's language, the next word's, and whether the utterance or the turn ends.
            0 turns them off.
        learning_rate: The peak learning rate of AdamW for the encoder.
        head_learning_rate: The peak learning rate for the layers on top of the encoder, which
            start untrained and so need a higher one.
        weight_decay: The weight decay of AdamW.
        threshold: Predict a switch at or above this probability. With null, the checkpoint's
            threshold is used.
        gradient_checkpointing: Save memory by recomputing each layer in the backward pass.
        next_word_weight: The weight of another auxiliary loss, for predicting the next word, which
            adapts the encoder to the transcripts. 0 turns it off.
        trees: Also grow this many gradient-boosted trees on the history features. Their log odds
            then make up a third of the prediction.
        joint: Predict a switch jointly with whether the utterance or the turn ends there.
        compile: Train with `torch.compile`, which takes a minute to start.
    """

    data_class = SwitchStreams
    drop_attention = False

    def __init__(
        self,
        encoder: str = "FacebookAI/xlm-roberta-base",
        pretrained: bool = True,
        layers: int | None = None,
        freeze_embeddings: bool = True,
        dropout: float = 0.1,
        side_weight: float = 1.0,
        learning_rate: float = 1e-4,
        head_learning_rate: float = 2e-3,
        weight_decay: float = 0.01,
        threshold: float | None = None,
        gradient_checkpointing: bool = False,
        next_word_weight: float = 0.0,
        trees: int = 0,
        joint: bool = False,
        compile: bool = False,
    ) -> None:
        super().__init__(threshold, gradient_checkpointing)
        self.compiles = compile
        self.save_hyperparameters(ignore=["threshold", "gradient_checkpointing", "compile"])
        for name in (
            "side_weight",
            "next_word_weight",
            "trees",
            "learning_rate",
            "head_learning_rate",
            "weight_decay",
        ):
            check_at_least(f"model.{name}", self.hparams[name], 0)
        check_dropout_rate("model.dropout", dropout)
        self._feature_count = N_HISTORY_FEATURES
        self._inherited_parts: set[str] = set()  # the network's attributes that `start_from` loaded

    def build(self, encoder: PreTrainedModel) -> StreamNetwork:
        """Build the left-to-right network that predicts code-switches on top of `encoder`.

        If the settings ask for them, it also gets an auxiliary head that predicts the next word,
        and gradient-boosted trees over the features of the conversation so far.
        """
        network = StreamNetwork(
            encoder, self.hparams["dropout"], self._feature_count, self.hparams["joint"]
        )
        if self.hparams["next_word_weight"]:
            network.next_words = NextWords(encoder.config.hidden_size)
        if self.hparams["trees"]:
            network.forest = Forest(self._feature_count, self.hparams["trees"])
        return network

    def configure_optimizers(self) -> OptimizerLRScheduler:
        """Return AdamW, with separate learning rates for the encoder and the layers on top."""
        head_parameters = [
            parameter
            for name, parameter in self.network.named_parameters()
            if not name.startswith("encoder.")
        ]
        groups: list[ParameterGroup] = [
            {"params": trainable_parameters(self.network.encoder)},
            {"params": head_parameters, "lr": self.hparams["head_learning_rate"]},
        ]
        return configure_adamw(
            self.trainer,
            groups,
            learning_rate=self.hparams["learning_rate"],
            weight_decay=self.hparams["weight_decay"],
        )

    def on_train_start(self) -> None:
        """Fit the components that gradient descent doesn't train, unless the fit is resuming.

        That is the standardisation of the numeric features, the vocabulary of any next-word head,
        and any gradient-boosted trees.
        """
        if self.global_step:
            return
        network = self.network
        data = self.datamodule
        seed = self.training_batches.seed
        labelled_chunks = self.training_batches.draw(seed, 0)
        chunks = [labelled.chunk for labelled in labelled_chunks]
        if not self._inherited_parts:
            features = [word.features for chunk in chunks for word in chunk.words]
            network.fit_feature_scaling(torch.from_numpy(np.stack(features)))
        if hasattr(network, "next_words") and "next_words" not in self._inherited_parts:
            reader = data.make_stream_reader(self.tokenizer)
            tokens = (token for chunk in chunks for token in next_token_targets(chunk, reader))
            network.next_words.choose_common_tokens(
                tokens, network.encoder.get_input_embeddings().weight
            )
        if hasattr(network, "forest") and data.history:
            network.forest.fit_trees(
                FeatureRows.of(labelled_chunks, len(data.examples["train"])), seed
            )

    def describe_input(self, batch: StreamBatch) -> str:
        """Return the speaker prompts and text of the batch's first sequence, for TensorBoard."""
        chunks = batch.chunks
        # `ends` indexes the flattened tokens, so the first chunk's words are within the first row.
        is_in_first_chunk = chunks.ends < chunks.tokens.shape[1]
        lines = []
        for prompt_number in chunks.people[is_in_first_chunk].unique().tolist():
            if prompt_number:  # 0 stands for no prompt
                prompt = chunks.prompts[prompt_number - 1]
                lines.append(f"Prompt: {self.tokenizer.decode(prompt[prompt >= 0].tolist())}")
        last_token_index = int(chunks.ends[is_in_first_chunk].max())
        tokens = chunks.tokens[0, : last_token_index + 1]
        lines.append(f"Text: {self.tokenizer.decode(tokens.tolist())}")
        return "\n".join(lines)

    def start_from(self, data: SwitchStreams, checkpoint: dict[str, Any]) -> None:
        """Load another model's weights and feature standardisation, to fine-tune them.

        Its gradient-boosted trees and its probability calibrations are not loaded.
        """
        self.prepare(data, checkpoint)
        self.calibrations = dict.fromkeys(PROTOCOLS, Calibration())
        if hasattr(self.network, "forest"):
            self.network.forest = Forest(N_HISTORY_FEATURES, self.hparams["trees"])
        initial_weights = self.state_dict()
        source_weights = checkpoint["state_dict"]
        inherited_weights = {
            name: source_weights[name]
            for name in initial_weights
            if name in source_weights and ".forest." not in name
        }
        self.load_state_dict(initial_weights | inherited_weights)
        # A weight's name starts with "network.PART".
        self._inherited_parts = {name.split(".")[1] for name in inherited_weights}

    def logits(self, chunks: ChunkTensors) -> Tensor:
        """Return the log odds of a code-switch, averaged over the network's heads and any trees.

        There is a row for each scored word. The first column is for a sample of word boundaries
        that is rich in switches (`sampled`), and the second for all boundaries (`every`).
        """
        log_odds: Tensor = self.network(chunks).heads
        if hasattr(self.network, "forest"):
            tree_log_odds = self.network.forest(chunks.features[chunks.scored])
            log_odds = torch.cat([log_odds, tree_log_odds.unsqueeze(0)])
        return log_odds.mean(dim=0)

    def loss(self, batch: StreamBatch) -> Tensor:
        """Return the code-switch loss, plus the weighted losses of the auxiliary tasks.

        The code-switch loss covers both of the network's outputs: one for a sample of word
        boundaries that is rich in switches, and one for all boundaries.
        """
        logits = self.network(batch.chunks)
        side_weight = self.hparams["side_weight"]
        loss = stream_loss(logits, batch.switch, batch.weight, batch.side, side_weight)
        next_word_weight = self.hparams["next_word_weight"]
        if next_word_weight:
            next_word_loss = self.network.next_words(logits.states, batch.next_tokens)
            loss = loss + next_word_weight * next_word_loss
        return loss

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Size the network and any trees for the checkpoint's number of numeric input features."""
        weights = checkpoint["state_dict"]
        self._feature_count = len(weights["network.mean"])
        super().on_load_checkpoint(checkpoint)
        if len(self.network.mean) != self._feature_count:  # a plain Trainer built it already
            self.network = self.build(self.network.encoder)
        # After `init_from`, new trees may read more features than the inherited network does.
        tree_feature_count = len(weights.get("network.forest.mean", ()))
        if hasattr(self.network, "forest") and tree_feature_count > self._feature_count:
            self.network.forest = Forest(tree_feature_count, self.hparams["trees"])
