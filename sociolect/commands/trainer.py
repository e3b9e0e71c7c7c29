"""`fit`, `validate`, `test` and `predict`: LightningCLI, with run folders."""

import logging
import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from lightning import Callback, Trainer
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI
from lightning.pytorch.loggers import TensorBoardLogger

from callbacks import ReplyScores, SwitchBreakdown
from callbacks.checkpoints import BestCheckpoint, LastCheckpoint, read_checkpoint
from lightning_modules import StyleGenerator
from sociolect.commands.configs import BriefParser, config_errors, locate_configs, sections
from sociolect.commands.hints import command_line, tensorboard_command
from sociolect.commands.quiet import no_hardware_report, quiet_libraries
from sociolect.errors import SociolectError
from sociolect.folders import next_folder
from sociolect.inference.runs import Run
from sociolect.report.replies import report_replies
from sociolect.report.switches import report_switches

log = logging.getLogger(__name__)


def run(command: str, options: Sequence[str]) -> Run | None:
    """Run one of the four commands, and return its run folder."""
    with quiet_libraries(), config_errors():
        try:
            return RunCLI(command, options).run
        except MisconfigurationException as error:
            raise SociolectError(f"trainer: {error}") from error


class RunCLI(LightningCLI):
    """Gives each fit a folder, and evaluates a run's best checkpoint from its `config.yaml`."""

    def __init__(self, command: str, options: Sequence[str]) -> None:
        self.command = command
        self.run: Run | None = None
        self.best: BestCheckpoint | None = None
        options, self.configs = locate_configs(options)
        if not options:
            raise SociolectError(f"{command} needs --config FILE. See sociolect {command} --help.")
        has_model = any(o.startswith("--model") for o in options) or any(
            "model" in sections(config) for config in self.configs
        )
        if self.configs and not has_model:
            raise SociolectError(
                f"{self.configs[0]} has no model. Give it after a recipe or a run that has one, "
                "or, if it is a style recipe, to sociolect styles."
            )
        super().__init__(
            args=[command, *options],
            parser_class=BriefParser,
            parser_kwargs={"parser_mode": "omegaconf+", "prog": "sociolect"},
            trainer_defaults={"devices": 1},
            seed_everything_default=0,
            save_config_callback=None,
            auto_configure_optimizers=False,
            load_from_checkpoint_support=False,
        )

    @property
    def settings(self) -> Any:
        """This command's part of the configuration."""
        return self.config[self.command]

    def parse_arguments(self, parser: LightningArgumentParser, args: Any) -> None:
        """Parse, then settle which run and checkpoint the command works on."""
        super().parse_arguments(parser, args)
        settings = self.settings
        if settings.get("data") is None:
            raise SociolectError("no data is set. Pass a recipe with --config.")
        if settings.trainer.default_root_dir is None:
            recipe = self.configs[0].stem if self.configs else "default"
            settings.trainer.default_root_dir = f"runs/{recipe}"

        checkpoint = settings.ckpt_path or (None if self.command == "fit" else "best")
        if checkpoint in ("best", "last"):
            self.run = self._configured_run()
            settings.ckpt_path = str(self.run.best if checkpoint == "best" else self.run.last)
        elif checkpoint:
            self.run = Run.open(Path(os.path.normpath(Path(checkpoint, "..", ".."))))

    def _configured_run(self) -> Run:
        for config in self.configs:
            if found := Run.open(config.parent):
                return found
        root = Path(self.settings.trainer.default_root_dir)
        if latest := Run.latest(root):
            files = [latest.config, *self.configs[1:]]
            raise SociolectError(
                f"{self.command} needs a trained run, not a recipe. For the latest in {root}:\n  "
                + command_line("sociolect", self.command, "--config", *files)
            )
        raise SociolectError(
            f"{self.command} needs a trained run, and {root} has none. Run fit first, then pass "
            "that run's config.yaml, or name a checkpoint with --ckpt_path."
        )

    def _parse_ckpt_path(self) -> None:
        """Let a checkpoint's hyperparameters win, as Lightning does, but say so."""
        if not self.settings.ckpt_path:
            return
        given = self.settings.model.init_args
        stored = read_checkpoint(Path(self.settings.ckpt_path))["hyper_parameters"]
        for name, value in stored.items():
            if given.get(name) != value:
                log.warning(f"model.{name} is the checkpoint's {value}, not {given.get(name)}.")
                given[name] = value

    def instantiate_trainer(self, **kwargs: Any) -> Trainer:
        """Point the trainer, its logger and its checkpoints at the run folder."""
        # A bad trainer, corpus or model stops the command here, before it leaves a folder behind.
        given = self.config_init[self.command].trainer
        _check_hardware(given)
        self.datamodule.setup(self.command)
        self._build_model()
        if given.fast_dev_run:
            self.run = None
            return super().instantiate_trainer(**kwargs)

        root = Path(given.default_root_dir)
        if self.command == "fit":
            self.run = self.run or Run.create(root)
            self._save_settings(self.run.config)
            if given.enable_checkpointing is not False:
                own = given.callbacks or []
                self.best = BestCheckpoint(self.run.best)
                kwargs["callbacks"] = [self.best, LastCheckpoint(self.run.last)]
                kwargs["callbacks"] += own if isinstance(own, list) else [own]
        # A checkpoint from outside any run is scored into a folder of its own.
        home = self.run.folder if self.run else next_folder(root, "scores")
        if self.command == "predict":
            kwargs["default_root_dir"] = next_folder(home, "predict")
        else:
            kwargs["default_root_dir"] = home / "validate" if self.command == "validate" else home
        if given.logger in (None, True):
            logger = TensorBoardLogger(home, name="", version="", default_hp_metric=False)
            kwargs["logger"] = self.command != "predict" and logger
        return super().instantiate_trainer(**kwargs)

    def _build_model(self) -> None:
        self.model.configure_model()
        if isinstance(self.model, StyleGenerator):
            if checkpoint := self.settings.ckpt_path:
                self.model.on_load_checkpoint(read_checkpoint(Path(checkpoint)))
            else:
                self.model.build(self.datamodule)

    def _save_settings(self, path: Path) -> None:
        settings = self.settings.clone()
        if self.command == "fit":
            settings.ckpt_path = None  # or evaluation would load the checkpoint resumed from
        text = self._parser(self.command).dump(settings, skip_unset=False)
        path.write_text(text, encoding="utf-8")

    def after_fit(self) -> None:
        """Record the best validation, and say how to go on."""
        if not (self.run and self.best and self.run.last.exists()):
            return
        if not self.best.best_model_path:
            log.warning("Training ended before any validation, so best.ckpt is the last state.")
            shutil.copyfile(self.run.last, self.run.best)
        self._record(self.best.scores or self.run.metrics().get("fit", {}))
        print(f"Run folder: {self.run.folder}")
        print(f"Test it:    {command_line('sociolect', 'test', '--config', self.run.config)}")
        print(f"See curves: {tensorboard_command(self.run.folder.parent)}")

    def before_test(self) -> None:
        """The paper's tables take the place of Lightning's list of scores."""
        given = self.config_init[self.command]
        given.verbose = given.verbose and not self._has(ReplyScores)

    def after_test(self) -> None:
        """Record the scores, and say where the predictions are."""
        scores = self._record(self.trainer.callback_metrics)
        folder, show = Path(self.trainer.default_root_dir), self.settings.verbose
        if self._has(ReplyScores):
            report_replies(scores, folder, show)
        if self._has(SwitchBreakdown):
            report_switches(folder, show)
        self.after_predict()

    before_validate = before_test
    after_validate = after_test

    def after_predict(self) -> None:
        """Keep the settings beside the predictions, and say where those are."""
        path = Path(self.trainer.default_root_dir, "predictions.csv")
        if path.exists() and not self.settings.trainer.fast_dev_run:
            self._save_settings(path.with_name(f"{self.command}.yaml"))
            print(f"Predictions: {path}")

    def _has(self, kind: type[Callback]) -> bool:
        """Whether such a callback writes its results in this command."""
        trainer: Any = self.trainer
        return not trainer.fast_dev_run and any(isinstance(c, kind) for c in trainer.callbacks)

    def _record(self, scores: Mapping[str, Any]) -> dict[str, float]:
        named = {name.rpartition("/")[2]: float(score) for name, score in scores.items()}
        if self.run:
            self.run.record(self.command, named)
        return named


def _check_hardware(given: Any) -> None:
    names = ("accelerator", "devices", "num_nodes", "precision")
    try:
        with no_hardware_report():
            processes = Trainer(**{name: given[name] for name in names}, barebones=True).world_size
    except ValueError as error:
        raise SociolectError(f"trainer: {error}") from error
    if processes > 1:  # each would score and write only its own share
        raise SociolectError("trainer.devices: only one device is supported. Set it to 1.")
