"""The settings of a fit or an evaluation, and the run and the checkpoint that they name."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, cast

import lightning
import yaml
from jsonargparse import Namespace
from lightning import LightningDataModule, LightningModule, Trainer
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI, LRSchedulerTypeTuple
from torch.optim import Optimizer

from sociolect.errors import SociolectError, check_at_least, command_line
from sociolect.folders import read_yaml
from sociolect.outputs import write_text
from sociolect.packaged import locate
from sociolect.runs.checkpoints import read_checkpoint
from sociolect.runs.folder import RunFolder
from sociolect.runs.recipes import (
    BriefParser,
    as_options,
    config_errors,
    find_config,
    is_file,
    read_recipe,
)
from sociolect.runs.saved import Saved, find_saved, model_in
from sociolect.runs.tasks import Command
from sociolect.setting_changes import changed_settings
from sociolect.training.optimizers import Interval

# What follows a run's own settings when it is evaluated, so that any machine can do that.
HARDWARE = {
    "accelerator": "auto",
    "devices": 1,
    "num_nodes": 1,
    "strategy": "auto",
    "precision": None,
}
_TRAINING = ("max_epochs", "max_steps", "accumulate_grad_batches", "precision")
_OPTIMIZING = ("optimizer", "lr_scheduler", "lr_scheduler_interval")
_INIT_FROM = "--init_from="
_LIMITS = {"validate": "trainer.limit_val_batches", "test": "trainer.limit_test_batches"}
_ABOUT = {
    "fit": "Train a recipe into a new run folder, or resume a run.",
    "validate": "Score a run on its validation split.",
    "test": "Score a run on its test split.",
    "predict": "Apply a run to new transcripts or posts.",
}


class _Parser(BriefParser, LightningArgumentParser):
    """Takes Lightning's classes as LightningCLI's parser does."""


class TrainerSettings:
    """Merges options into the settings that LightningCLI would have for one command.

    Args:
        command: What the trainer is to do.
        options: Recipes, runs, checkpoints, exports and `--key=value`. Later ones override.

    Attributes:
        values: Every setting.
        saved: The trained model that the command evaluates or resumes, if any.
        start: The trained model whose weights a new fit starts from, if any.
    """

    def __init__(self, command: Command, options: Sequence[str]) -> None:
        self.command = command
        self._files: list[Path] = []
        expanded = [one for option in options for one in self._expand(option)]
        starts = [o.removeprefix(_INIT_FROM) for o in options if o.startswith(_INIT_FROM)]
        if starts and not any(map(_names_a_model, expanded)):
            expanded[:0] = self._settings_of(find_saved(starts[-1]))
        if self._files and not any(map(_has_model, expanded)):
            raise SociolectError(
                f"{self._files[0]} has no model. Give it after a recipe or a run that has one, "
                "or, if it is a style recipe, to sociolect styles."
            )
        self._parser = _parser(command)
        self.values = self._parser.merge(expanded)
        if self.values.get("data") is None:
            raise SociolectError("no data is set. Pass a recipe with --config.")
        if self.values.save_every is not None:
            check_at_least("save_every", self.values.save_every, 1)
        self._names_a_root = self.values.trainer.default_root_dir is not None
        if not self._names_a_root:
            name = self._files[0].stem if self._files else "default"
            self.values.trainer.default_root_dir = f"runs/{name}"
        self.root = Path(self.values.trainer.default_root_dir)
        self.saved = self._find_checkpoint()
        if starts and self.saved:
            raise SociolectError("--init_from starts a new fit, so it takes no checkpoint to open.")
        start = None if self.saved else self.values.init_from
        self.start = find_saved(start) if start else None

    def instantiate(self) -> Namespace:
        """The same settings, with the model, the data and the trainer's callbacks as objects."""
        with config_errors():
            return cast(Namespace, self._parser.instantiate(self.values))

    def text(self) -> str:
        """Every setting, as YAML."""
        with config_errors():
            return str(self._parser.dump(self.values, skip_unset=False))

    def main(self) -> dict[str, Any]:
        """The settings by which one run differs from another, in plain types."""
        values = yaml.safe_load(self.text())
        trainer = {name: values["trainer"][name] for name in _TRAINING}
        own = {name: values[name] for name in ("model", "data", *_OPTIMIZING) if values.get(name)}
        return {**own, "trainer": trainer, "seed": values["seed_everything"]}

    def resume(self, run: RunFolder) -> None:
        """Go on from a run's latest checkpoint."""
        self.saved, self.values.ckpt_path, self.start = Saved(run.last, run), str(run.last), None

    def changes(self) -> list[str]:
        """The keys of the model's and the data's settings that aren't those of `saved`."""
        if not (theirs := self._trained_with()):
            return []
        found = changed_settings(self.values.as_dict(), theirs.as_dict())
        if self.command == "fit" and self.saved and self.saved.run:
            found += [key for key in _OPTIMIZING if self.values.get(key) != theirs.get(key)]
        if limit := _LIMITS.get(self.command):
            found += [limit] if self.values[limit] != theirs[limit] else []
        return found

    def has_another_root(self) -> bool:
        """Whether the run of `saved` was neither started nor lies where these settings put runs."""
        assert self.saved and self.saved.run
        stored = read_yaml(self.saved.run.config).get("trainer", {}).get("default_root_dir")
        usual = (self.saved.run.folder.parent, Path(stored or self.root))
        return self._names_a_root and self.root.resolve() not in map(Path.resolve, usual)

    def _trained_with(self) -> Namespace | None:
        """The settings of `saved`, with today's defaults. An old lone checkpoint has none."""
        assert self.saved is not None
        if self.saved.run:
            return self._parser.merge([str(self.saved.run.config)])
        stored = read_checkpoint(self.saved.checkpoint)["settings"]
        return self._parser.merge(as_options(stored)) if stored else None

    def save(self, path: Path, run: RunFolder) -> None:
        """Write the settings into a run's folder, with any data that they hold in memory."""
        values = self.values.clone()
        if self.command == "fit":
            values.ckpt_path = None  # or evaluation would load the checkpoint resumed from
        for value in values.data.values():
            run.keep_snapshot(value)
        with config_errors():
            write_text(path, self._parser.dump(values, skip_unset=False))

    def _expand(self, option: str) -> Iterator[str]:
        """Turn a run, a checkpoint or an export into config files and settings."""
        if not is_file(option):
            yield option
        elif saved := model_in(path := locate(option)):
            yield from self._settings_of(saved)
            yield f"--ckpt_path={saved.checkpoint}"
        else:
            self._files.append(file := find_config(path))
            yield str(file.absolute())
            run = RunFolder.open(file.parent)
            if run and run.config == file and self.command != "fit":
                yield from as_options(
                    {f"trainer.{name}": value for name, value in HARDWARE.items()}, {"tf32": False}
                )

    def _settings_of(self, saved: Saved) -> list[str]:
        if saved.run:
            return list(self._expand(str(saved.run.config)))
        self._files.append(saved.folder.absolute() if saved.exported else saved.checkpoint)
        scorers = [{"class_path": name} for name in saved.task.scorers]
        return as_options(saved.settings() | {"trainer.callbacks": scorers})

    def _find_checkpoint(self) -> Saved | None:
        name = self.values.ckpt_path or (None if self.command == "fit" else "best")
        if name in ("best", "last"):
            run = self._configured_run()
            name = run.best if name == "best" else run.last
        if not name:
            return None
        saved = model_in(path := Path(name).expanduser()) or Saved.at(path)
        if saved.exported and self.command != "predict":
            raise SociolectError(
                f"{saved.folder} is an export, which has no split and no optimizer state. It can "
                f"predict, explain and generate, and fit --init_from can start from it; "
                f"{self.command} needs the run that it came from."
            )
        self.values.ckpt_path = str(saved.checkpoint)
        return saved

    def _configured_run(self) -> RunFolder:
        for file in self._files:
            if found := RunFolder.open(file.parent):
                return found
        command, root = self.command, self.root
        if latest := RunFolder.latest(root):
            raise SociolectError(
                f"{command} needs a trained run, not a recipe. For the latest in {root}:\n  "
                + command_line("sociolect", command, "--config", latest.config, *self._files[1:])
            )
        raise SociolectError(
            f"{command} needs a trained run, and {root} has none. Run fit first, then pass "
            "that run's config.yaml, or name a checkpoint with --ckpt_path."
        )


