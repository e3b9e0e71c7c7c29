"""Write a corpus's pairs into an Arrow file. Millions of dialogues are shared among the cores."""

import gc
import hashlib
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import count, groupby, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sociolect.arrays import Ints
from sociolect.corpora import Conversation
from sociolect.corpora.attributes import with_clear_genders
from sociolect.corpora.copies import CopyFinder
from sociolect.corpora.doubts import Doubts
from sociolect.corpora.files import Reading, stem, suffix
from sociolect.corpora.folder import choose_readers, read_files
from sociolect.corpora.pairs import pairs
from sociolect.corpora.readers.personaldialog import read_personaldialog
from sociolect.corpora.reading import corpus_files, find, stream_corpus
from sociolect.errors import SociolectError, tally
from sociolect.style.segmentation import segment
from sociolect.style.settings import PairSettings

_BATCH = 20_000  # rows that are written at once, and lines that a process takes in its turn
_LARGE = 10_000_000  # bytes; a smaller corpus is read before more processes would have started
_MOST_PROCESSES = 8  # each unpacks the whole of a file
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


class Written(NamedTuple):
    """What a corpus holds besides its pairs.

    Attributes:
        originals: By a conversation's number, that of the first that it is a copy of, or its own.
        reading: With its counts.
        warnings: The reasons to doubt the corpus.
    """

    originals: Ints
    reading: Reading
    warnings: list[str]


def write_pairs(settings: PairSettings, path: Path) -> Written:
    """Write the pairs in the corpus's order, however many processes find them."""
    with suppress(SociolectError):  # one process will find the same fault, and its first line
        if written := _write_in_blocks(settings, path):
            return written
    reading, copies, doubts = _reading(settings), CopyFinder(), Doubts()
    attributes: set[str] = set()

    def noted(talk: Conversation) -> Conversation:
        attributes.update(name for one in talk.speakers.values() for name in one.attributes)
        doubts.add(talk)
        return talk

    talks = map(noted, stream_corpus(settings.corpus, settings.speakers, reading))
    if not _write(_tables(_rows(talks, settings, reading.skipped, copies)), path):
        raise _no_pairs(settings, attributes, reading.skipped)
    return Written(copies.originals(), reading, doubts.of_words())


def _reading(settings: PairSettings) -> Reading:
    reading = settings.afresh(codes=None)
    if settings.split != "given":  # only its parts change the pairs, so controls share a cache
        reading.conversations = None
    return reading


def _rows(
    talks: Iterable[Conversation], settings: PairSettings, skipped: Counter[str], copies: CopyFinder
) -> Iterator[tuple[Any, ...]]:
    attribute, numbers = settings.attribute, count()
    everywhere: dict[str, int] = defaultdict(numbers.__next__)
    for index, talk in enumerate(talks):
        copies.add(talk)
        local = talk.posted
        number = defaultdict(numbers.__next__) if local else everywhere
        for speaker, listener, post, reply in pairs(talk, attribute, settings.turns, skipped):
            words = segment(reply, settings.segmentation, settings.punctuation)
            values = speaker.attributes[attribute], listener.attributes[attribute]
            digest = pair_digest(*values, post, reply) if talk.posted else 0
            name = f"{talk.id}/{speaker.id}" if local else talk.person(speaker.id)
            other = f"{talk.id}/{listener.id}" if local else talk.person(listener.id)
            yield (
                *(index, number[name], number[other], len(words), digest, *values),
                *(talk.part, talk.id, name, post, reply, " ".join(words)),
            )


def _tables(rows: Iterator[tuple[Any, ...]]) -> Iterator[pa.Table]:
    while batch := list(islice(rows, _BATCH)):
        yield pa.table(list(zip(*batch, strict=True)), schema=_SCHEMA)


def _write(tables: Iterable[pa.Table], path: Path) -> int:
    """Write some tables as one file, and count their rows."""
    from datasets.arrow_writer import ArrowWriter  # slow to import

    with ArrowWriter(schema=_SCHEMA, path=str(path)) as writer:
        for table in tables:
            writer.write_table(table, _BATCH)
        return int(writer.finalize()[0])


