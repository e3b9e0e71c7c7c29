"""Read a file of fixed evaluation points."""

import logging
from collections.abc import Sequence
from pathlib import Path

from sociolect.codeswitch.data.boundaries import Boundary
from sociolect.corpora.files import Reading
from sociolect.corpora.tables import read_table, whole_number
from sociolect.errors import SociolectError

log = logging.getLogger(__name__)

_PLACE = ("conversation", "utterance", "words")


def read_points(path: Path, every: Sequence[Boundary], part: str) -> list[Boundary]:
    """The boundaries that a table names, in its order. Its `label` column, if any, wins.

    Args:
        path: A table with the columns `conversation`, `utterance` and `words`.
        every: All boundaries of the part of the corpus that the points must lie in.
        part: That part's name, for messages.
    """
    known = {(b.conversation.casefold(), b.utterance, b.words): b for b in every}
    conversations = {name for name, _, _ in known}
    points = []
    unlocated = relabelled = 0
    for line, row in read_table(path, _PLACE, Reading()):
        if not any(row[column] for column in _PLACE):
            unlocated += 1
            continue
        name = row["conversation"]
        utterance, words = (whole_number(path, line, row, column) for column in _PLACE[1:])
        if name.casefold() not in conversations:
            raise SociolectError.at(
                path, line, f'"{name}" is not a {part} conversation. Check data.split.'
            )
        if (point := known.get((name.casefold(), utterance, words))) is None:
            raise SociolectError.at(
                path, line, f'utterance {utterance} of "{name}" has no word {words}.'
            )
        if row.get("label"):
            if (label := whole_number(path, line, row, "label")) > 1:
                raise SociolectError.at(path, line, f"label is {label}, not 0 or 1.")
            relabelled += point.switch != bool(label)
            point = point._replace(switch=bool(label))
        points.append(point)
    if not points:
        raise SociolectError(f"{path}: no row names a boundary.")
    log.info(
        f"{path}: {len(points):,} points, {relabelled:,} of them labelled otherwise than in the "
        f"corpus. Skipped {unlocated:,} rows with no location."
    )
    return points