def _names_a_model(option: str) -> bool:
    return _has_model(option) and not option.startswith("--model.")


def _has_model(option: str) -> bool:
    keys = read_recipe(option) if is_file(option) else [option.lstrip("-").partition("=")[0]]
    return any(key.partition(".")[0] == "model" for key in keys)


def _parser(command: Command) -> _Parser:
    header = [f"lightning.pytorch=={lightning.__version__}"]
    parser = _Parser(
        prog=f"sociolect {command}",
        description=_ABOUT[command],
        parser_mode="omegaconf+",
        dump_header=header,
    )
    about = "Recipes, or a run, a checkpoint or an export. Later ones override."
    parser.add_argument("-c", "--config", action="config", help=about)
    about = "The seed of every random choice; true draws one."
    parser.add_argument("--seed_everything", type=bool | int, default=0, help=about)
    parser.add_lightning_class_args(Trainer, "trainer")
    parser.set_defaults({"trainer.devices": 1})
    parser.add_lightning_class_args(LightningModule, "model", subclass_mode=True)
    parser.add_lightning_class_args(LightningDataModule, "data", subclass_mode=True, required=False)
    parser.add_optimizer_args((Optimizer,))
    parser.add_lr_scheduler_args(LRSchedulerTypeTuple)
    about = "How often lr_scheduler steps. By default step for OneCycleLR and CyclicLR, else epoch."
    parser.add_argument("--lr_scheduler_interval", type=Interval | None, help=about)
    about = "Let a GPU multiply float32 matrices faster and less exactly."
    parser.add_argument("--tf32", type=bool, default=False, help=about)
    about = "In fit, the most steps between saves of last.ckpt. By default, it is saved by time."
    parser.add_argument("--save_every", type=int | None, help=about)
    about = "In fit, a run or an export whose weights a new run starts from."
    parser.add_argument("--init_from", type=str | None, help=about)
    parser.add_method_arguments(Trainer, command, skip={*LightningCLI.subcommands()[command]})
    return parser
