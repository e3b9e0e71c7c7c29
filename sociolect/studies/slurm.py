"""A study's `slurm:` settings, which its file gives as text, as the values that submitit takes."""

import re
from collections.abc import Mapping
from math import ceil
from typing import Any

from sociolect.errors import SociolectError

_DEFAULTS = {"job_name": "sociolect", "stderr_to_stdout": True, "max_num_timeout": 3}
_LISTS = ("setup", "teardown", "srun_args")  # any other list is one option's, joined by commas
_SWITCHES = ("stderr_to_stdout", "use_srun")  # any other false leaves its option out
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}


def executor_settings(given: Mapping[str, Any]) -> dict[str, Any]:
    """The settings of a `SlurmExecutor`, and its `max_num_timeout`."""
    settings = _DEFAULTS | _typed(given)
    if "time" in settings:
        settings["time"] = _minutes(str(settings["time"]))
    if type(settings["max_num_timeout"]) is not int:
        raise SociolectError("slurm.max_num_timeout must be a whole number of requeues.")
    return settings


def _typed(given: Mapping[str, Any]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for written, value in given.items():
        name = written.replace("-", "_")
        if isinstance(value, str):
            value = int(value) if value.isdecimal() else _WORDS.get(value.lower(), value)
        if value is None or (value is False and name not in _SWITCHES):
            continue
        if isinstance(value, Mapping):
            value = _typed(value)
        elif name in _LISTS:
            value = value if isinstance(value, list) else [value]
        elif isinstance(value, list):
            value = ",".join(map(str, value))
        found[name] = value
    return found


def _minutes(time: str) -> int:
    """A time limit in any of Slurm's forms: `M`, `M:S`, `H:M:S`, `D-H`, `D-H:M` or `D-H:M:S`."""
    if not (found := re.fullmatch(r"(?:(\d+)-)?(\d+(?::\d+){0,2})", time)):
        raise SociolectError(f'slurm.time is "{time}". Give minutes, or a time such as 12:00:00.')
    parts = list(map(int, found[2].split(":")))
    from_hours = found[1] or len(parts) == 3
    seconds = sum(n * unit for n, unit in zip(parts, (3600, 60, 1)[not from_hours :], strict=False))
    return int(found[1] or 0) * 24 * 60 + ceil(seconds / 60)
