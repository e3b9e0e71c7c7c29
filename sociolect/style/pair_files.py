"""Write a corpus's post-reply pairs into an Arrow file, with several processes if it is large."""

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
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sociolect.arrays import Ints
from sociolect.corpora import Conversation, Speaker
from sociolect.corpora.attributes import with_checked_genders
from sociolect.corpora.corpus_warnings import CorpusWarnings
from sociolect.corpora.duplicates import DuplicateFinder
from sociolect.corpora.files import Reading, stem, suffix
from sociolect.corpora.folder import choose_readers, read_files
from sociolect.corpora.pairs import post_reply_pairs
from sociolect.corpora.readers.personaldialog import read_personaldialog
from sociolect.corpora.reading import corpus_files, resolve_source_path, stream_corpus
from sociolect.errors import SociolectError, format_tally
from sociolect.style.segmentation import segment
from sociolect.style.settings import PairSettings

_ROWS_PER_BATCH = (
    20_000  # the rows in an Arrow batch, and the lines in a block that one process reads
)
_MIN_BYTES_FOR_PARALLEL = (
    10_000_000  # bytes; a smaller corpus is read before more processes would have started
)
_MAX_PROCESSES = 8  # because each of them decompresses the whole of every file
# Every run reads the columns down to `part`, so they come first, as one small stretch of a batch.
_SCHEMA = pa.schema(
    {
        "conversation_number": pa.int32(),
        "speaker_number": pa.int32(),  # a person has the same number throughout the corpus
        "listener_number": pa.int32(),
        "length": pa.int32(),  # the number of words in the reply
        "digest": pa.int64(),  # equal for repeats of a pair of posted messages; 0 in speech
        "speaker_value": pa.string(),
        "listener_value": pa.string(),
        "part": pa.string(),  # train, val or test, if the corpus gives a split
        "conversation": pa.string(),
        "speaker": pa.string(),
        "post": pa.string(),
        "reply": pa.string(),
        "words": pa.string(),  # the reply's words, separated by single spaces
    }
)
_Row = tuple[int | str | None, ...]  # a value for each column of the schema, in its order


class CorpusSummary(NamedTuple):
    """The duplicates, skip counts and warnings found while caching a corpus's post-reply pairs.

    Attributes:
        originals: For each conversation, the number of the first conversation with the same text.
            That is its own number unless it duplicates an earlier one.
        reading: The reading options, with the counts of what was skipped.
        warnings: The reasons to doubt the corpus.
    """

    originals: Ints
    reading: Reading
    warnings: list[str]


def write_pairs(settings: PairSettings, path: Path) -> CorpusSummary:
    """Write a corpus's post-reply pairs to an Arrow file, in the corpus's order.

    Raises:
        SociolectError: If the corpus can't be read, or has no usable pair.
    """
    # After an error, a single process finds the same fault again, and reports its first line.
    with suppress(SociolectError):
        summary = _write_in_parallel(settings, path)
        if summary is not None:
            return summary

    reading = _reading_options(settings)
    copies = DuplicateFinder()
    doubts = CorpusWarnings()
    attribute_names: set[str] = set()

    def read_conversations() -> Iterator[Conversation]:
        for conversation in stream_corpus(settings.corpus, settings.speakers, reading):
            for speaker in conversation.speakers.values():
                attribute_names.update(speaker.attributes)
            doubts.add(conversation)
            yield conversation

    rows = _pair_rows(read_conversations(), settings, reading.skipped, copies)
    n_pairs = _write_tables(_batch_into_tables(rows), path)
    if not n_pairs:
        raise _no_pairs_error(settings, attribute_names, reading.skipped)
    return CorpusSummary(copies.first_duplicate_indices(), reading, doubts.word_warnings())


