"""Parse the settings of a fit or an evaluation, and find the checkpoint that they name."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import cast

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
    Settings,
    as_options,
    find_config,
    is_path_option,
    read_recipe,
    shorten_config_errors,
)
from sociolect.runs.saved import SavedModel, checkpoint_or_export, find_saved_model
from sociolect.runs.tasks import Command
from sociolect.setting_changes import changed_settings
from sociolect.training.optimizers import Interval

# These override a run's own trainer settings when it is evaluated, so that any machine can do that.
EVALUATION_HARDWARE = {
    "accelerator": "auto",
    "devices": 1,
    "num_nodes": 1,
    "strategy": "auto",
    "precision": None,
}
_LOGGED_TRAINER_KEYS = ("max_epochs", "max_steps", "accumulate_grad_batches", "precision")
_OPTIMIZER_KEYS = ("optimizer", "lr_scheduler", "lr_scheduler_interval")
_INIT_FROM_OPTION = "--init_from="
_BATCH_LIMIT_KEYS = {"validate": "trainer.limit_val_batches", "test": "trainer.limit_test_batches"}
_COMMAND_DESCRIPTIONS = {
    "fit": "Train a recipe into a new run folder, or resume a run.",
    "validate": "Score a run on its validation split.",
    "test": "Score a run on its test split.",
    "predict": "Apply a run to new transcripts or posts.",
}


class _Parser(BriefParser, LightningArgumentParser):
    """LightningCLI's parser, with short error messages."""


