"""Read and check the settings of a study."""

import json
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from math import ceil, prod
from typing import Any

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from sociolect.errors import SociolectError, check_at_least, format_list
from sociolect.runs.recipes import (
    Settings,
    find_config,
    is_path_option,
    read_config_and_bases,
    read_recipe,
)

STYLE = "style"  # in a table's `by`: a row for each of a generator's styles
FOLD = "data.fold"  # a factor whose levels are parts of one result
MAX_RUNS = 10_000
_MERGED_KEYS = ("grid", "tables", "slurm")  # a later file adds to these, and replaces any other
_TABLE_NAME = re.compile(r"\w[\w.-]{0,60}")
_FOLD_OPTION = re.compile(r"--data\.(?:init_args\.)?(?P<name>folds?)=(?P<value>.*)")

_SLURM_DEFAULTS = {"job_name": "sociolect", "stderr_to_stdout": True, "max_num_timeout": 3}
_SLURM_LIST_KEYS = ("setup", "teardown", "srun_args")  # any other list is joined by commas
_SLURM_BOOLEAN_KEYS = ("stderr_to_stdout", "use_srun")  # any other false leaves its option out
_SLURM_TIME = re.compile(r"(?:(?P<days>\d+)-)?(?P<clock>\d+(?::\d+){0,2})")
_YAML_CONSTANTS = {"true": True, "false": False, "null": None, "~": None, "": None}


@dataclass
class TableSettings:
    """The settings of one results table of a study.

    Args:
        scores: The table's columns, such as test/f1.
        title: The table's caption.
        by: The factors that define its rows. Runs that differ only in others share a row.
        only: For some factors, the levels to keep.
        merge: New level names, each with the levels that it combines.
        paper: Published figures, in the order of `scores`, by a row's levels joined with ", ".
    """

    scores: list[str]
    title: str = ""
    by: list[str] | None = None
    only: dict[str, list[str]] = field(default_factory=dict)
    merge: dict[str, list[str]] = field(default_factory=dict)
    paper: dict[str, list[float | None]] = field(default_factory=dict)


@dataclass
class Study:
    """The settings of a grid of runs. A run's arguments are config files and `--key=value` options.

    Args:
        title: The title of the study's report.
        recipe: Every run's first arguments.
        grid: By factor and level, the arguments that come next.
        extra: Every run's last arguments.
        seeds: The seeds that each combination of levels is run with.
        evaluate: The commands that follow `fit`.
        baseline: The factor and the level that the others are tested against.
        tables: The tables of scores to write, by file name.
        agreement: For some factors, the levels whose models are compared on which phrases they rely
            on. Null compares none.
        devices: The number of local runs at a time. By default one for each GPU, or else one.
        slurm: submitit's Slurm settings. If there are any, the runs are sent to a cluster.
        keep_checkpoints: If false, a finished run's checkpoints are deleted.
    """

    title: str = "A study"
    recipe: list[str] = field(default_factory=list)
    grid: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    extra: list[str] = field(default_factory=list)
    seeds: list[int] = field(default_factory=lambda: [0, 1, 2])
    evaluate: list[str] = field(default_factory=lambda: ["validate", "test"])
    baseline: dict[str, str] = field(default_factory=dict)
    tables: dict[str, TableSettings] = field(default_factory=dict)
    agreement: dict[str, list[str]] | None = None
    devices: int | None = None
    slurm: dict[str, Any] = field(default_factory=dict)
    keep_checkpoints: bool = True

    def __post_init__(self) -> None:
        if self.devices is not None:
            check_at_least("devices", self.devices, 1)
        has_repeated_seed = len(set(self.seeds)) < len(self.seeds)
        if not self.seeds or has_repeated_seed or min(self.seeds) < 0:
            raise SociolectError("seeds must be a count, or a list of different whole numbers.")
        run_count = prod(len(levels) for levels in self.grid.values()) * len(self.seeds)
        if not 0 < run_count <= MAX_RUNS:
            raise SociolectError(
                f"the grid has {run_count:,} runs, and may have 1 to {MAX_RUNS:,}."
            )
        if not self.evaluate or not set(self.evaluate) <= {"validate", "test"}:
            raise SociolectError("evaluate must list validate, test or both.")
        executor_settings(self.slurm)  # raises an error for a bad setting
        self._check_comparisons()
        for name, table in self.tables.items():
            self._check_table(name, table)

    def _check_comparisons(self) -> None:
        """Raise an error if `baseline` or `agreement` asks for a comparison that can't be made."""
        if FOLD in self.baseline or (FOLD in self.grid and self.agreement is not None):
            raise SociolectError(
                "each fold is scored on different rows, so a fold can't be the baseline, and a "
                "study with folds can't have agreement."
            )
        if len(self.baseline) > 1:
            raise SociolectError("baseline must name one factor and its level, as {input: XLM-R}.")
        self._check_levels("baseline", {name: [level] for name, level in self.baseline.items()})
        if self.agreement is not None:
            self._check_levels("agreement", self.agreement)
            if not self.baseline or "validate" not in self.evaluate:
                raise SociolectError("agreement needs a baseline, and validate under evaluate.")

    def _check_table(self, name: str, table: TableSettings) -> None:
        """Raise an error if a table's name, factors, scores or published figures are invalid."""
        if not _TABLE_NAME.fullmatch(name):
            raise SociolectError(f'tables: "{name}" must be a plain file name, such as table-3.')
        self._check_levels(f"tables.{name}.only", table.only)
        for factor in table.by or []:
            if factor != STYLE:
                self._check_factor(f"tables.{name}.by", factor)
        commands = ("fit", *self.evaluate)
        if not table.scores or any(score.split("/")[0] not in commands for score in table.scores):
            raise SociolectError(
                f"tables.{name}.scores must list a command and a score, as {commands[-1]}/f1. "
                f"The commands are {format_list(commands)}."
            )
        for row, figures in table.paper.items():
            if len(figures) != len(table.scores):
                raise SociolectError(f'tables.{name}.paper: "{row}" needs a figure for each score.')

    def _check_factor(self, key: str, factor: str) -> None:
        """Raise an error if the setting `key` names a factor that isn't in the grid."""
        if factor not in self.grid:
            raise SociolectError(
                f'{key}: no factor is "{factor}". The grid has: {format_list(self.grid) or "none"}.'
            )

    def _check_levels(self, key: str, levels_by_factor: Mapping[str, Sequence[str]]) -> None:
        """Raise an error if the setting `key` names a factor or a level that isn't in the grid."""
        for factor, levels in levels_by_factor.items():
            self._check_factor(key, factor)
            for level in levels:
                if level not in self.grid[factor]:
                    raise SociolectError(
                        f'{key}: {factor} has no level "{level}", only '
                        f"{format_list(self.grid[factor])}."
                    )


