"""Any causal language model as a generator."""

from dataclasses import replace
from pathlib import Path
from random import Random
from typing import Any

import torch
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor

from datamodules import StylePairs
from lightning_modules.reply_generator import ReplyGenerator
from lightning_modules.sharded import adamw
from sociolect.errors import SociolectError, check_at_least, check_share
from sociolect.generation.pretrained import Precision, pinned
from sociolect.generation.reply_model import Example
from sociolect.generation.sampling import Decoding
from sociolect.generation.steered.adapters import save_adapters
from sociolect.generation.steered.responder import Blueprint, SteeredResponder
from sociolect.runs.checkpoints import LibraryWeights
from sociolect.style.schemes import Style

_DEFAULT_DECODING = Decoding(steering=1.0, min_p=0.01)
_MOST_RANK = 1024


class SteeredGenerator(ReplyGenerator):
    """A frozen language model, steered by each style's word counts, by adapters, or by both.

    Args:
        pretrained: A causal language model of transformers, by name or folder.
        revision: Its branch, tag or commit on the hub. A run keeps the commit that it used.
        chat: Use its chat template, if it has one.
        rank: That of the LoRA adapters to train. With 0, words are only counted.
        post_tokens: The most tokens of the post and the turns before it. The latest are kept.
        reply_tokens: A longer reply keeps only its start.
        smoothing: Added to every count, so that a rare word steers little.
        min_word_conversations: A reply may hold only tokens that this many training conversations
            use. With 0, it may hold any.
        style_dropout: The share of examples that adapters are trained on without their style.
        learning_rate: AdamW's peak rate for the adapters.
        style_learning_rate: AdamW's peak rate for the style embeddings, which start at zero.
        weight_decay: AdamW's decay.
        decoding: How replies are generated. It can be changed after training.
        base_precision: That of the frozen weights; auto is the trainer's on a GPU, and float32 on
            a CPU.
        base_folder: A copy of the pretrained model, to use in place of the one that a run names.
        gradient_checkpointing: Save memory by running each layer again for its gradients.
        compile: Train with `torch.compile`, which takes a minute to start.
    """

    responder: SteeredResponder
    architecture = (
        *("pretrained", "revision", "chat", "rank"),
        *("post_tokens", "reply_tokens", "style_dropout"),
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
        # A checkpoint's hyperparameters win over the command line, so these aren't any.
        free = ["decoding", "base_precision", "base_folder", "gradient_checkpointing", "compile"]
        self.save_hyperparameters(ignore=free)
        settings = self.hparams
        for name in ("post_tokens", "reply_tokens", "smoothing"):
            check_at_least(f"model.{name}", settings[name], 1)
        rates = ("learning_rate", "style_learning_rate", "weight_decay")
        for name in ("rank", "min_word_conversations", *rates):
            check_at_least(f"model.{name}", settings[name], 0)
        check_share("model.style_dropout", style_dropout)
        if rank > _MOST_RANK:
            raise SociolectError(f"model.rank is {rank}, and the most is {_MOST_RANK}.")
        self.base_precision = base_precision
        self.base_folder = base_folder
        self.gradient_checkpointing = gradient_checkpointing

    @property
    def base_model(self) -> tuple[str, str | None]:
        """The language model's name and commit, or its folder."""
        return self.responder.design.base, self.responder.design.revision

    def build(self, data: StylePairs) -> None:
        """Load the language model, and count the tokens of the training replies."""
        settings = self.hparams
        design = Blueprint(
            *pinned(settings["pretrained"], settings["revision"]),
            styles=len(data.styles),
            has_plain=bool(settings["style_dropout"]),
            **{name: settings[name] for name in ("chat", "rank", "post_tokens", "reply_tokens")},
        )
        self._adopt(design, data.styles)
        self._count(data)

    def start_from(self, data: StylePairs, checkpoint: dict[str, Any]) -> None:
        """Take the adapters, and count the tokens of the new training replies."""
        super().start_from(data, checkpoint)
        self._count(data)

    def _count(self, data: StylePairs) -> None:
        counting = self.hparams["smoothing"], self.hparams["min_word_conversations"]
        self.responder.count(*data.training_replies(), *counting)

    def restore(self, described: dict[str, Any], styles: list[Style]) -> None:
        """Load the language model that a checkpoint names, and refuse any other."""
        design = Blueprint(**described["design"])
        if not self.styles or self.responder.design != design:
            self._adopt(design, styles)
        ours, theirs = (torch.tensor(d["sample"]) for d in (self.responder.describe(), described))
        if not torch.allclose(ours, theirs, rtol=0.02, atol=1e-4):
            raise SociolectError(
                f"{self.base_folder or design.base} is not the model that this run was made with. "
                "Name a copy of that one as model.base_folder."
            )

    def _adopt(self, design: Blueprint, styles: list[Style]) -> None:
        responder = SteeredResponder(design, self.base_precision, self.base_folder, self.hardware)
        if self.gradient_checkpointing and design.rank:
            responder.network.base.gradient_checkpointing_enable({"use_reentrant": False})
        self.adopt(responder, styles)

    def export_beside(self, folder: Path) -> LibraryWeights:
        """Write any adapters as `peft` reads them. A base in a local folder isn't named."""
        name, revision = self.base_model
        if self.responder.network.adapted:
            save_adapters(self.responder.network.base, revision and name, revision, folder)
        return LibraryWeights()

    def use_without_sociolect(self, data: object) -> str:
        """Say that `peft` opens the adapters, if there are any."""
        if not self.responder.network.adapted:
            return ""
        return (
            "`peft.PeftModel.from_pretrained` opens its adapters alone, which give the replies no "
            "style."
        )

    def configure_optimizers(self) -> OptimizerLRScheduler:
        """AdamW on the adapters, with a rate of their own for the styles."""
        network, settings = self.responder.network, self.hparams
        groups = [
            {"params": [weights for weights in network.base.parameters() if weights.requires_grad]},
            {"params": [network.styles.weight], "lr": settings["style_learning_rate"]},
        ]
        return adamw(self.trainer, groups, settings["learning_rate"], settings["weight_decay"])

    def loss(self, batch: list[Example]) -> Tensor:
        """The mean loss of a reply. With no adapters, nothing is learnt, and the fit ends."""
        network = self.responder.network
        if not network.adapted:
            self.trainer.should_stop = True
            return 0 * network.styles.weight.sum()
        share = self.hparams["style_dropout"]
        unstyled = {e.id for e in batch if Random(f"{self.current_epoch} {e.id}").random() < share}
        return super().loss(
            [replace(e, style=network.no_style) if e.id in unstyled else e for e in batch]
        )
