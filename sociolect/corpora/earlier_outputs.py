"""Recognise what sociolect has written into a corpus's folder, so that it isn't read as input."""

from pathlib import Path

from sociolect.corpora.files import Reading, suffix
from sociolect.corpora.sheets import CORPUS_SHEET_KINDS, sheet_kind
from sociolect.corpora.tables import read_table
from sociolect.errors import SociolectError
from sociolect.folders import read_json

# Each folder of results has one of these, which holds the version of its format.
_MANIFESTS = ("description.json", "run.json", "kit.json", "study.json", "export.json")


def is_results_manifest(file: Path) -> bool:
    """Return whether a file is the JSON manifest of a results folder that sociolect wrote.

    Such a folder holds a corpus description, a training run, a kit (trained style classifiers and
    pivot words), a study or an export.
    """
    if file.name not in _MANIFESTS:
        return False
    try:
        return isinstance(read_json(file).get("format"), int)
    except SociolectError:
        return False


def output_table_kind(file: Path) -> str | None:
    """Return which of sociolect's output tables a file is, such as `tokens`; None if it is none.

    The file is known by its columns, because a user may have renamed it or added codes to it.
    """
    if suffix(file) not in (".csv", ".xlsx"):
        return None
    try:
        rows = read_table(file, ("conversation", "utterance"), Reading())
        _, first_row = next(rows, (0, {}))
    except SociolectError:
        return None
    kind = sheet_kind(first_row)
    if kind in CORPUS_SHEET_KINDS and not {"position", "switch"} <= first_row.keys():
        return None  # anybody's table of words may have the other columns
    return kind
