"""Stream a corpus once into an Arrow file of pairs, which later runs map into memory."""

import hashlib
import json
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sociolect.arrays import Ints
from sociolect.errors import SociolectError
from sociolect.outputs import scratch_folder
from sociolect.packaged import VERSION
from sociolect.style.pair_files import write_pairs
from sociolect.style.settings import PairSettings

_FORMAT = 1  # in every fingerprint, which kits and checkpoints store
_READERS = 7  # raise it when reading, pairing or segmentation changes within a release


class Cached(NamedTuple):
    """A corpus as the style task has read it.

    Attributes:
        table: The pairs.
        originals: By a conversation's number, that of the first that it is a copy of, or its own.
        skipped: What the reading left out, by reason.
        warnings: The reasons to doubt it.
    """

    table: pa.Table
    originals: Ints
    skipped: Counter[str]
    warnings: list[str]


def fingerprint(settings: PairSettings) -> str:
    """Changes with the files' content, and with each setting that changes the pairs."""
    names = ("columns", "encoding", "local_speakers", "attribute", "turns", "segmentation")
    files = settings.digest(with_conversations=settings.split == "given")
    key = [_FORMAT, files, [getattr(settings, name) for name in names]]
    later = [
        settings.tiers,
        settings.language_tiers,
        settings.speakers_encoding,
        settings.punctuation is False,
    ]
    if any(later):  # kits and checkpoints store fingerprints from before these settings
        key.append(later)
    return hashlib.sha256(json.dumps(key).encode()).hexdigest()[:32]


def cached_pairs(settings: PairSettings, key: str) -> Cached:
    """The pairs with this fingerprint."""
    import datasets  # slow to import, and the switch task has no use for it

    root = Path(datasets.config.HF_DATASETS_CACHE, "sociolect", f"{VERSION}-{_READERS}")
    folder = root / key
    if not folder.exists():
        with scratch_folder(folder) as scratch:
            if not folder.exists():
                _write(settings, scratch / key)
                (scratch / key).rename(folder)
    try:
        skipped, warnings = json.loads((folder / "counts.json").read_bytes())
        table = datasets.Dataset.from_file(str(folder / "pairs.arrow")).data.table
        originals = np.load(folder / "originals.npy")
        return Cached(table, originals, Counter(skipped), warnings)
    except (OSError, ValueError, EOFError) as error:
        raise SociolectError(f"the cache {folder} is damaged. Delete it, and run again.") from error


def _write(settings: PairSettings, folder: Path) -> None:
    folder.mkdir()
    originals, reading, warnings = write_pairs(settings, folder / "pairs.arrow")
    np.save(folder / "originals.npy", originals.astype(np.int32))
    counts = json.dumps([+reading.skipped, warnings])
    (folder / "counts.json").write_text(counts, encoding="utf-8")
