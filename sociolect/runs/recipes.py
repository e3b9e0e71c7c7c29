"""Find and read recipes, turn settings into command-line options, and parse those."""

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

from sociolect.corpora.snapshots import is_in_memory_data, path_or_snapshot
from sociolect.errors import SociolectError
from sociolect.folders import read_yaml
from sociolect.packaged import locate
from sociolect.user_code import current_folder_importable, importable_name

# A config file, or settings by their dotted keys. Of several layers, later ones override.
Layer = str | PathLike[str] | Mapping[str, Any]
Settings = dict[str, Any]  # parsed YAML or JSON

_CLASS_SECTIONS = ("model", "data")  # each holds a `class_path` and its `init_args`

# jsonargparse raises a plain TypeError or ValueError for every bad setting, with the key and the
# causes only in its text, and nothing short of parsing can check a setting beforehand. So its text
# is matched here. If its wording changes, users still get the error, only at its full length.
_KEY_IN_MESSAGE = re.compile(r'Parser key "([^"]+)":')
_TYPE_DETAILS = re.compile(
    r"Does not validate|Subtypes:|Errors:|Given value type|Given value: (Namespace|NestedArg|\{)"
    r"|Expected a <class 'NoneType'>"
)
_UNKNOWN_LABEL_OPTION = "'label' is not accepted"


def find_config(name: str | Path) -> Path:
    """Return the path of a config file, or of a folder's `config.yaml`.

    A path under `configs/` that isn't in the current folder is looked for in the package.
    """
    path = locate(name)
    if path.is_dir():
        path = path / "config.yaml"
    if not path.exists():
        other_names = sorted(file.name for file in locate(path.parent).glob("*.yaml"))
        hint = f" That folder has: {', '.join(other_names)}." if other_names else ""
        raise SociolectError(f"{path}: no such config file.{hint}")
    return path


def read_config_and_bases(path: Path, as_text: bool = False) -> list[Settings]:
    """Read a config file and those that it `extends`, and return their settings, the base first.

    A base file is looked for beside the file that names it, and then as any config file is. With
    `as_text`, every value stays the string that was typed.
    """
    layers: list[Settings] = []
    visited = set()
    while path.resolve() not in visited:
        visited.add(path.resolve())
        settings = read_yaml(path, as_text)
        base = settings.pop("extends", None)
        layers.insert(0, settings)
        if not base:
            return layers
        if not isinstance(base, str):
            raise SociolectError(f"{path}: extends must name one file, and is {base}.")
        sibling = path.parent / base
        try:
            path = find_config(sibling if sibling.exists() else base)
        except SociolectError as error:
            raise SociolectError(f"{path} extends {error}") from error
    raise SociolectError(f"{path} extends itself.")


def read_recipe(name: str | Path, as_text: bool = False) -> Settings:
    """Read a recipe (a YAML config file), merged key by key over the files that it `extends`.

    With `as_text`, every value stays the string that was typed.
    """
    return reduce(_merge_nested, read_config_and_bases(find_config(name), as_text))


def _merge_nested(base: Settings, overrides: Settings) -> Settings:
    """Merge two nested dicts of settings. Where both have a value, `overrides` wins."""
    merged = dict(base)
    for key, value in overrides.items():
        if key in _CLASS_SECTIONS and isinstance(value, str) and key in base:
            value = {"class_path": value}  # which keeps the base's arguments
        if isinstance(value, dict) and isinstance(base.get(key), dict):
            merged[key] = _merge_nested(base[key], value)
        else:
            merged[key] = value
    return merged


def as_options(*layers: Layer) -> list[str]:
    """Convert config files and dicts of settings to command-line options, in the same order.

    A file becomes its path, and each setting becomes `--key=value`.
    """
    options = []
    for layer in layers:
        if isinstance(layer, Mapping):
            for key, value in layer.items():
                options += _setting_options(key, value)
        else:
            options.append(fspath(layer))
    return options


def _setting_options(key: str, value: object) -> list[str]:
    """Convert a setting to a list of `--key=value` options.

    That is one option, except that a dict of `model` or `data` arguments gives one for each
    argument.
    """
    value = plain_value(value, key)
    if key in _CLASS_SECTIONS and isinstance(value, dict) and "class_path" not in value:
        init_args = value.get("init_args", value)
        return as_options({f"{key}.{name}": argument for name, argument in init_args.items()})
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return [f"--{key}={text}"]


def is_path_option(option: str) -> bool:
    """Return whether a command-line argument is a config's or run's path, not `--key=value`."""
    return not option.startswith("-")


