"""Read a ConvoKit corpus: `utterances.jsonl`, with the speakers and conversations beside it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from sociolect.corpora.attributes import clean_python_attributes, speaker_id
from sociolect.corpora.conversation import Conversation
from sociolect.corpora.files import Reading, part_name, stem
from sociolect.corpora.json_files import read_document, read_records
from sociolect.corpora.readers.column_roles import ANNOTATION_PREFIX
from sociolect.corpora.readers.layouts import Layout
from sociolect.corpora.readers.parsed_table import ParsedTable
from sociolect.corpora.readers.table_corpus import conversations_from_tables
from sociolect.corpora.tables import Row, cell_text, column_name
from sociolect.corpora.values import parse_seconds
from sociolect.errors import SociolectError

_SPEAKER_FILES = ("speakers.json", "users.json")
_CONVERSATION_FILES = ("conversations.json",)
_COMPANION_FILES = (*_SPEAKER_FILES, *_CONVERSATION_FILES, "corpus.json", "index.json")
# For each of our columns, ConvoKit's name for it now, and before its version 2.3.
_FIELDS_BY_COLUMN = {
    "conversation": ("conversation_id", "root"),
    "speaker": ("speaker", "user"),
    "text": ("text",),
    "id": ("id",),
    "reply_to": ("reply-to", "reply_to"),
}
_LAYOUT = Layout(
    row_kind="utterance", required=(), source_names={}, columns=frozenset(_FIELDS_BY_COLUMN)
)


def convokit_files(path: Path) -> list[Path]:
    """Return the metadata files that lie beside a ConvoKit file of utterances."""
    if stem(path) != "utterances":
        return []
    return _existing_siblings(path, _COMPANION_FILES)


def is_convokit(path: Path, reading: Reading) -> bool:
    """Return whether a file is named `utterances`, and its first record has ConvoKit's fields."""
    if stem(path) != "utterances":
        return False
    _, record = next(read_records(path, reading.encoding), (0, {}))
    if record.keys().isdisjoint(_FIELDS_BY_COLUMN["conversation"]):
        return False
    return "meta" in record or "reply-to" in record or bool(convokit_files(path))


def read_convokit(path: Path, reading: Reading) -> Iterator[Conversation]:
    """Yield a ConvoKit corpus's conversations, with their and their speakers' `meta` attributes."""
    attributes_by_speaker = {
        speaker_id(name): attributes
        for name, attributes in _read_attributes(path, _SPEAKER_FILES, reading).items()
    }
    attributes_by_conversation = _read_attributes(path, _CONVERSATION_FILES, reading)
    table = ParsedTable(path, _LAYOUT, _read_rows(path, reading), reading)
    for _, conversation in conversations_from_tables([table], reading):
        attributes = dict(attributes_by_conversation.get(conversation.id, {}))
        part = part_name(attributes.pop("split", ""))
        speakers = {
            code: replace(speaker, attributes=attributes_by_speaker.get(code, {}))
            for code, speaker in conversation.speakers.items()
        }
        utterances = conversation.utterances
        has_reply_structure = any(utterance.reply_to for utterance in utterances)
        if not has_reply_structure:
            utterances = tuple(replace(utterance, reply_to=None) for utterance in utterances)
        yield replace(
            conversation, utterances=utterances, speakers=speakers, part=part, attributes=attributes
        )


def _read_rows(path: Path, reading: Reading) -> Iterator[tuple[int, Row]]:
    """Yield each ConvoKit utterance as the row of an utterance table, with its line number."""
    for line, record in read_records(path, reading.encoding):
        row = {}
        for column, fields in _FIELDS_BY_COLUMN.items():
            value = next((record[field] for field in fields if field in record), None)
            if column == "speaker" and isinstance(value, dict):
                value = value.get("id")
            row[column] = cell_text(value)
        metadata = _scalar_metadata(record.get("meta"), "an utterance's metadata", reading)
        for name, value in metadata.items():
            row[ANNOTATION_PREFIX + column_name(name)] = cell_text(value)
        timestamp = cell_text(record.get("timestamp"))
        row["start"] = timestamp if parse_seconds(timestamp) is not None else ""
        yield line, row


def _read_attributes(
    path: Path, file_names: Sequence[str], reading: Reading
) -> dict[str, dict[str, str]]:
    """Read a ConvoKit metadata file, and map each speaker or conversation id to its attributes.

    The file is the first of `file_names` that exists beside `path`. With none, return {}.
    """
    files = _existing_siblings(path, file_names)
    if not files:
        return {}
    file = files[0]
    document = read_document(file, reading.speakers_encoding or "utf-8")
    if not isinstance(document, dict):
        raise SociolectError(
            f"{file}: it must be one JSON object with an entry for each id, as ConvoKit writes it."
        )
    attributes_by_id = {}
    for name, entry in document.items():
        metadata = entry.get("meta", entry) if isinstance(entry, dict) else None
        scalars = _scalar_metadata(metadata, file.name, reading)
        attributes_by_id[cell_text(name)] = clean_python_attributes(scalars)
    return attributes_by_id


def _scalar_metadata(metadata: object, source: str, reading: Reading) -> Mapping[str, object]:
    """Return a `meta` object without its lists and objects, which are counted as skipped."""
    if not isinstance(metadata, dict):
        return {}
    scalars = {
        name: value for name, value in metadata.items() if not isinstance(value, dict | list)
    }
    reading.skipped[f"list or object in {source}"] += len(metadata) - len(scalars)
    return scalars


def _existing_siblings(path: Path, file_names: Sequence[str]) -> list[Path]:
    return [file for file in map(path.with_name, file_names) if file.is_file()]
