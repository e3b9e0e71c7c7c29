"""Record which weights, data and settings each stored score came from."""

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
_DIGEST_LENGTH = 16


class Provenance(NamedTuple):
    """The weights, data and settings that the scores of one command, such as `test`, came from.

    Attributes:
        checkpoint: The checkpoint's path relative to the scores' folder, if both are in one run.
        weights: A digest of the checkpoint, if that is known.
        data: The data's fingerprint.
        changes: The key of each setting that differed from training, such as `model.threshold`.
    """

    checkpoint: str | None
    weights: str | None
    data: str | None
    changes: list[str]

    @classmethod
    def from_checkpoint(
        cls, checkpoint: Path, folder: Path, *, in_run: bool, data: str | None, changes: list[str]
    ) -> "Provenance":
        """Return the provenance of scores that were just computed from `checkpoint`.

        `folder` is where the scores go, and `in_run` is whether it and the checkpoint are in one
        run. `data` is the data's fingerprint, and `changes` lists the settings that differ from
        training.
        """
        relative_path = Path(os.path.relpath(checkpoint, folder)).as_posix() if in_run else None
        return cls(
            checkpoint=relative_path, weights=weights_digest(checkpoint), data=data, changes=changes
        )

    def is_out_of_date(self, folder: Path) -> bool:
        """Return whether the checkpoint was replaced after the scores in `folder` were computed.

        A missing checkpoint doesn't count as replaced, because a study (a set of runs over settings
        and seeds) may have deleted it.
        """
        if self.weights == REPLACED_WEIGHTS:
            return True
        if not self.checkpoint or self.weights is None:
            return False
        current_weights = weights_digest(folder / self.checkpoint)
        return current_weights is not None and current_weights != self.weights


def weights_digest(checkpoint: Path) -> str | None:
    """Return a digest of a checkpoint, or None if the file is missing or damaged.

    It hashes the checksums that the zip archive already holds, so no tensor is read.
    """
    try:
        with ZipFile(checkpoint) as archive:
            checksums = [(entry.CRC, entry.file_size) for entry in archive.infolist()]
    except (OSError, BadZipFile):
        return None
    return sha256(repr(checksums).encode()).hexdigest()[:_DIGEST_LENGTH]


def read_provenance(folder: Path) -> dict[str, Provenance]:
    """Read which weights, data and settings a folder's scores came from, from `provenance.json`.

    The keys are commands, such as `test`. Without the file, the result is empty.
    """
    path = folder / PROVENANCE_FILE
    if not path.exists():
        return {}
    stored = PROVENANCE.up_to_date(read_json(path), path)
    return {command: Provenance(**record) for command, record in stored["commands"].items()}


def write_provenance(folder: Path, records: Mapping[str, Provenance]) -> None:
    """Overwrite `provenance.json` with the weights, data and settings behind a folder's scores.

    The keys of `records` are commands, such as `test`.
    """
    commands = {command: record._asdict() for command, record in records.items()}
    write_json(folder / PROVENANCE_FILE, PROVENANCE.stamped({"commands": commands}))