def read_study(
    files: Sequence[str], overrides: Mapping[str, object], extra: Sequence[str]
) -> Study:
    """Read and check a study's settings. If its runs have `data.folds`, the fold becomes a factor.

    Args:
        files: The study's config files. Later ones override earlier ones.
        overrides: Top-level settings, such as `seeds`, that override all the files.
        extra: Arguments for every run, which follow the files' own `extra`.
    """
    settings: Settings = {}
    for file in files:
        # As text, because levels name folders, and a time may be 12:00:00.
        layers = read_config_and_bases(find_config(file), as_text=True)
        settings = _merge_study_files(settings, reduce(_merge_study_files, layers))
    if "model" in settings or "data" in settings:
        raise SociolectError("a study names its recipes in its own file, or after --extra.")
    try:
        settings = _expand_short_forms(settings | dict(overrides))
        settings["extra"] = [*settings["extra"], *extra]
        if FOLD not in settings["grid"]:
            fold_count = _fold_count([*settings["recipe"], *settings["extra"]])
            if fold_count:
                settings["grid"][FOLD] = _arguments_by_level(FOLD, _limited_range(fold_count))
        return parse_study(settings)
    except (AttributeError, TypeError, ValueError) as error:
        raise SociolectError(f"{files[-1]}: a setting has the wrong shape: {error}.") from error
    except SociolectError as error:
        raise SociolectError(f"{files[-1]}: {error}") from error


def _limited_range(count: int) -> list[int]:
    """List the numbers below `count`, but no more than it takes to exceed `MAX_RUNS`.

    A huge count is then refused by `Study`, and doesn't fill the memory first.
    """
    return list(range(min(count, MAX_RUNS + 1)))


def _fold_count(arguments: Sequence[str]) -> int:
    """Return the number of cross-validation folds (`data.folds`) that a run's arguments set.

    It is 0 if they set none, or if they select a single fold.
    """
    folds: object = None
    for file in filter(is_path_option, arguments):
        data: Settings = read_recipe(file).get("data") or {}
        init_args: Settings = data.get("init_args", data)
        folds = init_args.get("folds", folds)
    for argument in arguments:  # options override files, whatever their order
        option = _FOLD_OPTION.fullmatch(argument)
        if option and option["name"] == "fold":
            return 0
        if option:
            folds = option["value"]
    return int(str(folds)) if str(folds).isdecimal() else 0


def parse_study(settings: Settings) -> Study:
    """Make a `Study` from parsed settings, checking their types and resolving interpolations."""
    try:
        study = OmegaConf.to_object(OmegaConf.merge(OmegaConf.structured(Study), settings))
    except OmegaConfBaseException as error:
        first_line = str(error).splitlines()[0]
        raise SociolectError(f"{error.full_key}: {first_line}.") from error
    assert isinstance(study, Study)
    return study


