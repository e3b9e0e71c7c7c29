"""Log how far a window model rests on the phrases that earlier runs rested on."""

import logging
from typing import Any

from lightning import Callback, LightningModule, Trainer

from lightning_modules import WindowPredictor
from sociolect.codeswitch.agreement import Explained, Model, agreements, read_model, shared_examples
from sociolect.codeswitch.records import PhraseRecords
from sociolect.errors import SociolectError
from sociolect.packaged import locate

log = logging.getLogger(__name__)


class PhraseAgreement(Callback):
    """At each validation, logs the agreement among this model and earlier ones, and its chance.

    Args:
        files: The earlier runs' `validate/phrases.jsonl`. They need this run's corpus and context.
    """

    def __init__(self, files: list[str]) -> None:
        if not files:
            raise SociolectError("PhraseAgreement needs files: earlier runs' phrases.jsonl.")
        self.files = files
        self._earlier: list[Model] = []

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        """Read the files, if this command validates."""
        if not isinstance(pl_module, WindowPredictor):
            raise SociolectError("PhraseAgreement needs a WindowPredictor: it scores phrases.")
        if stage in ("fit", "validate"):
            self._earlier = [read_model(locate(file)) for file in self.files]

    def on_validation_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
        """Log it for singles, pairs and trios, on the examples that all the models have."""
        if trainer.sanity_checking:
            return
        data: Any = trainer.datamodule  # type: ignore[attr-defined]
        record = PhraseRecords(data.conversations, data.languages)
        predictions = pl_module.gathered("predictions")
        own = {p.window.boundary.place: Explained.of(record(p)) for p in predictions}
        models = [own, *self._earlier]
        examples = shared_examples(models)
        if len(examples) < len(own):
            log.warning(f"PhraseAgreement's files have {len(examples):,} of {len(own):,} examples.")
        if any(len({model[place].candidates for model in models}) > 1 for place in examples):
            log.warning("PhraseAgreement's files have other windows. Compare runs of one context.")
        for name, found in agreements(models, examples).items():
            pl_module.log_scores(
                {
                    f"agreement_{name}": found["mean"],
                    f"agreement_{name}_chance": found["chance"],
                    f"agreement_{name}_examples": found["examples"],
                }
            )
