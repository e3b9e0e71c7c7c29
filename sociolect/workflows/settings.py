"""Merge and check layers of settings with jsonargparse, and tell its errors briefly."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import fspath
from typing import NoReturn

from jsonargparse import ArgumentParser, Namespace
from omegaconf.errors import OmegaConfBaseException

from sociolect.errors import SociolectError
from sociolect.recipes import Layer
from sociolect.runs.arguments import plain
from sociolect.user_code import current_folder_importable

_KEY = re.compile(r'Parser key "([^"]+)":')
_NOISE = re.compile(
    r"Does not validate|Subtypes:|Errors:|Given value type|Given value: (Namespace|NestedArg|\{)"
    r"|Expected a <class 'NoneType'>"
)


class BriefParser(ArgumentParser):
    """Reports a bad setting without pages of usage."""

    def error(self, message: str, ex: Exception | None = None) -> NoReturn:
        """Name the key and the cause, without the list of types that the parser tried."""
        raise _brief(message) from ex

    def merge(self, layers: Sequence[Layer], before: str = "", after: str = "") -> Namespace:
        """Apply some layers in order. A value that is text is read as on the command line.

        Only jsonargparse's options can override a class's argument by its short dotted key.

        Args:
            layers: Config files that exist, and mappings.
            before: A subcommand's name.
            after: An option such as `--help`, which prints its answer and ends the program.
        """
        options = [option for layer in layers for option in _options(layer)]
        with config_errors():
            return self.parse_args([word for word in (before, *options, after) if word])


def _options(layer: Layer) -> Iterator[str]:
    if not isinstance(layer, Mapping):
        yield f"--config={fspath(layer)}"
        return
    for key, given in layer.items():
        value = plain(given, key)
        if key in ("model", "data") and isinstance(value, dict) and "class_path" not in value:
            own = value.get("init_args", value)
            yield from _options({f"{key}.{name}": item for name, item in own.items()})
        else:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            yield f"--{key}={text}"


def _brief(message: str) -> SociolectError:
    key = ".".join(_KEY.findall(message))
    lines = (line.strip().removeprefix("- ") for line in _KEY.sub("", message).splitlines())
    cause = " ".join(line for line in lines if line and not _NOISE.match(line))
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