class TrainerSettings:
    """The settings of one command, merged from its options as LightningCLI would merge them.

    Args:
        command: The trainer's method to run.
        options: Recipes, runs, checkpoints, exports and `--key=value`. Later ones override.

    Attributes:
        values: Every setting.
        root: The folder under which new runs are created.
        saved: The trained model that the command evaluates or resumes, if any.
        init_from: The trained model whose weights a new fit starts from, if any.
    """

    def __init__(self, command: Command, options: Sequence[str]) -> None:
        self.command = command
        self._source_files: list[Path] = []  # the recipes and models that the options name
        self._parser = _make_parser(command)
        self.values = self._parser.merge(self._expand_options(options))
        if self.values.get("data") is None:
            raise SociolectError("no data is set. Pass a recipe with --config.")
        if self.values.save_every is not None:
            check_at_least("save_every", self.values.save_every, 1)

        self._has_explicit_root = self.values.trainer.default_root_dir is not None
        if not self._has_explicit_root:
            recipe_name = self._source_files[0].stem if self._source_files else "default"
            self.values.trainer.default_root_dir = f"runs/{recipe_name}"
        self.root = Path(self.values.trainer.default_root_dir)

        self.saved = self._find_checkpoint()
        if self.saved and _init_from_option(options) is not None:
            raise SociolectError("--init_from starts a new fit, so it takes no checkpoint to open.")
        # A run that was started from another model still has `init_from` in its settings.
        self.init_from = None
        if self.values.init_from and not self.saved:
            self.init_from = find_saved_model(self.values.init_from)

    def instantiate(self) -> Namespace:
        """Return the settings with the model, the data and the callbacks built as objects."""
        with shorten_config_errors():
            return cast(Namespace, self._parser.instantiate(self.values))

    def as_yaml(self) -> str:
        """Return every setting, as YAML."""
        return self._dump(self.values)

    def hyperparameters(self) -> Settings:
        """Return the settings that TensorBoard shows for comparing runs, as plain values."""
        values = yaml.safe_load(self.as_yaml())
        sections = ("model", "data", *_OPTIMIZER_KEYS)
        hyperparameters = {name: values[name] for name in sections if values.get(name)}
        hyperparameters["trainer"] = {key: values["trainer"][key] for key in _LOGGED_TRAINER_KEYS}
        hyperparameters["seed"] = values["seed_everything"]
        return hyperparameters

    def resume(self, run: RunFolder) -> None:
        """Change the settings so that the fit resumes from a run's latest checkpoint."""
        self.saved = SavedModel(run.last_checkpoint, run)
        self.values.ckpt_path = str(run.last_checkpoint)
        self.init_from = None

    def changes(self) -> list[str]:
        """Return the keys of the settings that affect scores and differ from the saved model's."""
        assert self.saved is not None
        training_values = self._parse_training_settings(self.saved)
        if not training_values:
            return []
        changes = changed_settings(self.values.as_dict(), training_values.as_dict())
        if self.command == "fit" and self.saved.run:
            for key in _OPTIMIZER_KEYS:
                if self.values.get(key) != training_values.get(key):
                    changes.append(key)
        limit_key = _BATCH_LIMIT_KEYS.get(self.command)
        if limit_key and self.values[limit_key] != training_values[limit_key]:
            changes.append(limit_key)
        return changes

    def has_another_root(self) -> bool:
        """Return whether `trainer.default_root_dir` asks for a resumed run to go in a new folder.

        It doesn't if it names the folder under which the run was started, or the one where it now
        lies.
        """
        assert self.saved and self.saved.run
        run = self.saved.run
        original_root = read_yaml(run.config).get("trainer", {}).get("default_root_dir")
        if not self._has_explicit_root or not original_root:
            return False
        known_roots = (run.folder.parent.resolve(), Path(original_root).resolve())
        return self.root.resolve() not in known_roots

    def save(self, path: Path, run: RunFolder) -> None:
        """Write the settings to a file, and copy any in-memory data that they name into the run."""
        values = self.values.clone()
        if self.command == "fit":
            values.ckpt_path = None  # or evaluation would load the checkpoint resumed from
        for value in values.data.values():
            run.copy_snapshot(value)
        write_text(path, self._dump(values))

    def _dump(self, values: Namespace) -> str:
        with shorten_config_errors():
            return str(self._parser.dump(values, skip_unset=False, skip_validation=True))

    def _parse_training_settings(self, saved: SavedModel) -> Namespace | None:
        """Parse the settings that a model was trained with, or return None if they weren't stored.

        An old checkpoint without its run folder has none.
        """
        if saved.run:
            return self._parser.merge([str(saved.run.config)])
        settings = read_checkpoint(saved.checkpoint)["settings"]
        return self._parser.merge(as_options(settings)) if settings else None

    def _expand_options(self, options: Sequence[str]) -> list[str]:
        """Turn a command's options into config files and settings, and check that there is a model.

        If `--init_from` comes without a recipe, the source model's settings are put first.
        """
        expanded = []
        for option in options:
            expanded += self._expand_option(option)
        source = _init_from_option(options)
        if source is not None and not any(_chooses_model(option) for option in expanded):
            expanded = self._saved_model_options(find_saved_model(source)) + expanded
        if self._source_files and not any(_has_model_settings(option) for option in expanded):
            raise SociolectError(
                f"{self._source_files[0]} has no model. Give it after a recipe or a run that has "
                "one, or, if it is a style recipe, to sociolect styles."
            )
        return expanded

    def _expand_option(self, option: str) -> list[str]:
        """Turn an option that names a run, a checkpoint or an export into files and settings."""
        if not is_path_option(option):
            return [option]
        path = locate(option)
        saved = checkpoint_or_export(path)
        if saved:
            return [*self._saved_model_options(saved), f"--ckpt_path={saved.checkpoint}"]
        file = find_config(path)
        self._source_files.append(file)
        options = [str(file.absolute())]
        run = RunFolder.open(file.parent)
        if run and run.config == file and self.command != "fit":
            hardware = {f"trainer.{name}": value for name, value in EVALUATION_HARDWARE.items()}
            options += as_options(hardware, {"tf32": False})
        return options

    def _saved_model_options(self, saved: SavedModel) -> list[str]:
        """Return the options that rebuild a saved model and its data."""
        if saved.run:
            return self._expand_option(str(saved.run.config))
        self._source_files.append(saved.folder.absolute() if saved.exported else saved.checkpoint)
        scorers = [{"class_path": name} for name in saved.task.scorers]
        return as_options(saved.settings() | {"trainer.callbacks": scorers})

    def _find_checkpoint(self) -> SavedModel | None:
        """Find the model that `ckpt_path` names, and set `ckpt_path` to its file.

        An evaluation defaults to the run's best checkpoint, and a fit to none.
        """
        name = self.values.ckpt_path
        if not name and self.command == "fit":
            return None
        if not name or name == "best":
            path = self._find_run().best_checkpoint
        elif name == "last":
            path = self._find_run().last_checkpoint
        else:
            path = Path(name)
        path = path.expanduser()
        saved = checkpoint_or_export(path) or SavedModel.at(path)
        if saved.exported and self.command != "predict":
            raise SociolectError(
                f"{saved.folder} is an export, which has no split and no optimizer state. It can "
                "predict, explain and generate, and fit --init_from can start from it; "
                f"{self.command} needs the run that it came from."
            )
        self.values.ckpt_path = str(saved.checkpoint)
        return saved

    def _find_run(self) -> RunFolder:
        """Return the run that holds one of the config files, or raise an error if none does."""
        for file in self._source_files:
            run = RunFolder.open(file.parent)
            if run:
                return run
        latest = RunFolder.latest(self.root)
        if latest:
            later_files = self._source_files[1:]
            raise SociolectError(
                f"{self.command} needs a trained run, not a recipe. For the latest in "
                f"{self.root}:\n  "
                + command_line("sociolect", self.command, "--config", latest.config, *later_files)
            )
        raise SociolectError(
            f"{self.command} needs a trained run, and {self.root} has none. Run fit first, then "
            "pass that run's config.yaml, or name a checkpoint with --ckpt_path."
        )


