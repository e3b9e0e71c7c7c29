"""Stream a corpus once into an Arrow file of pairs, which later runs map into memory."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import version
from itertools import count, islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from sociolect.corpora.reading import digest_files, stream_corpus
from sociolect.errors import SociolectError, tally
from sociolect.folders import scratch_folder
from sociolect.style.pairs import pairs
from sociolect.style.segmentation import segment
from sociolect.style.settings import PairSettings

_FORMAT = 1  # in every fingerprint, which kits and checkpoints store
_READERS = 2  # raise it when reading, pairing or segmentation changes
_BATCH = 50_000
# Every start reads the columns down to `part`. Together, they are a small stretch of each batch.
_SCHEMA = pa.schema(
    {
        "conversation_number": pa.int32(),
        "speaker_number": pa.int32(),  # one for one person, across the corpus
        "listener_number": pa.int32(),
        "length": pa.int32(),
        "digest": pa.int64(),  # equal for repeats of a posted pair; 0 in speech
        "speaker_value": pa.string(),
        "listener_value": pa.string(),
        "part": pa.string(),  # as the corpus gives it
        "conversation": pa.string(),
        "speaker": pa.string(),
        "post": pa.string(),
        "reply": pa.string(),
        "words": pa.string(),  # the reply's, between single spaces
    }
)


def fingerprint(settings: PairSettings) -> str:
    """Changes with the files' content, and with each setting that changes the pairs."""
    names = ("columns", "encoding", "local_speakers", "attribute", "turns", "segmentation")
    files = digest_files(
        settings.corpus, settings.speakers, settings.format, settings.conversations
    )
    key = [_FORMAT, files, [getattr(settings, name) for name in names]]
    later = [settings.tiers, settings.language_tiers, settings.speakers_encoding]
    key += [later] if any(later) else []  # so that stored fingerprints still hold
    return hashlib.sha256(json.dumps(key).encode()).hexdigest()[:32]


def cached_pairs(settings: PairSettings, key: str) -> tuple[pa.Table, Counter[str]]:
    """The pairs with this fingerprint, and counts by reason of what reading skipped."""
    import datasets  # slow to import, and the switch task has no use for it

    root = Path(
        datasets.config.HF_DATASETS_CACHE, "sociolect", f"{version('sociolect')}-{_READERS}"
    )
    folder = root / key
    if not folder.exists():
        with scratch_folder(folder) as scratch:
            if not folder.exists():
                _write(settings, scratch / key)
                (scratch / key).rename(folder)
    try:
        skipped = Counter(json.loads((folder / "skipped.json").read_bytes()))
        return datasets.Dataset.from_file(str(folder / "pairs.arrow")).data.table, skipped
    except (OSError, ValueError) as error:
        raise SociolectError(f"the cache {folder} is damaged. Delete it, and run again.") from error


def _write(settings: PairSettings, folder: Path) -> None:
    from datasets.arrow_writer import ArrowWriter

    folder.mkdir()
    skipped: Counter[str] = Counter()
    rows = _rows(settings, skipped)
    with ArrowWriter(schema=_SCHEMA, path=str(folder / "pairs.arrow")) as writer:
        while batch := list(islice(rows, _BATCH)):
            writer.write_table(pa.table(list(zip(*batch, strict=True)), schema=_SCHEMA))
        writer.finalize()
    (folder / "skipped.json").write_text(json.dumps(+skipped), encoding="utf-8")


def _rows(settings: PairSettings, skipped: Counter[str]) -> Iterator[tuple[Any, ...]]:
    attribute, found = settings.attribute, False
    attributes: set[str] = set()
    numbers = count()
    everywhere: dict[str, int] = defaultdict(numbers.__next__)
    reading = replace(settings.reading(), skipped=skipped)
    corpus = stream_corpus(settings.corpus, settings.speakers, reading)
    for index, talk in enumerate(corpus):
        if not found:
            attributes.update(name for s in talk.speakers.values() for name in s.attributes)
        shared = not settings.local_speakers and all(s.shared for s in talk.speakers.values())
        number = everywhere if shared else defaultdict(numbers.__next__)
        for speaker, listener, post, reply in pairs(talk, attribute, settings.turns, skipped):
            words = segment(reply, settings.segmentation)
            values = speaker.attributes[attribute], listener.attributes[attribute]
            digest = _digest(*values, post, reply) if talk.posted else 0
            name = speaker.id if shared else f"{talk.id}/{speaker.id}"
            found = True
            yield (
                *(index, number[speaker.id], number[listener.id], len(words), digest, *values),
                *(talk.part, talk.id, name, post, reply, " ".join(words)),
            )
    if found:
        return
    if attribute not in attributes:
        problem = (
            f'data.attribute: no speaker of {settings.corpus} has "{attribute}". They have: '
            f"{', '.join(sorted(attributes)) or 'nothing'}. A table in data.speakers adds more."
        )
    else:
        problem = f"{settings.corpus} holds no reply from one person to another with a {attribute}."
    raise SociolectError(f"{problem}\nSkipped: {tally(+skipped)}.")


def _digest(*texts: str) -> int:
    digest = hashlib.blake2b("\n".join(texts).encode(), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)
