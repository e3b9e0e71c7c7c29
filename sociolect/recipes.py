"""Recipes: config files, and the settings that override them."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import yaml

from sociolect.corpora.files import read_lines
from sociolect.errors import SociolectError
from sociolect.packaged import locate

# A config file, or settings by their dotted keys. Of several layers, later ones override.
Layer = str | PathLike[str] | Mapping[str, Any]


def find_config(name: str | Path) -> Path:
    """A file, or a folder's `config.yaml`. A missing `configs/…` is looked for in the package."""
    path = locate(name)
    path = path / "config.yaml" if path.is_dir() else path
    if not path.exists():
        names = sorted(file.name for file in locate(path.parent).glob("*.yaml"))
        hint = f" That folder has: {', '.join(names)}." if names else ""
        raise SociolectError(f"{path}: no such config file.{hint}")
    return path


def read_config(path: Path) -> dict[str, Any]:
    """A config file's settings, each as text. The parser's own errors don't name the file."""
    try:
        content = yaml.load("".join(read_lines(path)), yaml.BaseLoader)
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        line = mark.line + 1 if mark else 1
        raise SociolectError.at(path, line, f"not valid YAML: {problem}.") from error
    if not isinstance(content, dict):
        raise SociolectError(
            f"{path}: holds no settings. A config has keys such as data: and model:."
        )
    return content


def as_layers(words: Sequence[str]) -> list[Layer]:
    """The layers that file names and `--key=value` stand for, as a study's file writes them.

    `--key value` is read too, and `--config` before files may be left out.
    """
    layers: list[Layer] = []
    left = list(reversed(words))
    while left:
        word = left.pop()
        key, equals, value = word.removeprefix("--").partition("=")
        if key in ("config", "-c"):
            layers += [value] if value else []
        elif not word.startswith("-"):
            layers.append(word)
        elif equals or (left and not left[-1].startswith("--")):
            layers.append({key: value if equals else left.pop()})
        else:
            raise SociolectError(f"{word} needs a value, as {word}=VALUE.")
    return layers
