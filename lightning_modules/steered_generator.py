"""The generator that steers any pretrained causal language model towards a style."""

from dataclasses import replace
from pathlib import Path
from random import Random
from typing import Any

import torch
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor

from datamodules import StylePairs
from lightning_modules.reply_generator import ReplyGenerator
from lightning_modules.sharded import ParameterGroup, configure_adamw, trainable_parameters
from sociolect.errors import SociolectError, check_at_least, check_dropout_rate
from sociolect.generation.pretrained import Precision, pin_revision
from sociolect.generation.reply_model import Example
from sociolect.generation.sampling import Decoding
from sociolect.generation.steered.adapters import save_adapters
from sociolect.generation.steered.responder import SteeredConfig, SteeredResponder
from sociolect.runs.checkpoints import LibraryWeights
from sociolect.style.schemes import Style

_DEFAULT_DECODING = Decoding(steering=1.0, min_p=0.01)
_MAX_RANK = 1024


class SteeredGenerator(ReplyGenerator):
    """Generates replies in a given style by steering a frozen, pretrained language model.

    It steers by adjusting the logits with each style's word counts, by LoRA adapters, or by both.

    Args:
        pretrained: The causal language model, as a name on the hub or a local folder.
        revision: The branch, tag or commit of that model on the hub. With null, the latest is used.
            Either way, a run records the commit, and loads that one from then on.
        chat: Whether to use the model's chat template, if it has one.
        rank: The rank of the LoRA adapters to train. With 0, nothing is trained, and the fit only
            counts each style's words.
        post_tokens: The most tokens of the post and its earlier turns. The last ones are kept.
        reply_tokens: The most tokens of a training reply. The first ones are kept.
        smoothing: A number that is added to every word's count, so that rare words steer little.
        min_word_conversations: Generate only tokens that occur in at least this many training
            conversations. With 0, any token may be generated.
        style_dropout: The fraction of examples that the adapters are trained on without a style.
        learning_rate: The peak learning rate of AdamW for the adapters.
        style_learning_rate: The peak learning rate for the style embeddings, which start at zero.
        weight_decay: The weight decay of AdamW.
        decoding: The settings for generating replies. They can be changed after training.
        base_precision: The precision of the frozen weights. `auto` is the trainer's on a GPU, and
            float32 on a CPU.
        base_folder: A local copy of the pretrained model, to load in place of the one that a run
            names.
        gradient_checkpointing: Save memory by recomputing each layer in the backward pass.
        compile: Train with `torch.compile`, which takes a minute to start.
    """

    responder: SteeredResponder
    architecture = (
        "pretrained",
        "revision",
        "chat",
        "rank",
        "post_tokens",
        "reply_tokens",
        "style_dropout",
    )

    def __init__(
        self,
        pretrained: str = "HuggingFaceTB/SmolLM2-135M",
        revision: str | None = None,
        chat: bool = True,
        rank: int = 0,
        post_tokens: int = 96,
        reply_tokens: int = 48,
        smoothing: float = 200,
        min_word_conversations: int = 2,
        style_dropout: float = 0.15,
        learning_rate: float = 1e-3,
        style_learning_rate: float = 1e-2,
        weight_decay: float = 0.01,
        decoding: Decoding = _DEFAULT_DECODING,
        base_precision: Precision = "auto",
        base_folder: str | None = None,
        gradient_checkpointing: bool = False,
        compile: bool = False,
    ) -> None:
        super().__init__(decoding)
        self.compiles = compile
        # A checkpoint's hyperparameters override the command line, so these are kept out of them.
        self.save_hyperparameters(
            ignore=[
                "decoding",
                "base_precision",
                "base_folder",
                "gradient_checkpointing",
                "compile",
            ]
        )
        for name in ("post_tokens", "reply_tokens", "smoothing"):
            check_at_least(f"model.{name}", self.hparams[name], 1)
        for name in (
            "rank",
            "min_word_conversations",
            "learning_rate",
            "style_learning_rate",
            "weight_decay",
        ):
            check_at_least(f"model.{name}", self.hparams[name], 0)
        check_dropout_rate("model.style_dropout", style_dropout)
        if rank > _MAX_RANK:
            raise SociolectError(f"model.rank is {rank}, and the most is {_MAX_RANK}.")
        self.base_precision = base_precision
        self.base_folder = base_folder
        self.gradient_checkpointing = gradient_checkpointing

    @property
    def base_model(self) -> tuple[str, str | None]:
        """Return the language model's name and commit on the hub, or its folder and None."""
        return self.responder.design.base, self.responder.design.revision

    def build(self, data: StylePairs) -> None:
        """Load the language model, and count each style's tokens in the training replies."""
        base, revision = pin_revision(self.hparams["pretrained"], self.hparams["revision"])
        design = SteeredConfig(
            base=base,
            revision=revision,
            chat=self.hparams["chat"],
            styles=len(data.styles),
            rank=self.hparams["rank"],
            has_plain=bool(self.hparams["style_dropout"]),
            post_tokens=self.hparams["post_tokens"],
            reply_tokens=self.hparams["reply_tokens"],
        )
        self._load_responder(design, data.styles)
        self._count_style_tokens(data)

    def start_from(self, data: StylePairs, checkpoint: dict[str, Any]) -> None:
        """Load another generator's adapters, and recount each style's tokens in the new data."""
        super().start_from(data, checkpoint)
        self._count_style_tokens(data)

    def _count_style_tokens(self, data: StylePairs) -> None:
        """Count each style's tokens in the training replies, to bias generation by style."""
        replies = data.training_replies()
        self.responder.fit_token_counts(
            replies.texts,
            replies.styles,
            replies.conversations,
            self.hparams["smoothing"],
            self.hparams["min_word_conversations"],
        )

    def restore(self, description: dict[str, Any], styles: list[Style]) -> None:
        """Load the language model that a checkpoint names, and raise if its weights differ."""
        design = SteeredConfig(**description["design"])
        if not self.styles or self.responder.design != design:
            self._load_responder(design, styles)
        # A checkpoint holds only a sample of the frozen weights, by which to recognise them.
        loaded_sample = torch.tensor(self.responder.checkpoint_config()["sample"])
        stored_sample = torch.tensor(description["sample"])
        if not torch.allclose(loaded_sample, stored_sample, rtol=0.02, atol=1e-4):
            raise SociolectError(
                f"{self.base_folder or design.base} is not the model that this run was made with. "
                "Name a copy of that one as model.base_folder."
            )

    def _load_responder(self, design: SteeredConfig, styles: list[Style]) -> None:
        """Load the pretrained language model that `design` names, to generate the replies."""
        responder = SteeredResponder(design, self.base_precision, self.base_folder, self.hardware)
        if self.gradient_checkpointing and design.rank:
            responder.network.base.gradient_checkpointing_enable({"use_reentrant": False})
        self.set_responder(responder, styles)

    def write_library_files(self, folder: Path) -> LibraryWeights:
        """Save any fine-tuned adapters in an exported model's folder, in the format of `peft`.

        The returned `LibraryWeights` is empty, because no weights need renaming or adding.
        """
        if self.responder.network.has_adapters:
            name, revision = self.base_model
            hub_name = name if revision else None  # a local folder's path isn't published
            save_adapters(self.responder.network.base, hub_name, revision, folder)
        return LibraryWeights()

    def library_usage_markdown(self, data: StylePairs) -> str:
        """Return the model card's note that `peft` can open the adapters, if there are any."""
        if not self.responder.network.has_adapters:
            return ""
        return (
            "`peft.PeftModel.from_pretrained` opens its adapters alone, which give the replies no "
            "style."
        )

    def configure_optimizers(self) -> OptimizerLRScheduler:
        """Return AdamW, with separate learning rates for the adapters and the style embeddings."""
        network = self.responder.network
        groups: list[ParameterGroup] = [
            {"params": trainable_parameters(network.base)},
            {"params": [network.styles.weight], "lr": self.hparams["style_learning_rate"]},
        ]
        return configure_adamw(
            self.trainer,
            groups,
            learning_rate=self.hparams["learning_rate"],
            weight_decay=self.hparams["weight_decay"],
        )

    def loss(self, batch: list[Example]) -> Tensor:
        """Return the mean loss per reply, after hiding the style of some examples.

        With no adapters there is nothing to train, so this returns zero and ends the fit.
        """
        network = self.responder.network
        if not network.has_adapters:
            self.trainer.should_stop = True
            return 0 * network.styles.weight.sum()
        examples = []
        for example in batch:
            random = Random(f"{self.current_epoch} {example.id}")
            if random.random() < self.hparams["style_dropout"]:
                examples.append(replace(example, style=network.no_style))
            else:
                examples.append(example)
        return super().loss(examples)