def _init_from_option(options: Sequence[str]) -> str | None:
    """Return the value of the last `--init_from` among some options, if there is one."""
    for option in reversed(options):
        if option.startswith(_INIT_FROM_OPTION):
            return option.removeprefix(_INIT_FROM_OPTION)
    return None


def _chooses_model(option: str) -> bool:
    """Return whether an option chooses the model, and doesn't just set one of its arguments."""
    return _has_model_settings(option) and not option.startswith("--model.")


def _has_model_settings(option: str) -> bool:
    """Return whether a config file or a `--key=value` sets anything under `model`."""
    if is_path_option(option):
        keys = list(read_recipe(option))
    else:
        key, _, _ = option.lstrip("-").partition("=")
        keys = [key]
    return any(key == "model" or key.startswith("model.") for key in keys)


def _parse_batch_limits_as_counts_first() -> None:
    """Make `limit_train_batches=1` one batch, and not the fraction 1.0, which is all of them.

    The parser tries a union's types in order. Lightning writes `int` first, but `typing` may reuse
    an equal union that has `float` first, depending on what was imported before Lightning.
    """
    for stage in ("train", "val", "test", "predict"):
        Trainer.__init__.__annotations__[f"limit_{stage}_batches"] = int | float | None


@cache
def _make_parser(command: Command) -> _Parser:
    """Build a parser with LightningCLI's options for a command, and with ours."""
    _parse_batch_limits_as_counts_first()
    parser = _Parser(
        prog=f"sociolect {command}",
        description=_COMMAND_DESCRIPTIONS[command],
        parser_mode="omegaconf+",
        dump_header=[f"lightning.pytorch=={lightning.__version__}"],
    )
    parser.add_argument(
        "-c",
        "--config",
        action="config",
        help="Recipes, or a run, a checkpoint or an export. Later ones override.",
    )
    parser.add_argument(
        "--seed_everything",
        type=bool | int,
        default=0,
        help="The seed of every random choice; true draws one.",
    )
    parser.add_lightning_class_args(Trainer, "trainer")
    parser.set_defaults({"trainer.devices": 1})
    parser.add_lightning_class_args(LightningModule, "model", subclass_mode=True)
    parser.add_lightning_class_args(LightningDataModule, "data", subclass_mode=True, required=False)
    parser.add_optimizer_args((Optimizer,))
    parser.add_lr_scheduler_args(LRSchedulerTypeTuple)
    parser.add_argument(
        "--lr_scheduler_interval",
        type=Interval | None,
        help="How often lr_scheduler steps. By default step for OneCycleLR and CyclicLR, else "
        "epoch.",
    )
    parser.add_argument(
        "--tf32",
        type=bool,
        default=False,
        help="Let a GPU multiply float32 matrices faster and less exactly.",
    )
    parser.add_argument(
        "--save_every",
        type=int | None,
        help="In fit, the most steps between saves of last.ckpt. By default, it is saved by time.",
    )
    parser.add_argument(
        "--init_from",
        type=str | None,
        help="In fit, a run or an export whose weights a new run starts from.",
    )
    parser.add_method_arguments(Trainer, command, skip=set(LightningCLI.subcommands()[command]))
    return parser