def _no_pairs(
    settings: PairSettings, attributes: set[str], skipped: Counter[str]
) -> SociolectError:
    if (attribute := settings.attribute) not in attributes:
        problem = (
            f'data.attribute: no speaker of {settings.corpus} has "{attribute}". They have: '
            f"{', '.join(sorted(attributes)) or 'nothing'}. A table in data.speakers adds more."
        )
    else:
        problem = f"{settings.corpus} holds no reply from one person to another with a {attribute}."
    return SociolectError(f"{problem}\nSkipped: {tally(+skipped)}.")


def pair_digest(*texts: str) -> int:
    """Hash a pair's texts."""
    digest = hashlib.blake2b("\n".join(texts).encode(), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def _write_in_blocks(settings: PairSettings, path: Path) -> Written | None:
    """Have each core take blocks of lines in turn, if the corpus is large and allows that.

    PersonalDialog's format does: each line is a whole dialogue, with people of its own.
    """
    import datasets

    reading, corpus = _reading(settings), find(settings.corpus)
    every = corpus_files(corpus)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    processes = min(cores or 1, _MOST_PROCESSES)
    if processes < 2 or settings.speakers or reading.conversations or reading.join_files:
        return None
    if sum(file.stat().st_size for file in every if suffix(file) == ".jsonl") < _LARGE:
        return None
    readers = choose_readers(corpus, every, reading)
    files = list(readers)
    if {*readers.values()} != {read_personaldialog} or len(
        {stem(f).casefold() for f in files}
    ) < len(files):
        return None
    with TemporaryDirectory(dir=path.parent) as scratch:
        work = partial(_write_share, settings, files, Path(scratch), processes)
        shares = datasets.Dataset.from_dict({"share": range(processes)})
        for counts in shares.map(
            work, input_columns="share", num_proc=processes, new_fingerprint="pairs", desc="Pairing"
        ):
            reading.skipped.update(
                dict(zip(counts["reasons"][1:], counts["counts"][1:], strict=True))
            )
        copies = CopyFinder()
        if not _write(_joined(sorted(Path(scratch).glob("*.arrow")), copies), path):
            return None
    return Written(copies.originals(), reading, [])


def _write_share(
    settings: PairSettings, files: Sequence[Path], folder: Path, processes: int, share: int
) -> dict[str, list[Any]]:
    """Write each of one process's blocks, with its conversations' sketches. Returns its counts."""
    gc.freeze()  # or each collection would search all that the parent has imported
    gc.set_threshold(100_000)
    reading, corpus = _reading(settings), find(settings.corpus)
    reader = partial(read_personaldialog, wanted=lambda line: line // _BATCH % processes == share)
    places = {stem(file): place for place, file in enumerate(files)}

    def block_of(talk: Conversation) -> str:
        name, _, line = talk.id.rpartition(":")
        return f"{places[name]:06}-{int(line) // _BATCH:09}"

    talks = with_clear_genders(read_files(corpus, dict.fromkeys(files, reader), reading))
    for block, own in groupby(talks, block_of):
        copies = CopyFinder()
        _write(_tables(_rows(own, settings, reading.skipped, copies)), folder / f"{block}.arrow")
        np.save(folder / f"{block}.npy", copies.sketches())
    skipped = {"": 0, **reading.skipped}  # so that Arrow knows the types of an empty count
    return {"reasons": list(skipped), "counts": list(skipped.values())}


def _joined(blocks: Iterable[Path], copies: CopyFinder) -> Iterator[pa.Table]:
    """Each block's pairs, with its conversations and people numbered on from the one before."""
    conversations = people = 0
    for block in blocks:
        with pa.OSFile(str(block)) as file:
            table = pa.ipc.open_stream(file).read_all()
        block.unlink()
        for place, start in enumerate((conversations, people, people)):
            numbers = pc.add(table.column(place), pa.scalar(start, pa.int32()))
            table = table.set_column(place, _SCHEMA.field(place), numbers)
        if len(table):
            people = 1 + max(pc.max(table.column(place)).as_py() for place in (1, 2))
        copies.add_sketches(sketches := np.load(block.with_suffix(".npy")))
        conversations += len(sketches)
        yield table
