"""A run's TensorBoard logger, which groups its curves and shows its settings with its scores."""

import re
from collections.abc import Mapping
from math import isfinite
from pathlib import Path
from typing import Any

from lightning.pytorch.loggers import TensorBoardLogger
from lightning.pytorch.utilities import rank_zero_only
from torch.utils.tensorboard.summary import hparams

from sociolect.runs.tasks import Command
from sociolect.setting_changes import flatten_settings

# A score with one of these prefixes gets a group of its own: `val/human_bleu` is logged as
# `val_people/bleu`.
_GROUP_OF_PREFIX = {
    "human": "people",
    "counterfactual": "counterfactual",
    "every": "running_speech",
    "commonest": "commonest",
    "linear": "linear",
}
# Matches the part that starts an evaluation's tag, with one of those prefixes if it has any.
_EVALUATION_TAG = re.compile(
    rf"(?P<part>val|test)(?:/(?P<prefix>{'|'.join(_GROUP_OF_PREFIX)})_|(?=[/_]))"
)
# The HParams tab opens with the first five scores in alphabetical order, capitals first. So these
# are logged again under `Main/`.
_MAIN_SCORES = ("val/score", "test/accuracy", "test/f1", "test/bleu", "test/acc")
_MAX_SETTING_CHARACTERS = 80  # in the HParams tab


class RunLogger(TensorBoardLogger):
    """Writes TensorBoard events into a run's folder, with tags grouped by command.

    Only a fit writes to the groups `train` and `val`. The `validate` command scores other examples
    than a fit's validations do, so its scores go under `validate`.

    Args:
        folder: The run's folder.
        command: The command that the trainer is running.
        settings: The settings to show: `model`, `data`, `trainer` and any others.
        step: The training step of the checkpoint that is being evaluated.
    """

    def __init__(
        self, folder: Path, command: Command, settings: Mapping[str, Any], step: int
    ) -> None:
        super().__init__(folder, name="", version="", default_hp_metric=False)
        self._command = command
        self._checkpoint_step = step
        flat_settings = flatten_settings(settings, whole=("attributes", "split", "columns"))
        self._settings = {
            key.removesuffix(".class_path"): value for key, value in flat_settings.items()
        }

    def final_tag_and_step(self, tag: str, step: int | None) -> tuple[str, int | None]:
        """Return the tag and the step under which TensorBoard shows something that is logged.

        The tag is renamed so that related curves are grouped: `val/human_bleu` becomes
        `val_people/bleu`. Outside a fit, the step is that of the checkpoint being evaluated.
        """
        match = _EVALUATION_TAG.match(tag)
        if match:
            group = "validate" if self._command == "validate" else match["part"]
            if match["prefix"]:
                group += f"_{_GROUP_OF_PREFIX[match['prefix']]}/"
            tag = group + tag[match.end() :]
        if self._command != "fit":
            step = self._checkpoint_step
        return tag, step

    @rank_zero_only
    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        """Log the scores that are finite, and any training loss, since a NaN there must show."""
        for name, value in metrics.items():
            if name == "epoch" and self._command != "fit":
                continue
            if isinstance(value, dict) or isfinite(value) or name.startswith("train/"):
                tag, final_step = self.final_tag_and_step(name, step)
                super().log_metrics({tag: value}, final_step)
                if tag in _MAIN_SCORES:
                    super().log_metrics({f"Main/{tag.replace('/', '_')}": value}, final_step)

    @rank_zero_only
    def log_hyperparams(self, *_: object, **__: object) -> None:
        """In a fit, log the run's settings for the HParams tab."""
        if self._command != "fit":
            return
        self.hparams = self._settings  # for hparams.yaml
        cells = {name: _hparams_cell(value) for name, value in self._settings.items()}
        # The first summary lists the tab's columns, and TensorBoard would take any one run's list
        # for the whole folder. Without it, each setting and score of any run gets a column.
        _, session_start, session_end = hparams(cells, {})
        assert self.experiment.file_writer is not None
        self.experiment.file_writer.add_summary(session_start)
        self.experiment.file_writer.add_summary(session_end)


def _hparams_cell(value: object) -> str | float:
    """Return a setting as a number or a short text, for TensorBoard's HParams tab."""
    if isinstance(value, int | float):
        return value
    if value is None:
        return "null"  # the tab would omit None
    return str(value)[-_MAX_SETTING_CHARACTERS:]
