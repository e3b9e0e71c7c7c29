"""Import a user's own classes and functions, from files in the current folder too."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import invalidate_caches
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from sociolect.errors import SociolectError


@contextmanager
def current_folder_importable() -> Iterator[None]:
    """Let imports find the current folder's files, after any installed module of that name."""
    here = str(Path.cwd())
    sys.path.append(here)
    invalidate_caches()  # a notebook may have written the file a moment ago
    try:
        yield
    finally:
        del sys.path[-1 - sys.path[::-1].index(here)]


def import_named(name: str, setting: str) -> Any:
    """The class or function that a setting names, as `my_file.MyClass`."""
    try:
        with current_folder_importable():
            return resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise SociolectError(
            f'{setting}: can\'t import "{name}": {error}. '
            "Install its module, or work in the folder that holds its file."
        ) from error


def name_of(code: Any) -> str:
    """The name by which `import_named` finds a class or a function; the shortest, for ours."""
    package = code.__module__.partition(".")[0]
    exported = getattr(sys.modules.get(package), code.__name__, None) is code
    return f"{package if exported else code.__module__}.{code.__qualname__}"
