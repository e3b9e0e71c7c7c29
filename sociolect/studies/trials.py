"""List a study's trials, find how far each has got, and record the study in its folder."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from hashlib import sha256
from itertools import product
from pathlib import Path
from typing import Any, Literal, NamedTuple, cast

from sociolect.corpora.reading import CorpusSettings
from sociolect.errors import SociolectError
from sociolect.folders import read_json, read_yaml
from sociolect.formats import STUDY
from sociolect.outputs import write_json
from sociolect.runs.failed_fits import failed_to_beat_majority
from sociolect.runs.folder import RunFolder
from sociolect.runs.recipes import as_options, is_path_option, read_recipe
from sociolect.runs.tasks import Command
from sociolect.studies.settings import Study, parse_study

State = Literal[
    "finished", "at chance", "failed", "unfinished", "not started", "on other data", "skipped"
]
SCORED_STATES: tuple[State, ...] = (
    "finished",
    "at chance",
)  # the states of a trial that has done every step
SKIP_REASON = "no training speaker has what their prompts would leave out."

_STUDY_FILE = "study.json"
_DIGEST_LENGTH = 32
_MAX_NAME_LENGTH = 60  # of a factor or a level, in a folder's name
# A study gives each run one device, whatever its recipe says.
_ONE_DEVICE = {"trainer.devices": 1, "trainer.num_nodes": 1, "trainer.strategy": "auto"}
# The data settings that a fingerprint depends on, besides the files' content.
_READING_SETTINGS = (
    *(field.name for field in fields(CorpusSettings)),
    "attribute",
    "turns",
    "segmentation",
    "punctuation",
)


class Step(NamedTuple):
    """A command (fit, validate or test) that one run of a study has to execute, and its options."""

    command: Command
    options: list[str]


@dataclass(frozen=True)
class Trial:
    """One run of a study: a level of each factor, and a seed. `folder` holds its outputs."""

    study: Study
    levels: Mapping[str, str]
    seed: int
    folder: Path

    def __str__(self) -> str:
        level_names = [f"{factor} {level}" for factor, level in self.levels.items()]
        return ", ".join([*level_names, f"seed {self.seed}"])

    @property
    def arguments(self) -> list[str]:
        """The arguments of the trial's `fit`: all its config files, and then all its options."""
        arguments = list(self.study.recipe)
        for factor, level in self.levels.items():
            arguments += self.study.grid[factor][level]
        arguments += self.study.extra
        arguments.append(f"--seed_everything={self.seed}")
        files = [argument for argument in arguments if is_path_option(argument)]
        options = [argument for argument in arguments if not is_path_option(argument)]
        return files + options

    @property
    def run(self) -> RunFolder | None:
        """The folder of this trial's training run, or None until it has a checkpoint or scores."""
        for folder in sorted(self.folder.glob("version_*")):
            run = RunFolder(folder)
            if run.last_checkpoint.exists() or run.metrics():
                return run
        return None

    @property
    def failure_file(self) -> Path:
        """The file that says why the trial's latest attempt failed."""
        return self.folder / "failure.txt"

    @property
    def skip_file(self) -> Path:
        """The file that marks the trial as skipped, for being an ablation that removes nothing."""
        return self.folder / "skipped.txt"

    @property
    def state(self) -> State:
        """How far the trial has got, according to the files in its folder."""
        run = self.run
        if run and self.next_step() is None:
            return "at chance" if failed_to_beat_majority(run.metrics()["fit"]) else "finished"
        if self.skip_file.exists():
            return "skipped"
        if self.failure_file.exists():
            return "failed"
        return "unfinished" if run else "not started"

    def matches(self, chosen: Mapping[str, Sequence[str]]) -> bool:
        """Return whether, for each factor in `chosen`, the trial has one of the listed levels."""
        return all(self.levels[factor] in levels for factor, levels in chosen.items())

    def next_step(self) -> Step | None:
        """Return the command that the trial has to run next, or None if it has finished."""
        run = self.run
        if not run:
            return Step("fit", self._new_fit_options())
        metrics = run.metrics()
        if "fit" not in metrics:
            return Step("fit", [str(run.config), "--ckpt_path=last"])
        for command in self.study.evaluate:
            if command not in metrics:
                return Step(cast(Command, command), [str(run.config)])
        return None

    def _new_fit_options(self) -> list[str]:
        """Return the trial's arguments, followed by the options that a study adds to every fit."""
        output_settings = {
            "trainer.default_root_dir": self.folder,
            "trainer.enable_progress_bar": False,
        }
        options = self.arguments + as_options(_ONE_DEVICE, output_settings)
        if self.study.agreement is not None and self.matches(self.study.agreement):
            options.append("--trainer.callbacks+=callbacks.PhraseAgreement")
        return options

    def fingerprint(self) -> str:
        """Return a digest of the trial's options and its files' settings, but not their paths."""
        arguments = self.arguments
        if not is_path_option(arguments[0]):
            raise SociolectError(f"the run with {self} has no recipe. Name one under recipe.")
        settings = [
            read_recipe(argument, as_text=True) if is_path_option(argument) else argument
            for argument in arguments
        ]
        return sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:_DIGEST_LENGTH]


