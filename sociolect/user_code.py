"""Import a user's own classes and functions, from files in the current folder too."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import invalidate_caches
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from sociolect.errors import SociolectError


@contextmanager
def current_folder_importable() -> Iterator[None]:
    """Let imports find the current folder's files, after any installed module of that name."""
    folder = str(Path.cwd())
    sys.path.append(folder)
    invalidate_caches()  # a notebook may have written the file a moment ago
    try:
        yield
    finally:
        # Remove only the entry that was added above. The folder may be earlier in the path too.
        last_index = len(sys.path) - 1 - sys.path[::-1].index(folder)
        del sys.path[last_index]


def import_named(name: str, setting: str) -> Any:
    """Import the class or function that a setting names, such as `my_file.MyClass`."""
    try:
        with current_folder_importable():
            return resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise SociolectError(
            f'{setting}: can\'t import "{name}": {error}. '
            "Install its module, or work in the folder that holds its file."
        ) from error


def importable_name(definition: Callable[..., object]) -> str:
    """Return the dotted name by which `import_named` finds a class or a function.

    If its top-level package exports it, that shorter name is used.
    """
    package = definition.__module__.partition(".")[0]
    is_exported = getattr(sys.modules.get(package), definition.__name__, None) is definition
    module = package if is_exported else definition.__module__
    return f"{module}.{definition.__qualname__}"
