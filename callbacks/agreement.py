"""Log how far a window model rests on the same phrases as some earlier ones."""

import logging
from typing import Any

from lightning import LightningModule, Trainer

from callbacks.results import ResultsCallback
from datamodules import PromptedData
from lightning_modules import LABELS, PREDICTIONS, LabelPredictor, ShardedModule
from lightning_modules.window_model import WindowModel
from sociolect.codeswitch.explain.agreement import (
    Explained,
    Model,
    agreements,
    read_model,
    shared_examples,
)
from sociolect.errors import SociolectError
from sociolect.packaged import locate

log = logging.getLogger(__name__)


class PhraseAgreement(ResultsCallback[PromptedData]):
    """At each validation, logs the agreement among this model and earlier ones, and its chance.

    Args:
        files: The earlier runs' `validate/phrases.jsonl`. They need this run's corpus and context.
    """

    data_class = PromptedData

    def __init__(self, files: list[str]) -> None:
        if not files:
            raise SociolectError("PhraseAgreement needs files: earlier runs' phrases.jsonl.")
        self.files = files
        self._earlier: list[Model] = []

    def check(self, model: LightningModule, data: object) -> None:
        """Refuse a model that scores no phrases."""
        if not isinstance(model, WindowModel):
            raise SociolectError(
                "PhraseAgreement needs a WindowPredictor or a LabelPredictor: it scores phrases."
            )

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        """Read the files, if this command validates."""
        super().setup(trainer, pl_module, stage)
        if stage in ("fit", "validate"):
            self._earlier = [read_model(locate(file)) for file in self.files]

    def on_results(self, trainer: Trainer, model: ShardedModule, data: PromptedData) -> None:
        """Log the agreement on singles, pairs and trios, over the examples that all models have."""
        if not trainer.validating:
            return
        assert isinstance(model, WindowModel)
        record = model.phrase_records()
        found: list[Any] = model.gathered(
            LABELS if isinstance(model, LabelPredictor) else PREDICTIONS
        )
        own = {one.window.boundary.place: Explained.of(record(one)) for one in found}
        models = [own, *self._earlier]
        examples = shared_examples(models)
        if len(examples) < len(own):
            log.warning(f"PhraseAgreement's files have {len(examples):,} of {len(own):,} examples.")
        if any(len({model[place].candidates for model in models}) > 1 for place in examples):
            log.warning("PhraseAgreement's files have other windows. Compare runs of one context.")
        for name, agreed in agreements(models, examples).items():
            model.log_scores(
                {
                    f"agreement_{name}": agreed["mean"],
                    f"agreement_{name}_chance": agreed["chance"],
                    f"agreement_{name}_examples": agreed["examples"],
                }
            )
