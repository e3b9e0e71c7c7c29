"""Find and read config files."""

from pathlib import Path
from typing import Any

import yaml

from sociolect.corpora.files import read_lines
from sociolect.errors import SociolectError
from sociolect.packaged import locate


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
    """Its settings, with each value as text. The parser's own errors don't name the file."""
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
