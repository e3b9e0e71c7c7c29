"""Stream a corpus once into an Arrow file of pairs, which later runs map into memory."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sociolect.arrays import Ints
from sociolect.corpora.copies import CopyFinder
from sociolect.corpora.doubts import Doubts
from sociolect.corpora.files import Reading
from sociolect.corpora.pairs import pairs
from sociolect.corpora.reading import stream_corpus
from sociolect.errors import SociolectError, tally
from sociolect.outputs import scratch_folder
from sociolect.packaged import VERSION
from sociolect.style.segmentation import segment
from sociolect.style.settings import PairSettings

_FORMAT = 1  # in every fingerprint, which kits and checkpoints store
READERS = 5  # raise it when reading, pairing or segmentation changes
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


class Cached(NamedTuple):
    """A corpus as the style task has read it.

    Attributes:
        table: The pairs.
        originals: By a conversation's number, that of the first that it is a copy of, or its own.
        skipped, choices: The reading's counts.
        warnings: The reasons to doubt it.
    """

    table: pa.Table
    originals: Ints
    skipped: Counter[str]
    choices: Counter[str]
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

    root = Path(datasets.config.HF_DATASETS_CACHE, "sociolect", f"{VERSION}-{READERS}")
    folder = root / key
    if not folder.exists():
        with scratch_folder(folder) as scratch:
            if not folder.exists():
                _write(settings, scratch / key)
                (scratch / key).rename(folder)
    try:
        skipped, choices, warnings = json.loads((folder / "counts.json").read_bytes())
        table = datasets.Dataset.from_file(str(folder / "pairs.arrow")).data.table
        originals = np.load(folder / "originals.npy")
        return Cached(table, originals, Counter(skipped), Counter(choices), warnings)
    except (OSError, ValueError, EOFError) as error:
        raise SociolectError(f"the cache {folder} is damaged. Delete it, and run again.") from error


def _write(settings: PairSettings, folder: Path) -> None:
    from datasets.arrow_writer import ArrowWriter

    folder.mkdir()
    reading, copies, doubts = settings.afresh(codes=None), CopyFinder(), Doubts()
    if settings.split != "given":  # only its parts change the pairs, so controls share a cache
        reading.conversations = None
    rows = _rows(settings, reading, copies, doubts)
    with ArrowWriter(schema=_SCHEMA, path=str(folder / "pairs.arrow")) as writer:
        while batch := list(islice(rows, _BATCH)):
            writer.write_table(pa.table(list(zip(*batch, strict=True)), schema=_SCHEMA))
        writer.finalize()
    np.save(folder / "originals.npy", copies.originals().astype(np.int32))
    counts = json.dumps([+reading.skipped, +reading.choices, doubts.of_words()])
    (folder / "counts.json").write_text(counts, encoding="utf-8")


def _rows(
    settings: PairSettings, reading: Reading, copies: CopyFinder, doubts: Doubts
) -> Iterator[tuple[Any, ...]]:
    attribute, skipped, found = settings.attribute, reading.skipped, False
    attributes: set[str] = set()
    numbers = count()
    everywhere: dict[str, int] = defaultdict(numbers.__next__)
    corpus = stream_corpus(settings.corpus, settings.speakers, reading)
    for index, talk in enumerate(corpus):
        copies.add(talk)
        if not found:
            attributes.update(name for s in talk.speakers.values() for name in s.attributes)
        doubts.add(talk)
        local = settings.local_speakers or talk.posted
        person = {c: f"{talk.id}/{c}" if local else talk.person(c) for c in talk.speakers}
        number = defaultdict(numbers.__next__) if local else everywhere
        for speaker, listener, post, reply in pairs(talk, attribute, settings.turns, skipped):
            words = segment(reply, settings.segmentation, settings.punctuation)
            values = speaker.attributes[attribute], listener.attributes[attribute]
            digest = pair_digest(*values, post, reply) if talk.posted else 0
            name, other = person[speaker.id], person[listener.id]
            found = True
            yield (
                *(index, number[name], number[other], len(words), digest, *values),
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


def pair_digest(*texts: str) -> int:
    """Hash a pair's texts."""
    digest = hashlib.blake2b("\n".join(texts).encode(), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)
