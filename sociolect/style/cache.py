"""Cache a corpus's post-reply pairs in an Arrow file, which later runs map into memory."""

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

_FINGERPRINT_VERSION = 1  # part of every fingerprint, which kits and checkpoints store
_CACHE_VERSION = 7  # raise it when reading, pairing or segmentation changes within a release
_FINGERPRINT_LENGTH = 32  # hexadecimal digits


class CachedPairs(NamedTuple):
    """A corpus's post-reply pairs as loaded from the cache, with notes from reading the corpus.

    A pair is a turn or message (the post) and another person's reply to it.

    Attributes:
        table: One row for each pair, in the corpus's order.
        originals: For each conversation, the number of the first conversation with the same text.
            That is its own number unless it duplicates an earlier one.
        skipped: How much was left out while reading, by reason.
        warnings: The reasons to doubt the corpus.
    """

    table: pa.Table
    originals: Ints
    skipped: Counter[str]
    warnings: list[str]


def fingerprint(settings: PairSettings) -> str:
    """Hash the corpus files' content, and each setting that changes its post-reply pairs."""
    files_digest = settings.digest(with_conversations=settings.split == "given")
    original_settings = [
        settings.columns,
        settings.encoding,
        settings.local_speakers,
        settings.attribute,
        settings.turns,
        settings.segmentation,
    ]
    newer_settings = [
        settings.tiers,
        settings.language_tiers,
        settings.speakers_encoding,
        settings.punctuation is False,
    ]
    key = [_FINGERPRINT_VERSION, files_digest, original_settings]
    if any(newer_settings):  # kits and checkpoints store fingerprints from before these settings
        key.append(newer_settings)
    return hashlib.sha256(json.dumps(key).encode()).hexdigest()[:_FINGERPRINT_LENGTH]


def cached_pairs(settings: PairSettings, key: str) -> CachedPairs:
    """Load a corpus's post-reply pairs from the disk cache, building it first if it is missing.

    `key` is the `fingerprint` of the corpus and the settings, and names the cache's folder.
    """
    import datasets  # slow to import, and the switch task has no use for it

    root = Path(datasets.config.HF_DATASETS_CACHE, "sociolect", f"{VERSION}-{_CACHE_VERSION}")
    folder = root / key
    if not folder.exists():
        with scratch_folder(folder) as scratch:
            if not folder.exists():  # another process may have written it while this one waited
                _write_cache(settings, scratch / key)
                (scratch / key).rename(folder)
    try:
        skipped, warnings = json.loads((folder / "counts.json").read_bytes())
        table = datasets.Dataset.from_file(str(folder / "pairs.arrow")).data.table
        originals = np.load(folder / "originals.npy")
        return CachedPairs(table, originals, Counter(skipped), warnings)
    except (OSError, ValueError, EOFError) as error:
        raise SociolectError(f"the cache {folder} is damaged. Delete it, and run again.") from error


def _write_cache(settings: PairSettings, folder: Path) -> None:
    """Read the corpus, and write the files that `cached_pairs` loads into a new folder."""
    folder.mkdir()
    summary = write_pairs(settings, folder / "pairs.arrow")
    np.save(folder / "originals.npy", summary.originals.astype(np.int32))
    skipped = +summary.reading.skipped  # the plus drops counts of zero
    (folder / "counts.json").write_text(json.dumps([skipped, summary.warnings]), encoding="utf-8")