def plain_value(value: Any, key: str) -> object:
    """Convert a setting's value to the text, numbers, lists and dicts that a YAML recipe can hold.

    In-memory data, such as a DataFrame, is saved to a file, and replaced by that file's name. `key`
    is the setting's name.
    """
    if value is None or type(value) in (str, int, float, bool):
        return value
    if is_in_memory_data(value):
        return path_or_snapshot(value, key.rpartition(".")[2])
    if isinstance(value, PathLike):
        return fspath(value)
    if inspect.isclass(value) or inspect.isfunction(value):
        return importable_name(value)
    if is_dataclass(value) and not isinstance(value, type):
        return plain_value(asdict(value), key)
    if isinstance(value, Mapping):
        return {
            plain_value(name, key): plain_value(item, f"{key}.{name}")
            for name, item in value.items()
        }
    if isinstance(value, list | tuple | range):
        return [plain_value(item, key) for item in value]
    if hasattr(value, "tolist"):  # NumPy's and pandas' numbers and arrays
        return plain_value(value.tolist(), key)
    raise SociolectError(
        f"{key} is a {type(value).__name__}, which a run can't store. Give text, numbers, lists "
        'and dicts; and for an object its class, or {"class_path": …, "init_args": {…}}.'
    )


def constructor_settings(
    cls: type, arguments: Sequence[object], keywords: Mapping[str, object]
) -> Settings | None:
    """Return the `class_path` and `init_args` that would repeat a call of a class.

    Return None if the call is invalid, or if a YAML config file couldn't hold its arguments.
    """
    signature = inspect.signature(cls.__init__)  # type: ignore[misc]
    try:
        call = signature.bind_partial(None, *arguments, **keywords)  # None stands for `self`
    except TypeError:  # `__init__` will say what is wrong
        return None
    call.apply_defaults()
    _self, *bound_arguments = call.arguments.items()
    init_args = {}
    for name, value in bound_arguments:
        kind = signature.parameters[name].kind
        if kind is inspect.Parameter.VAR_KEYWORD:
            init_args.update(value)
        elif kind is not inspect.Parameter.VAR_POSITIONAL:
            init_args[name] = value
    try:
        return {
            "class_path": importable_name(cls),
            "init_args": plain_value(init_args, "init_args"),
        }
    except SociolectError:
        return None


class BriefParser(ArgumentParser):
    """A parser that reports a bad setting as a short `SociolectError`, without pages of usage."""

    def error(self, message: str, ex: Exception | None = None) -> NoReturn:
        """Raise a short `SociolectError` that names the bad setting's key and the cause.

        It leaves out jsonargparse's list of the types that it tried for the value.
        """
        raise _short_error(message) from ex

    def merge(self, options: Sequence[str]) -> Namespace:
        """Parse config files and `--key=value` settings. Later ones override earlier ones."""
        arguments: list[str] = []
        for option in options:
            if is_path_option(option):
                arguments += _config_arguments(Path(option))
            else:
                arguments.append(option)
        with shorten_config_errors():
            return self.parse_args(arguments)


def _config_arguments(file: Path) -> list[str]:
    """Return the `--config` arguments for a config file and the files that it extends.

    The parser doesn't know the key `extends`, so it gets such files' other settings as JSON.
    """
    layers = read_config_and_bases(file)
    if len(layers) == 1:
        return [f"--config={file}"]
    return [f"--config={json.dumps(layer, ensure_ascii=False)}" for layer in layers if layer]


def _short_error(message: str) -> SociolectError:
    """Shorten an error message of jsonargparse to the setting's key and the cause."""
    key = ".".join(_KEY_IN_MESSAGE.findall(message))
    cause_lines = []
    for line in _KEY_IN_MESSAGE.sub("", message).splitlines():
        line = line.strip().removeprefix("- ")
        if line and not _TYPE_DETAILS.match(line):
            cause_lines.append(line)
    cause = " ".join(cause_lines)
    if cause.endswith(_UNKNOWN_LABEL_OPTION):
        cause += ". For a label of your own, start from configs/labels/sample.yaml."
    return SociolectError(f"{key}: {cause}" if key else cause)


@contextmanager
def shorten_config_errors() -> Iterator[None]:
    """Turn errors in parsing or instantiating settings into short `SociolectError`s.

    Within this context, settings can also name classes in the current folder's files.
    """
    try:
        with current_folder_importable():
            yield
    except OmegaConfBaseException as error:
        first_line = str(error).splitlines()[0]
        raise SociolectError(f"{error.full_key}: {first_line}") from error
    except ValueError as error:
        our_error = _sociolect_cause(error)
        if our_error:
            raise our_error from None
        # A library's class refused its arguments. Only the text tells that from a bug in a user's
        # own class, which must keep its traceback.
        if _TYPE_DETAILS.match(str(error)):
            raise _short_error(str(error)) from None
        raise error from None


def _sociolect_cause(error: BaseException) -> SociolectError | None:
    """Return the `SociolectError` that jsonargparse has wrapped in an error, if there is one."""
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, SociolectError):
            return cause
        cause = cause.__cause__
    return None
