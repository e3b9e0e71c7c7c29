"""Merge and check settings with jsonargparse, and tell its errors briefly."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NoReturn

from jsonargparse import ArgumentParser, Namespace
from omegaconf.errors import OmegaConfBaseException

from sociolect.errors import SociolectError
from sociolect.runs.recipes import is_file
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

    def merge(self, options: Sequence[str]) -> Namespace:
        """Apply config files and `--key=value` settings, in their order."""
        with config_errors():
            return self.parse_args([f"--config={own}" if is_file(own) else own for own in options])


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
