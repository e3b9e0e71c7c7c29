"""What a run shows in TensorBoard: its curves in a few groups, and its settings with its scores."""

import re
from collections.abc import Mapping
from math import isfinite
from pathlib import Path
from typing import Any

from lightning.pytorch.loggers import TensorBoardLogger
from lightning.pytorch.utilities import rank_zero_only
from torch.utils.tensorboard.summary import hparams

from sociolect.runs.tasks import Command
from sociolect.setting_changes import dotted

# A score with one of these prefixes goes into a group of its own, as `val_people/bleu`.
_GROUPS = {
    "human": "people",
    "counterfactual": "counterfactual",
    "every": "running_speech",
    "commonest": "commonest",
    "linear": "linear",
}
_TAG = re.compile(rf"(val|test)(?:/({'|'.join(_GROUPS)})_|(?=[/_]))")
# The HParams tab opens with the first five scores in alphabetical order, capitals first. So these
# are logged again under `Main/`.
_MAIN_SCORES = ("val/score", "test/accuracy", "test/f1", "test/bleu", "test/acc")
_LONGEST = 80  # characters of a setting in the HParams tab


class RunLogger(TensorBoardLogger):
    """Writes a run's events into its own folder. Only a fit writes to `train` and `val`.

    `validate` scores other rows than a fit's validations do, so its scores go under `validate`.

    Args:
        home: The run's folder.
        command: What the trainer is doing.
        settings: The `model`, the `data` and the `trainer`, and any more settings to show.
        step: How far the checkpoint that is being evaluated was trained.
    """

    def __init__(
        self, home: Path, command: Command, settings: Mapping[str, Any], step: int
    ) -> None:
        super().__init__(home, name="", version="", default_hp_metric=False)
        self._command = command
        self._step = step
        flat = dotted(settings, whole=("attributes", "split", "columns"))
        self._settings = {key.removesuffix(".class_path"): own for key, own in flat.items()}

    def place(self, tag: str, step: int | None) -> tuple[str, int | None]:
        """Give something that a model logs its group and its step."""

        def group(found: re.Match[str]) -> str:
            part = "validate" if self._command == "validate" else found[1]
            return f"{part}_{_GROUPS[found[2]]}/" if found[2] else part

        tag = _TAG.sub(group, tag, count=1) if _TAG.match(tag) else tag
        return tag, step if self._command == "fit" else self._step

    @rank_zero_only
    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        """Log the scores that are defined. A loss that isn't must show."""
        for tag, value in metrics.items():
            if tag == "epoch" and self._command != "fit":
                continue
            if isinstance(value, dict) or isfinite(value) or tag.startswith("train/"):
                tag, at = self.place(tag, step)
                super().log_metrics({tag: value}, at)
                if tag in _MAIN_SCORES:
                    super().log_metrics({f"Main/{tag.replace('/', '_')}": value}, at)

    @rank_zero_only
    def log_hyperparams(self, *_: object, **__: object) -> None:
        """In a fit, log the run's settings for the HParams tab."""
        if self._command != "fit":
            return
        self.hparams = self._settings  # for hparams.yaml
        cells = {name: _cell(value) for name, value in self._settings.items()}
        _, session_start, session_end = hparams(cells, {})
        # The first summary lists the tab's columns, and TensorBoard would take any one run's list
        # for the whole folder. With none, it has a column for every setting and score of any run.
        assert self.experiment.file_writer is not None
        self.experiment.file_writer.add_summary(session_start)
        self.experiment.file_writer.add_summary(session_end)


def _cell(value: object) -> str | float:
    """A setting as the HParams tab takes it, which would leave out one that is null."""
    if isinstance(value, int | float):
        return value
    return "null" if value is None else str(value)[-_LONGEST:]
