"""Tie each stored score to the weights, the data and the settings that gave it."""

import os
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile, ZipFile

from sociolect.folders import read_json
from sociolect.formats import PROVENANCE, REPLACED_WEIGHTS
from sociolect.outputs import write_json

PROVENANCE_FILE = "provenance.json"


class Provenance(NamedTuple):
    """The weights, data and settings behind one command's scores.

    Attributes:
        checkpoint: Its path from the scores' folder, if it is in the same run.
        weights: A digest of the checkpoint, if that is known.
        data: The data's fingerprint.
        changes: Each thing that differed from the run's own, as `model.threshold`.
    """

    checkpoint: str | None
    weights: str | None
    data: str | None
    changes: list[str]

    @classmethod
    def of(
        cls, checkpoint: Path, folder: Path, in_run: bool, data: str | None, changes: list[str]
    ) -> "Provenance":
        """Describe scores that a checkpoint gives now, and that go into a folder."""
        place = Path(os.path.relpath(checkpoint, folder)).as_posix() if in_run else None
        return cls(place, weights_digest(checkpoint), data, changes)

    def is_out_of_date(self, folder: Path) -> bool:
        """Whether the checkpoint has been replaced since. A study may have deleted it."""
        if self.weights == REPLACED_WEIGHTS:
            return True
        now = weights_digest(folder / self.checkpoint) if self.checkpoint else None
        return None not in (now, self.weights) and now != self.weights


def weights_digest(checkpoint: Path) -> str | None:
    """Tell one checkpoint from another by its archive's checksums, without reading its tensors."""
    try:
        with ZipFile(checkpoint) as archive:
            sums = [(entry.CRC, entry.file_size) for entry in archive.infolist()]
    except (OSError, BadZipFile):
        return None
    return sha256(repr(sums).encode()).hexdigest()[:16]


def read_provenance(folder: Path) -> dict[str, Provenance]:
    """Read each command's record."""
    if not (path := folder / PROVENANCE_FILE).exists():
        return {}
    stored = PROVENANCE.up_to_date(read_json(path), path)
    return {name: Provenance(**own) for name, own in stored["commands"].items()}


def write_provenance(folder: Path, records: Mapping[str, Provenance]) -> None:
    """Replace a folder's records."""
    commands = {name: own._asdict() for name, own in records.items()}
    write_json(folder / PROVENANCE_FILE, PROVENANCE.stamped({"commands": commands}))
