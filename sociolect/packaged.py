"""The package's version, and the bundled files that a setting can name from any folder."""

from pathlib import Path

from sociolect.errors import IN_MEMORY

VERSION = "0.3.0"  # here, so that a checkout runs without being installed
_PACKAGE = Path(__file__).parent
# The folders to search for a relative path that doesn't exist, by the path's first component.
_SEARCH_FOLDERS = {"configs": [_PACKAGE.parent], "sample": [_PACKAGE / "corpora"], IN_MEMORY: []}


def locate(name: str | Path) -> Path:
    """Resolve a path, falling back on the bundled file for a missing `configs/…` or `sample/…`.

    A missing `in-memory/…`, which is a saved copy of data that was passed as a Python object, is
    looked for in the folders given to `add_snapshot_folder`.
    """
    path = Path(name).expanduser()
    if path.parts and not path.exists():
        for folder in _SEARCH_FOLDERS.get(path.parts[0], []):
            if (folder / path).exists():
                return folder / path
    return path


def add_snapshot_folder(folder: Path) -> None:
    """Add a folder to those in which `locate` looks for a relative path under `in-memory/`.

    The files there are snapshots: saved copies of data that was passed as Python objects, such as
    DataFrames. Each is named by its content, so those of different folders can't clash.
    """
    if (folder / IN_MEMORY).is_dir() and folder.absolute() not in _SEARCH_FOLDERS[IN_MEMORY]:
        _SEARCH_FOLDERS[IN_MEMORY].append(folder.absolute())