def pair_digest(*texts: str) -> int:
    """Hash some texts into a signed 64-bit integer."""
    digest = hashlib.blake2b("\n".join(texts).encode(), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def _reading_options(settings: PairSettings) -> Reading:
    """Return the corpus reading options, without those that can't affect the post-reply pairs."""
    reading = settings.afresh(codes=None)
    # The table of conversations changes the pairs only if it gives their split. Leaving it out lets
    # analyses with different controls share one cache.
    if settings.split != "given":
        reading.conversations = None
    return reading


def _pair_rows(
    conversations: Iterable[Conversation],
    settings: PairSettings,
    skipped: Counter[str],
    copies: DuplicateFinder,
) -> Iterator[_Row]:
    """Yield a table row, with the columns of `_SCHEMA`, for each post-reply pair.

    Whatever is left out is counted in `skipped`, and each conversation is added to the duplicate
    finder `copies`.
    """
    attribute = settings.attribute
    new_numbers = count()
    corpus_wide_numbers: dict[str, int] = defaultdict(new_numbers.__next__)
    for conversation_number, conversation in enumerate(conversations):
        copies.add(conversation)
        person_numbers = corpus_wide_numbers
        if conversation.posted:  # its people occur nowhere else, so needn't be remembered
            person_numbers = defaultdict(new_numbers.__next__)
        for pair in post_reply_pairs(conversation, attribute, settings.turns, skipped):
            speaker, listener, post, reply = pair
            words = segment(reply, settings.segmentation, settings.punctuation)
            speaker_value = speaker.attributes[attribute]
            listener_value = listener.attributes[attribute]
            speaker_name = _person_name(conversation, speaker)
            digest = 0
            if conversation.posted:
                digest = pair_digest(speaker_value, listener_value, post, reply)
            yield (
                conversation_number,
                person_numbers[speaker_name],
                person_numbers[_person_name(conversation, listener)],
                len(words),
                digest,
                speaker_value,
                listener_value,
                conversation.part,
                conversation.id,
                speaker_name,
                post,
                reply,
                " ".join(words),
            )


def _person_name(conversation: Conversation, speaker: Speaker) -> str:
    """Return the name that identifies a speaker throughout the corpus."""
    if conversation.posted:
        return f"{conversation.id}/{speaker.id}"
    return conversation.person(speaker.id)


def _batch_into_tables(rows: Iterator[_Row]) -> Iterator[pa.Table]:
    """Collect rows into Arrow tables of up to `_ROWS_PER_BATCH` rows each."""
    while batch := list(islice(rows, _ROWS_PER_BATCH)):
        columns = list(zip(*batch, strict=True))
        yield pa.table(columns, schema=_SCHEMA)


def _write_tables(tables: Iterable[pa.Table], path: Path) -> int:
    """Write some tables into one Arrow file, and return the number of rows written."""
    from datasets.arrow_writer import ArrowWriter  # slow to import

    with ArrowWriter(schema=_SCHEMA, path=str(path)) as writer:
        for table in tables:
            writer.write_table(table, _ROWS_PER_BATCH)
        n_rows, _ = writer.finalize()
    return int(n_rows)


def _no_pairs_error(
    settings: PairSettings, attribute_names: set[str], skipped: Counter[str]
) -> SociolectError:
    """Return the error that explains why a corpus has no usable post-reply pair."""
    attribute = settings.attribute
    if attribute in attribute_names:
        problem = f"{settings.corpus} holds no reply from one person to another with a {attribute}."
    else:
        available = ", ".join(sorted(attribute_names)) or "nothing"
        problem = (
            f'data.attribute: no speaker of {settings.corpus} has "{attribute}". They have: '
            f"{available}. A table in data.speakers adds more."
        )
    return SociolectError(f"{problem}\nSkipped: {format_tally(+skipped)}.")


def _write_in_parallel(settings: PairSettings, path: Path) -> CorpusSummary | None:
    """Write post-reply pairs to an Arrow file with several processes, each taking blocks of lines.

    Return None if the corpus must be read by one process, or has no pair.
    """
    import datasets

    n_processes = min(_count_cores(), _MAX_PROCESSES)
    if n_processes < 2:
        return None
    reading = _reading_options(settings)
    files = _files_for_parallel_reading(settings, reading)
    if not files:
        return None

    with TemporaryDirectory(dir=path.parent) as scratch:
        processes = datasets.Dataset.from_dict({"process": range(n_processes)})
        results = processes.map(
            partial(_write_blocks, settings, files, Path(scratch), n_processes),
            input_columns="process",
            num_proc=n_processes,
            new_fingerprint="pairs",
            desc="Pairing",
        )
        for result in results:
            skipped = dict(zip(result["reasons"], result["counts"], strict=True))
            del skipped[""]
            reading.skipped.update(skipped)
        copies = DuplicateFinder()
        block_files = sorted(Path(scratch).glob("*.arrow"))
        n_pairs = _write_tables(_renumbered_blocks(block_files, copies), path)
    if not n_pairs:
        return None
    return CorpusSummary(copies.first_duplicate_indices(), reading, warnings=[])


def _count_cores() -> int:
    """Return the number of CPU cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _files_for_parallel_reading(settings: PairSettings, reading: Reading) -> list[Path]:
    """Return the corpus's files if they are large and can be read in blocks, or else no files.

    Only PersonalDialog's format allows it: each line is a whole dialogue, with people of its own.
    """
    corpus = resolve_source_path(settings.corpus)
    all_files = corpus_files(corpus)
    if settings.speakers or reading.conversations or reading.join_files:
        return []
    n_bytes = sum(file.stat().st_size for file in all_files if suffix(file) == ".jsonl")
    if n_bytes < _MIN_BYTES_FOR_PARALLEL:
        return []
    readers = choose_readers(corpus, all_files, reading)
    is_personaldialog = set(readers.values()) == {read_personaldialog}
    has_unique_names = len({stem(file).casefold() for file in readers}) == len(readers)
    return list(readers) if is_personaldialog and has_unique_names else []


def _write_blocks(
    settings: PairSettings, files: Sequence[Path], folder: Path, n_processes: int, process: int
) -> dict[str, list[str] | list[int]]:
    """Extract and write the post-reply pairs of one worker process's blocks of corpus lines.

    This is worker number `process` of `n_processes`. For each block, it writes to `folder` an Arrow
    file of pairs, and a NumPy file of the text hashes that detect duplicate conversations. Return
    two parallel lists: the `reasons` for which input was skipped, and their `counts`.
    """
    gc.freeze()  # or each garbage collection would search all that the parent has imported
    gc.set_threshold(100_000)
    file_numbers = {stem(file): number for number, file in enumerate(files)}

    def is_for_this_process(line: int) -> bool:
        return line // _ROWS_PER_BATCH % n_processes == process

    def block_name(conversation: Conversation) -> str:  # these names sort in the corpus's order
        file_stem, _, line = conversation.id.rpartition(":")
        return f"{file_numbers[file_stem]:06}-{int(line) // _ROWS_PER_BATCH:09}"

    reading = _reading_options(settings)
    readers = dict.fromkeys(files, partial(read_personaldialog, line_filter=is_for_this_process))
    conversations = with_checked_genders(
        read_files(resolve_source_path(settings.corpus), readers, reading)
    )
    for name, block in groupby(conversations, block_name):
        copies = DuplicateFinder()
        rows = _pair_rows(block, settings, reading.skipped, copies)
        _write_tables(_batch_into_tables(rows), folder / f"{name}.arrow")
        np.save(folder / f"{name}.npy", copies.sketches())
    skipped = {"": 0, **reading.skipped}  # never empty, so that Arrow can infer the lists' types
    return {"reasons": list(skipped), "counts": list(skipped.values())}


def _renumbered_blocks(block_files: Iterable[Path], copies: DuplicateFinder) -> Iterator[pa.Table]:
    """Yield each worker-written table of post-reply pairs, with ids made unique across tables.

    Conversation and person ids continue from those of the table before. Each file is deleted once
    it is read, and its conversations' text hashes are added to the duplicate finder `copies`.
    """
    n_conversations = 0
    n_people = 0
    for block_file in block_files:
        with pa.OSFile(str(block_file)) as file:
            table = pa.ipc.open_stream(file).read_all()
        block_file.unlink()
        table = _add_to_column(table, "conversation_number", n_conversations)
        table = _add_to_column(table, "speaker_number", n_people)
        table = _add_to_column(table, "listener_number", n_people)
        if len(table):
            last_speaker = pc.max(table["speaker_number"]).as_py()
            last_listener = pc.max(table["listener_number"]).as_py()
            n_people = 1 + max(last_speaker, last_listener)
        sketches = np.load(block_file.with_suffix(".npy"))
        copies.add_sketches(sketches)
        n_conversations += len(sketches)
        yield table


def _add_to_column(table: pa.Table, column: str, offset: int) -> pa.Table:
    """Return a table of pairs with `offset` added to one of its 32-bit columns."""
    numbers = pc.add(table[column], pa.scalar(offset, pa.int32()))
    return table.set_column(_SCHEMA.get_field_index(column), _SCHEMA.field(column), numbers)
