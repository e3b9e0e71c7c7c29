"""The settings of a fit or an evaluation, and the run and the checkpoint that they name."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import lightning
from lightning import LightningDataModule, LightningModule, Trainer
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI

from sociolect.errors import SociolectError, check_at_least
from sociolect.folders import write_text
from sociolect.hints import command_line
from sociolect.packaged import locate
from sociolect.recipes import Layer, find_config, read_config
from sociolect.runs.folder import RunFolder
from sociolect.runs.saved import Saved, model_in
from sociolect.workflows.settings import BriefParser, config_errors

Command = Literal["fit", "validate", "test", "predict"]

# What follows a run's own settings when it is evaluated, so that any machine can do that.
HARDWARE = {
    "accelerator": "auto",
    "devices": 1,
    "num_nodes": 1,
    "strategy": "auto",
    "precision": None,
}
_ABOUT = {
    "fit": "Train a recipe into a new run folder, or resume a run.",
    "validate": "Score a run on its validation split.",
    "test": "Score a run on its test split.",
    "predict": "Apply a run to new transcripts or posts.",
}


class _Parser(BriefParser, LightningArgumentParser):
    """Takes Lightning's classes as LightningCLI's parser does."""


class TrainerSettings:
    """Merges layers into the settings that LightningCLI would have for one command.

    Args:
        command: What the trainer is to do.
        layers: Recipes, runs, checkpoints, exports and mappings. Later ones override.
        question: An option such as `--help`, which prints its answer and ends the program.

    Attributes:
        values: Every setting.
        saved: The trained model that the command starts from, if any.
    """

    def __init__(self, command: Command, layers: Sequence[Layer], question: str = "") -> None:
        self.command = command
        self._files: list[Path] = []
        expanded = [one for layer in layers for one in self._expand(layer)]
        if self._files and not (question or any(map(_has_model, expanded))):
            raise SociolectError(
                f"{self._files[0]} has no model. Give it after a recipe or a run that has one, "
                "or, if it is a style recipe, to sociolect styles."
            )
        # The command is a subcommand so that a recipe can refer to ${fit.trainer.max_steps}.
        self._parser, whole = _parser(command), _Parser(prog="sociolect", parser_mode="omegaconf+")
        whole.add_subcommands().add_subcommand(command, self._parser)
        self.values: Any = whole.merge(expanded, command, question)[command]
        if self.values.get("data") is None:
            raise SociolectError("no data is set. Pass a recipe with --config.")
        check_at_least("save_every", self.values.save_every, 1)
        if self.values.trainer.default_root_dir is None:
            name = self._files[0].stem if self._files else "default"
            self.values.trainer.default_root_dir = f"runs/{name}"
        self.root = Path(self.values.trainer.default_root_dir)
        self.saved = self._find_checkpoint()

    def instantiate(self) -> Any:
        """The same settings, with the model, the data and the trainer's callbacks as objects."""
        with config_errors():
            return self._parser.instantiate(self.values)

    def text(self) -> str:
        """Every setting, as YAML."""
        with config_errors():
            return str(self._parser.dump(self.values, skip_unset=False))

    def resume(self, run: RunFolder) -> None:
        """Go on from a run's latest checkpoint."""
        self.saved, self.values.ckpt_path = Saved(run.last, run), str(run.last)

    def save(self, path: Path, run: RunFolder) -> None:
        """Write the settings into a run's folder, with any data that they hold in memory."""
        values = self.values.clone()
        if self.command == "fit":
            values.ckpt_path = None  # or evaluation would load the checkpoint resumed from
        for value in values.data.values():
            run.keep_snapshot(value)
        with config_errors():
            write_text(path, self._parser.dump(values, skip_unset=False))

    def _expand(self, layer: Layer) -> Iterator[Layer]:
        """A layer as config files and mappings."""
        if isinstance(layer, Mapping):
            yield layer
        elif saved := model_in(path := locate(Path(layer))):
            if saved.run:
                yield from self._expand(saved.run.config)
            else:
                self._files.append(saved.folder.absolute() if saved.exported else path)
                scorers = [{"class_path": name} for name in saved.task.scorers]
                yield saved.settings() | {"trainer.callbacks": scorers}
            yield {"ckpt_path": saved.checkpoint}
        else:
            self._files.append(file := find_config(path))
            read_config(file)  # broken YAML stops here
            yield file
            run = RunFolder.open(file.parent)
            if run and run.config == file and self.command != "fit":
                yield {f"trainer.{name}": value for name, value in HARDWARE.items()}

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
                f"predict, explain and generate; {self.command} needs the run that it came from."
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


def _has_model(layer: Layer) -> bool:
    keys = layer if isinstance(layer, Mapping) else read_config(Path(layer))
    return any(key.partition(".")[0] == "model" for key in keys)


def _parser(command: Command) -> _Parser:
    header = [f"lightning.pytorch=={lightning.__version__}"]
    parser = _Parser(description=_ABOUT[command], parser_mode="omegaconf+", dump_header=header)
    about = "Recipes, or a run, a checkpoint or an export. Later ones override."
    parser.add_argument("-c", "--config", action="config", help=about)
    about = "The seed of every random choice; true draws one."
    parser.add_argument("--seed_everything", type=bool | int, default=0, help=about)
    parser.add_lightning_class_args(Trainer, "trainer")
    parser.set_defaults({"trainer.devices": 1})
    parser.add_lightning_class_args(LightningModule, "model", subclass_mode=True)
    parser.add_lightning_class_args(LightningDataModule, "data", subclass_mode=True, required=False)
    about = "In fit, the most steps between saves of last.ckpt."
    parser.add_argument("--save_every", type=int, default=500, help=about)
    parser.add_method_arguments(Trainer, command, skip={*LightningCLI.subcommands()[command]})
    return parser