def _merge_study_files(earlier: Settings, later: Settings) -> Settings:
    """Merge two files' settings. The later one wins, entry by entry for the `_MERGED_KEYS`."""
    merged = earlier | later
    for key in _MERGED_KEYS:
        if isinstance(earlier.get(key), dict) and isinstance(later.get(key), dict):
            merged[key] = earlier[key] | later[key]
    return merged


def _expand_short_forms(settings: Settings) -> Settings:
    """Expand a study file's short forms, such as `seeds: 3`. Its values are still all text."""
    settings = {key: value for key, value in settings.items() if value not in ("", "null")}
    for key in ("recipe", "extra"):
        settings[key] = _split_arguments(settings.get(key, []))
    settings["grid"] = {
        factor: _arguments_by_level(factor, levels)
        for factor, levels in settings.get("grid", {}).items()
    }
    if isinstance(settings.get("seeds"), str):
        settings["seeds"] = _limited_range(int(settings["seeds"]))
    for table in settings.get("tables", {}).values():
        table["only"] = _wrap_text_in_lists(table.get("only", {}))
        table["paper"] = _wrap_text_in_lists(table.get("paper", {}))
        for row, figures in table["paper"].items():
            table["paper"][row] = [None if figure == "null" else figure for figure in figures]
    if "agreement" in settings:
        settings["agreement"] = _wrap_text_in_lists(settings["agreement"])
    return settings


def _arguments_by_level(factor: str, levels: Settings | list[Any]) -> dict[str, list[str]]:
    """Map each level of a factor in a study's grid to the command-line arguments that set it.

    Args:
        factor: The factor's name.
        levels: A dict from each level's name to its arguments. Or a list of values, each of which
            becomes a level with the argument `--FACTOR=VALUE`.
    """
    if not isinstance(levels, list):
        return {level: _split_arguments(arguments) for level, arguments in levels.items()}
    values = [value if isinstance(value, str) else json.dumps(value) for value in levels]
    return {value: [f"--{factor}={value}"] for value in values}


def _split_arguments(arguments: str | list[str]) -> list[str]:
    """Split arguments that are written as one line, as a shell would."""
    return shlex.split(arguments) if isinstance(arguments, str) else arguments


def _wrap_text_in_lists(settings: Settings) -> Settings:
    """Turn each value that is a single text into a list of that text."""
    return {key: [value] if isinstance(value, str) else value for key, value in settings.items()}


def executor_settings(slurm: Settings) -> Settings:
    """Convert a study's `slurm` section to a `SlurmExecutor`'s settings and `max_num_timeout`."""
    settings: Settings = _SLURM_DEFAULTS | _convert_slurm_values(slurm)
    if "time" in settings:
        settings["time"] = _slurm_time_in_minutes(str(settings["time"]))
    cpu_count = settings.get("cpus_per_task")
    if cpu_count:  # Slurm 22.05 to 23.11 doesn't pass it on to srun
        export_line = f"export SRUN_CPUS_PER_TASK={shlex.quote(str(cpu_count))}"
        settings["setup"] = [export_line, *settings.get("setup", ())]
    if type(settings["max_num_timeout"]) is not int:
        raise SociolectError("slurm.max_num_timeout must be a whole number of requeues.")
    return settings


def _convert_slurm_values(slurm: Mapping[str, Any]) -> Settings:
    """Convert Slurm settings from text to the types that submitit takes, and drop unset ones."""
    settings: Settings = {}
    for key, value in slurm.items():
        name = key.replace("-", "_")
        if isinstance(value, str):
            value = int(value) if value.isdecimal() else _YAML_CONSTANTS.get(value.lower(), value)
        if value is None or (value is False and name not in _SLURM_BOOLEAN_KEYS):
            continue
        if isinstance(value, Mapping):
            value = _convert_slurm_values(value)
        elif name in _SLURM_LIST_KEYS:
            value = value if isinstance(value, list) else [value]
        elif isinstance(value, list):
            value = ",".join(map(str, value))
        settings[name] = value
    return settings


def _slurm_time_in_minutes(time: str) -> int:
    """Convert a Slurm time limit to minutes, rounding up.

    Its forms are `M`, `M:S`, `H:M:S`, `D-H`, `D-H:M` and `D-H:M:S`.
    """
    match = _SLURM_TIME.fullmatch(time)
    if not match:
        raise SociolectError(f'slurm.time is "{time}". Give minutes, or a time such as 12:00:00.')
    numbers = [int(number) for number in match["clock"].split(":")]
    starts_with_hours = match["days"] or len(numbers) == 3
    unit_seconds = (3600, 60, 1) if starts_with_hours else (60, 1)
    seconds = sum(number * unit for number, unit in zip(numbers, unit_seconds, strict=False))
    days = int(match["days"] or 0)
    return days * 24 * 60 + ceil(seconds / 60)
