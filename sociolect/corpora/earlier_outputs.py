"""Recognise what sociolect has written into a corpus's folder, so that it isn't read as talk."""

from pathlib import Path

from sociolect.corpora.files import Reading, suffix
from sociolect.corpora.sheets import WORD_TABLES, sheet_kind
from sociolect.corpora.tables import read_table
from sociolect.errors import SociolectError
from sociolect.folders import read_json

# Each folder of results has one of these, which holds the version of its format.
_MANIFESTS = ("description.json", "run.json", "kit.json", "study.json", "export.json")


def marks_a_results_folder(file: Path) -> bool:
    """Whether a file shows that its folder is a description, a run, a kit, a study or an export."""
    if file.name not in _MANIFESTS:
        return False
    try:
        return isinstance(read_json(file).get("format"), int)
    except SociolectError:
        return False


def written_table_kind(file: Path) -> str | None:
    """Name the table of ours that a file is, such as `tokens`. It may have been coded or copied."""
    if suffix(file) not in (".csv", ".xlsx"):
        return None
    try:
        _, row = next(read_table(file, ("conversation", "utterance"), Reading()), (0, {}))
    except SociolectError:
        return None
    kind = sheet_kind(row)
    if kind in WORD_TABLES and not {"position", "switch"} <= row.keys():  # anyone may have the rest
        return None
    return kind
