"""Recipes and the settings that override them: find, spell, merge and check them."""

import inspect
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, is_dataclass
from functools import reduce
from os import PathLike, fspath
from pathlib import Path
from typing import Any, NoReturn

from jsonargparse import ArgumentParser, Namespace
from omegaconf.errors import OmegaConfBaseException

from sociolect.corpora.snapshots import is_data, source_name
from sociolect.errors import SociolectError
from sociolect.folders import read_yaml
from sociolect.packaged import locate
from sociolect.user_code import current_folder_importable, name_of

# A config file, or settings by their dotted keys. Of several layers, later ones override.
Layer = str | PathLike[str] | Mapping[str, Any]
_KEY = re.compile(r'Parser key "([^"]+)":')
_NOISE = re.compile(
    r"Does not validate|Subtypes:|Errors:|Given value type|Given value: (Namespace|NestedArg|\{)"
    r"|Expected a <class 'NoneType'>"
)


def find_config(name: str | Path) -> Path:
    """A file, or a folder's `config.yaml`. A missing `configs/…` is looked for in the package."""
    path = locate(name)
    path = path / "config.yaml" if path.is_dir() else path
    if not path.exists():
        names = sorted(file.name for file in locate(path.parent).glob("*.yaml"))
        hint = f" That folder has: {', '.join(names)}." if names else ""
        raise SociolectError(f"{path}: no such config file.{hint}")
    return path


def read_extended(path: Path, as_text: bool = False) -> list[dict[str, Any]]:
    """Read a config file and those that it `extends`, and return their settings, the base first.

    A file that is extended is looked for beside the one that names it, and then as any other is.
    """
    layers: list[dict[str, Any]] = []
    visited = set()
    while path.resolve() not in visited:
        visited.add(path.resolve())
        layers.insert(0, read_yaml(path, as_text))
        base = layers[0].pop("extends", None)
        if not base:
            return layers
        if not isinstance(base, str):
            raise SociolectError(f"{path}: extends must name one file, and is {base}.")
        beside = path.parent / base
        try:
            path = find_config(beside if beside.exists() else base)
        except SociolectError as error:
            raise SociolectError(f"{path} extends {error}") from error
    raise SociolectError(f"{path} extends itself.")


def read_recipe(name: str | Path, as_text: bool = False) -> dict[str, Any]:
    """Read a recipe's settings, laid key by key over those of the recipe that it extends."""
    return reduce(_overlay, read_extended(find_config(name), as_text))


def _overlay(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        if key in ("model", "data") and isinstance(value, str) and key in base:
            value = {"class_path": value}  # which keeps the base's arguments
        if isinstance(value, dict) and isinstance(base.get(key), dict):
            merged[key] = _overlay(base[key], value)
        else:
            merged[key] = value
    return merged


def as_options(*layers: Layer) -> list[str]:
    """Spell layers as the command line does: a file by its name, and a setting as `--key=value`."""
    options = []
    for layer in layers:
        if not isinstance(layer, Mapping):
            options.append(fspath(layer))
            continue
        for key, given in layer.items():
            value = plain(given, key)
            if key in ("model", "data") and isinstance(value, dict) and "class_path" not in value:
                own = value.get("init_args", value)
                options += as_options({f"{key}.{name}": item for name, item in own.items()})
            else:
                text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
                options.append(f"--{key}={text}")
    return options


def is_file(option: str) -> bool:
    """Whether an option names a config file or a run, and isn't a setting."""
    return not option.startswith("-")


def plain(value: Any, key: str) -> Any:
    """A setting's value as a recipe would give it. Data in memory becomes a snapshot's name."""
    if value is None or type(value) in (str, int, float, bool):
        return value
    if is_data(value):
        return source_name(value, key.rpartition(".")[2])
    if isinstance(value, PathLike):
        return fspath(value)
    if inspect.isclass(value) or inspect.isfunction(value):
        return name_of(value)
    if is_dataclass(value) and not isinstance(value, type):
        return plain(asdict(value), key)
    if isinstance(value, Mapping):
        return {plain(name, key): plain(own, f"{key}.{name}") for name, own in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(item, key) for item in value]
    if hasattr(value, "tolist"):  # NumPy's and pandas' numbers and arrays
        return plain(value.tolist(), key)
    raise SociolectError(
        f"{key} is a {type(value).__name__}, which a run can't store. Give text, numbers, lists "
        'and dicts; and for an object its class, or {"class_path": …, "init_args": {…}}.'
    )


def construction_of(
    cls: type, arguments: Sequence[Any], keywords: Mapping[str, Any]
) -> dict[str, Any] | None:
    """The `class_path` and `init_args` of a call of some class, if a recipe could hold them."""
    signature = inspect.signature(cls.__init__)  # type: ignore[misc]
    try:
        call = signature.bind_partial(None, *arguments, **keywords)
    except TypeError:  # `__init__` will say what is wrong
        return None
    call.apply_defaults()
    init_args = {}
    for name, value in list(call.arguments.items())[1:]:  # after `self`
        kind = signature.parameters[name].kind
        if kind is inspect.Parameter.VAR_KEYWORD:
            init_args.update(value)
        elif kind is not inspect.Parameter.VAR_POSITIONAL:
            init_args[name] = value
    try:
        return {"class_path": name_of(cls), "init_args": plain(init_args, "init_args")}
    except SociolectError:
        return None


class BriefParser(ArgumentParser):
    """Reports a bad setting without pages of usage."""

    def error(self, message: str, ex: Exception | None = None) -> NoReturn:
        """Name the key and the cause, without the list of types that the parser tried."""
        raise _brief(message) from ex

    def merge(self, options: Sequence[str]) -> Namespace:
        """Apply config files and `--key=value` settings, in their order."""
        arguments: list[str] = []
        for option in options:
            arguments += _config_arguments(Path(option)) if is_file(option) else [option]
        with config_errors():
            return self.parse_args(arguments)


def _config_arguments(file: Path) -> list[str]:
    """The parser knows nothing of `extends`, so it gets each such file's other settings as text."""
    layers = read_extended(file)
    if len(layers) == 1:
        return [f"--config={file}"]
    return [f"--config={json.dumps(layer, ensure_ascii=False)}" for layer in layers if layer]


def _brief(message: str) -> SociolectError:
    key = ".".join(_KEY.findall(message))
    lines = (line.strip().removeprefix("- ") for line in _KEY.sub("", message).splitlines())
    cause = " ".join(line for line in lines if line and not _NOISE.match(line))
    if cause.endswith("'label' is not accepted"):
        cause += ". For a label of your own, start from configs/labels/sample.yaml."
    return SociolectError(f"{key}: {cause}" if key else cause)


@contextmanager
def config_errors() -> Iterator[None]:
    """While settings are parsed or built, find the user's files and shorten the errors."""
    try:
        with current_folder_importable():
            yield
    except OmegaConfBaseException as error:
        raise SociolectError(f"{error.full_key}: {str(error).splitlines()[0]}") from error
    except ValueError as error:
        cause: BaseException | None = error
        while cause and not isinstance(cause, SociolectError):
            cause = cause.__cause__
        if not cause and _NOISE.match(str(error)):  # a library's class refused its arguments
            cause = _brief(str(error))
        raise cause or error from None
