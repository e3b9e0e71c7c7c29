"""A callback that logs how far several window models rely on the same phrases."""

import logging
from pathlib import Path
from typing import Any

from lightning import LightningModule, Trainer

from callbacks.results import ResultsCallback
from datamodules import PromptedData
from lightning_modules import LABELS, PREDICTIONS, LabelPredictor, ShardedModule
from lightning_modules.window_model import WindowModel
from sociolect.errors import SociolectError
from sociolect.packaged import locate
from sociolect.prediction.agreement import (
    ExplainedPrediction,
    ModelExplanations,
    agreement_by_set_size,
    read_explanations,
    shared_examples,
)
from sociolect.runs.failed_fits import failed_to_beat_majority
from sociolect.runs.folder import PHRASES_FILE, RunFolder

log = logging.getLogger(__name__)


class PhraseAgreement(ResultsCallback[PromptedData]):
    """Logs how far this model and others agree on which input phrases most affect a prediction.

    It does so at each validation, and also logs the agreement that chance would give.

    Args:
        files: The `validate/phrases.jsonl` of the runs to compare with, which must have this run's
            corpus and context. With none, a fit in a study (a set of runs over settings and seeds)
            uses the runs with its other seeds, as they finish.
    """

    data_class = PromptedData

    def __init__(self, files: list[str] | None = None) -> None:
        self.files = files or []
        self._other_models: dict[Path, ModelExplanations] = {}

    def check(self, model: LightningModule, data: object) -> None:
        """Raise if `files` names other models' phrases to compare, but this model scores none."""
        if self.files and not isinstance(model, WindowModel):
            raise SociolectError(
                "PhraseAgreement needs a WindowPredictor or a LabelPredictor, which score phrases."
            )

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        """Read the other models' most influential phrases from `files`, in `fit` or `validate`."""
        super().setup(trainer, pl_module, stage)
        if stage in ("fit", "validate"):
            self._other_models = {path: read_explanations(path) for path in map(locate, self.files)}
        if stage == "fit" and not self.files and not _run_folder(trainer).is_in_a_study:
            log.warning("PhraseAgreement logs nothing, since it has no files and is in no study.")

    def on_test_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Do nothing: agreement is measured on validation data."""

    on_predict_epoch_end = on_test_epoch_end

    def on_validation_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Log how far this model agrees with others on the most influential input phrases.

        A fit without `files` first reads the phrases of any newly finished runs with other seeds.
        """
        if trainer.state.fn == "fit" and not _has_explicit_files(trainer):
            # Only the first process knows the run's folder.
            paths = trainer.strategy.broadcast(_phrase_files_of_other_seeds(_run_folder(trainer)))
            self._other_models = {
                path: self._other_models.get(path) or read_explanations(path) for path in paths
            }
        if self._other_models and trainer.validating:
            super().on_validation_epoch_end(trainer, pl_module)

    def on_results(self, trainer: Trainer, model: ShardedModule, data: PromptedData) -> None:
        """Log how far the models agree on the input phrases that most influence each prediction.

        Agreement and its chance level are logged for sets of one, two and three phrases, over the
        examples that all the models have explained.
        """
        assert isinstance(model, WindowModel)
        to_record = model.phrase_record_builder()
        result_name = LABELS if isinstance(model, LabelPredictor) else PREDICTIONS
        predictions: list[Any] = model.gathered(result_name)
        this_model = {
            prediction.window.boundary.place: ExplainedPrediction.of(to_record(prediction))
            for prediction in predictions
        }
        models = [this_model, *self._other_models.values()]
        examples = shared_examples(models)
        if len(examples) < len(this_model):
            log.warning(
                f"PhraseAgreement's files have {len(examples):,} of {len(this_model):,} examples."
            )
        for place in examples:
            if len({explanations[place].candidates for explanations in models}) > 1:
                log.warning(
                    "PhraseAgreement's files have other windows than this run. Compare runs with "
                    "the same data.context."
                )
                break
        for name, agreement in agreement_by_set_size(models, examples).items():
            model.log_scores(
                {
                    f"agreement_{name}": agreement["mean"],
                    f"agreement_{name}_chance": agreement["chance"],
                    f"agreement_{name}_examples": agreement["examples"],
                }
            )


def _phrase_files_of_other_seeds(run: RunFolder) -> list[Path]:
    """Return the `phrases.jsonl` of each validated run that differs from `run` only in its seed.

    That file lists the input phrases that most influenced each prediction.

    Failed fits are left out, unless every fit has failed.
    """
    files = {
        seed: seed.results_folder_for("validate") / PHRASES_FILE
        for seed in run.runs_with_other_seeds()
    }
    validated_seeds = [seed for seed, file in files.items() if file.exists()]
    successful_seeds = [
        seed
        for seed in validated_seeds
        if not failed_to_beat_majority(seed.metrics().get("fit", {}))
    ]
    return [files[seed] for seed in successful_seeds or validated_seeds]


def _has_explicit_files(trainer: Trainer) -> bool:
    """Return whether any `PhraseAgreement` callback was given other models' phrases in `files`.

    A trainer can have two of these callbacks: one from the user's config, and one added by
    `sociolect study`. If either has `files`, neither looks for the runs with other seeds.
    """
    callbacks = trainer.callbacks  # type: ignore[attr-defined]
    return any(isinstance(callback, PhraseAgreement) and callback.files for callback in callbacks)


def _run_folder(trainer: Trainer) -> RunFolder:
    return RunFolder(Path(trainer.default_root_dir))
