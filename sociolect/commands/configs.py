"""The `--config` option."""

from collections.abc import Sequence
from pathlib import Path

from sociolect.recipes import find_config, read_config


def locate_configs(options: Sequence[str]) -> tuple[list[str], list[Path]]:
    """Rewrite `--config A B` as `--config A --config B`, and list the files."""
    rewritten, configs, reading = [], [], False
    for option in options:
        flag, _, value = option.partition("=")
        if flag in ("-c", "--config"):
            reading = True
        elif reading and not option.startswith("-"):
            value = option
        else:
            rewritten.append(option)
            reading, value = False, ""
        if value:
            configs.append(find_config(value))
            read_config(configs[-1])  # broken YAML stops here
            rewritten += ["--config", str(configs[-1])]
    return rewritten, configs