def list_trials(study: Study, out: Path) -> list[Trial]:
    """List a study's runs (trials): one for each combination of factor levels and each seed.

    They are ordered by seed first, so that an interrupted study covers the whole grid.
    """
    folder_names = {
        factor: _level_folder_names(factor, list(levels)) for factor, levels in study.grid.items()
    }
    trials = []
    for seed in study.seeds:
        for cell in product(*study.grid.values()):
            levels = dict(zip(study.grid, cell, strict=True))
            level_folders = [folder_names[factor][level] for factor, level in levels.items()]
            folder = Path(out, "runs", *level_folders, f"seed_{seed}")
            trials.append(Trial(study, levels, seed, folder))
    return trials


def _level_folder_names(factor: str, levels: Sequence[str]) -> dict[str, str]:
    """Name a folder for each level of a factor, as `context_2` for level 2 of `data.context`."""
    prefix = _safe_file_name(factor.rpartition(".")[2])
    names = {level: f"{prefix}_{_safe_file_name(level)}" for level in levels}
    if len(set(names.values())) < len(names):
        raise SociolectError(
            f"grid.{factor}: two levels would get the same folder name. Give one of them other "
            "letters or digits."
        )
    return names


def _safe_file_name(text: str) -> str:
    """Lower a text's case, replace its spaces and punctuation by hyphens, and limit its length."""
    return re.sub(r"[^\w.-]+", "-", text.casefold()).strip("-")[:_MAX_NAME_LENGTH]


def checked_fingerprints(trials: Sequence[Trial], out: Path) -> dict[str, str]:
    """Return a hash of each run's settings, by the run's folder within the study's folder `out`.

    Raises:
        SociolectError: If a trial's run was started with different settings.
    """
    fingerprints: dict[str, str] = _read_study_file(out)["fingerprints"] if is_study(out) else {}
    for trial in trials:
        name = trial.folder.relative_to(out).as_posix()
        fingerprint = trial.fingerprint()
        if trial.run and fingerprints.get(name, fingerprint) != fingerprint:
            raise SociolectError(
                f"{trial.folder} was started with other settings than these. "
                "Name another --out, or remove that folder to run it again."
            )
        fingerprints[name] = fingerprint
    return fingerprints


def save_study(study: Study, fingerprints: Mapping[str, str], out: Path) -> None:
    """Write a study's settings, and the hash of each run's settings, to `study.json` in `out`."""
    content = {"study": asdict(study), "fingerprints": fingerprints}
    write_json(out / _STUDY_FILE, STUDY.stamped(content))


def is_study(folder: Path) -> bool:
    """Return whether a study has been started in a folder."""
    return (folder / _STUDY_FILE).is_file()


def open_study(folder: Path) -> list[Trial]:
    """Load the study that was last started in a folder, and return its planned runs (trials)."""
    study = parse_study(_read_study_file(folder)["study"])
    return list_trials(study, folder)


def _read_study_file(folder: Path) -> dict[str, Any]:
    return STUDY.up_to_date(read_json(folder / _STUDY_FILE), folder)


def folders_with_mismatched_data(trials: Sequence[Trial]) -> list[Path]:
    """Return the folders of a study's runs whose data unexpectedly differs from an earlier run's.

    Runs must have the same data if they have the same level of every factor, or name the same files
    and read them in the same way. A grid may still vary the corpus on purpose.
    """
    fingerprint_by_group: dict[str, str] = {}
    folders = []
    for trial in trials:
        run = trial.run
        fingerprint = run.metadata().get("data") if run else None
        if not run or not fingerprint:
            continue
        groups = [json.dumps(dict(trial.levels)), _reading_settings_text(run)]
        if any(fingerprint_by_group.get(group, fingerprint) != fingerprint for group in groups):
            folders.append(trial.folder)
        else:
            fingerprint_by_group |= dict.fromkeys(groups, fingerprint)
    return folders


def trial_states(trials: Sequence[Trial]) -> list[State]:
    """Return the state of each run of a study, such as "finished" or "failed".

    A run whose data unexpectedly differs from an earlier run's is "on other data", and not
    "finished".
    """
    excluded_folders = set(folders_with_mismatched_data(trials))
    return [
        "on other data" if trial.folder in excluded_folders else trial.state for trial in trials
    ]


def _reading_settings_text(run: RunFolder) -> str:
    """Return, as JSON, the settings of a run that its data's fingerprint depends on."""
    data = read_yaml(run.config).get("data", {})
    init_args = data.get("init_args", {})
    if "corpus" not in init_args:  # in a user's own DataModule, any setting may change the data
        return json.dumps(data)
    return json.dumps({name: init_args.get(name) for name in _READING_SETTINGS})
