"""Errors in settings, told briefly."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from lightning.pytorch.cli import LightningArgumentParser
from omegaconf.errors import OmegaConfBaseException

from sociolect.errors import SociolectError

_KEY = re.compile(r'Parser key "([^"]+)":')
_NOISE = re.compile(
    r"Does not validate|Subtypes:|Errors:|Given value type|Given value: (Namespace|NestedArg|\{)"
    r"|Expected a <class 'NoneType'>"
)


class BriefParser(LightningArgumentParser):
    """Reports a bad setting without pages of usage."""

    def error(self, message: str, ex: Exception | None = None) -> NoReturn:
        """Name the key and the cause, without the list of types that the parser tried."""
        raise _brief(message) from ex


def _brief(message: str) -> SociolectError:
    key = ".".join(_KEY.findall(message))
    lines = (line.strip().removeprefix("- ") for line in _KEY.sub("", message).splitlines())
    cause = " ".join(line for line in lines if line and not _NOISE.match(line))
    return SociolectError(f"{key}: {cause}" if key else cause)


@contextmanager
def config_errors() -> Iterator[None]:
    """Shorten an interpolation's error, and unwrap one of ours from the parser's."""
    try:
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
