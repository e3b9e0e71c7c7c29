"""`fit`, `validate`, `test` and `predict`: LightningCLI, with run folders."""

import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from lightning import Callback, Trainer
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI
from lightning.pytorch.loggers import TensorBoardLogger
from lightning.pytorch.utilities import rank_zero_only

import datamodules
from callbacks import ReplyScores, SwitchBreakdown, SwitchWriter
from callbacks.checkpoints import RunCheckpoints, WholeCheckpoints, read_checkpoint
from callbacks.throughput import Throughput
from datamodules.switch_data import SwitchData
from lightning_modules.sharded import ShardedModule
from sociolect.codeswitch.excerpts import choose_excerpts, write_excerpts
from sociolect.commands.configs import locate_configs
from sociolect.commands.hardware import is_first_process, without_stored_hardware
from sociolect.commands.hints import command_line, tensorboard_command
from sociolect.commands.parser import BriefParser, config_errors
from sociolect.commands.quiet import quiet_libraries
from sociolect.errors import SociolectError, check_at_least
from sociolect.folders import next_folder, replacing
from sociolect.inference.runs import Run
from sociolect.recipes import read_config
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
        except ValueError as error:
            if "`val_check_interval`" not in str(error):
                raise
            raise SociolectError(f"trainer: {error}") from error


class RunCLI(LightningCLI):
    """Gives each fit a folder, and evaluates a run's best checkpoint from its `config.yaml`."""

    def __init__(self, command: str, options: Sequence[str]) -> None:
        self.command = command
        self.run: Run | None = None
        self.checkpoints: RunCheckpoints | None = None
        options, self.configs = locate_configs(options)
        if not options:
            raise SociolectError(f"{command} needs --config FILE. See sociolect {command} --help.")
        has_model = any(o.startswith("--model") for o in options) or any(
            "model" in read_config(config) for config in self.configs
        )
        if self.configs and not has_model:
            raise SociolectError(
                f"{self.configs[0]} has no model. Give it after a recipe or a run that has one, "
                "or, if it is a style recipe, to sociolect styles."
            )
        super().__init__(
            args=[command, *(options if command == "fit" else without_stored_hardware(options))],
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

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        """Add the one setting that is not Lightning's."""
        about = "In fit, the most steps between saves of last.ckpt."
        parser.add_argument("--save_every", type=int, default=500, help=about)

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
        """Point the trainer, its logger and its checkpoints at the run folder.

        Only the first process makes or writes to any folder.
        """
        # A bad trainer, corpus or model stops the command here, before it leaves a folder behind.
        # Slow preparation is here too, where no process can time out waiting for another.
        given = self.config_init[self.command].trainer
        first = is_first_process(given)
        self._prepare()
        if given.fast_dev_run:
            self.run = None
            return super().instantiate_trainer(**kwargs)

        root = Path(given.default_root_dir)
        if self.command == "fit":
            run = self._start(root) if first else self.run or Run(root)
            own = given.callbacks or []
            kwargs["callbacks"] = [*(own if isinstance(own, list) else [own]), Throughput()]
            if given.enable_checkpointing is not False:
                self.checkpoints = RunCheckpoints(run.best, run.last, self.settings.save_every)
                kwargs["callbacks"].append(self.checkpoints)
        home = root
        if first:  # a checkpoint from outside any run is scored into a folder of its own
            home = self.run.folder if self.run else next_folder(root, "scores")
            kwargs["default_root_dir"] = self._results_folder(home)
        if given.logger in (None, True):
            logger = TensorBoardLogger(home, name="", version="", default_hp_metric=False)
            kwargs["logger"] = self.command != "predict" and logger
        trainer = super().instantiate_trainer(**kwargs)
        trainer.strategy.checkpoint_io = WholeCheckpoints()
        return trainer

    def _prepare(self) -> None:
        check_at_least("save_every", self.settings.save_every, 1)
        ours = isinstance(self.model, ShardedModule)
        if ours and not isinstance(self.datamodule, getattr(datamodules, self.model.data_class)):
            raise SociolectError(
                f"model is a {type(self.model).__name__}, so data must be "
                f"datamodules.{self.model.data_class}, not {type(self.datamodule).__name__}."
            )
        self.datamodule.setup(self.command)
        if ours:
            path = self.settings.ckpt_path
            self.model.prepare(self.datamodule, read_checkpoint(Path(path)) if path else None)

    def _start(self, root: Path) -> Run:
        """Make the fit's folder, or go on in a resumed one's."""
        data = getattr(self.datamodule, "fingerprint", None)
        if self.run and self.run.facts().get("data") != data:
            log.warning(f"The data has changed since {self.run.folder} was started.")
        self.run = self.run or Run.create(root, {"seed": torch.initial_seed(), "data": data})
        self._save_settings(self.run.config)
        if isinstance(self.datamodule, SwitchData):
            write_excerpts(self.run.excerpts, choose_excerpts(self.datamodule.task))
        return self.run

    def _results_folder(self, home: Path) -> Path:
        if self.command == "predict":
            return next_folder(home, "predict")
        return Run(home).results(self.command)

    def _save_settings(self, path: Path) -> None:
        settings = self.settings.clone()
        if self.command == "fit":
            settings.ckpt_path = None  # or evaluation would load the checkpoint resumed from
        with replacing(path) as draft:
            draft.write_text(self._parser(self.command).dump(settings, skip_unset=False), "utf-8")

    @rank_zero_only
    def after_fit(self) -> None:
        """Record the best validation, and say how to go on."""
        if not (self.run and self.checkpoints and self.run.last.exists()):
            return
        if not self.checkpoints.scores:
            log.warning("Training ended before any validation, so best.ckpt is the last state.")
        self._record(self.checkpoints.scores)
        print(f"Run folder: {self.run.folder}")
        print(f"Test it:    {command_line('sociolect', 'test', '--config', self.run.config)}")
        print(f"See curves: {tensorboard_command(self.run.folder.parent)}")

    def before_test(self) -> None:
        """The paper's tables take the place of Lightning's list of scores."""
        given = self.config_init[self.command]
        given.verbose = given.verbose and not self._has(ReplyScores)

    @rank_zero_only
    def after_test(self) -> None:
        """Record the scores, and say where the predictions are."""
        scores = self._record(self.trainer.callback_metrics)
        folder, show = Path(self.trainer.default_root_dir), self.settings.verbose
        if self._has(ReplyScores):
            report_replies(scores, folder, show)
        if self._has(SwitchBreakdown):
            report_switches(folder, show)
        elif self._has(SwitchWriter):  # an earlier one would be of other predictions
            (folder / "breakdown.json").unlink(missing_ok=True)
        self.after_predict()

    before_validate = before_test
    after_validate = after_test

    @rank_zero_only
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
