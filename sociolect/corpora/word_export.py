"""Write tables with one word a row, which a user can correct and give back."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path

from sociolect.corpora.conversation import TRANSLATION_FIELDS, Conversation, Speaker, Utterance
from sociolect.corpora.corpus import (
    WORD_COLUMNS,
    annotation_names,
    annotation_rows,
    confidences_and_guesses,
    unique_headers,
    word_rows,
)
from sociolect.corpora.tables import write_table
from sociolect.corpora.workbooks import write_sheet
from sociolect.errors import SociolectError
from sociolect.outputs import check_safe_to_write

DOUBTFUL_CONFIDENCE = 0.9  # a tag with less confidence is marked
_TAG_COLUMNS = (*WORD_COLUMNS, "confidence", "doubtful", "context", "checked", "guess")
_RESERVED_COLUMNS = {
    *_TAG_COLUMNS,
    *TRANSLATION_FIELDS,
    "reply_to",
    "local_id",
    "split",
    "text",
    "id",
}
_CONTEXT_WORDS = 60  # on each side, in a long utterance
_MAX_HEADER_BYTES = 2000


def write_words(
    path: Path,
    conversations: Iterable[Conversation],
    languages: Sequence[str],
    has_model_tags: bool,
    annotations: Sequence[str],
) -> None:
    """Write a `.csv` or `.xlsx` table with a row for each word.

    Args:
        path: The file.
        conversations: The corpus, which is streamed.
        languages: The pair that `switch` is about.
        has_model_tags: Whether to add the tagger's `confidence` and `guess`.
        annotations: The names of the annotations to add.
    """
    columns = list(WORD_COLUMNS)
    if has_model_tags:
        columns += ["confidence", "guess"]
    columns += unique_headers(annotations, _RESERVED_COLUMNS)

    def rows(conversation: Conversation) -> Iterator[tuple[object, ...]]:
        for word_cells, tagger_cells, annotation_cells in zip(
            word_rows([conversation], languages),
            confidences_and_guesses([conversation]),
            annotation_rows([conversation], annotations),
            strict=True,
        ):
            if has_model_tags:
                yield word_cells + tagger_cells + annotation_cells
            else:
                yield word_cells + annotation_cells

    _write_csv_or_xlsx(path, columns, chain.from_iterable(map(rows, conversations)))


def is_table_of_tags(path: Path) -> bool:
    """Return whether a CSV file is a table of language tags from the `tag` command.

    That table is written for manual correction, and is recognised by its header.
    """
    if not path.is_file() or path.suffix.lower() != ".csv":
        return False
    with path.open("rb") as file:
        header = file.readline(_MAX_HEADER_BYTES).decode(errors="replace")
    required = set(_TAG_COLUMNS) - {"person"}  # version 0.1.0 wrote no person
    return required.issubset(re.findall(r"\w+", header))


def check_word_table_path(path: Path, inputs: Iterable[Path]) -> None:
    """Raise unless a path ends in `.csv` or `.xlsx`, and writing it would lose no user's file."""
    check_safe_to_write(path, inputs)
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise SociolectError(f"{path}: a table of words ends in .csv or .xlsx.")


def write_tagged_words(
    path: Path,
    conversations: Sequence[Conversation],
    language_pair: Sequence[str],
    spellings: Mapping[str, str],
    knows_people: bool,
) -> None:
    """Write a table of words and their language tags, for a user to correct.

    It holds all that `read_corpus` needs to read the corpus back.

    Args:
        path: A `.csv` or `.xlsx` file.
        conversations: The tagged corpus.
        language_pair: The two languages between which the `switch` column marks switches.
        spellings: The user's own spelling of each tag that has one.
        knows_people: Whether to fill in `person`. Left empty, it is asked for when it matters.
    """
    utterances = [
        utterance for conversation in conversations for utterance in conversation.utterances
    ]
    renderings = [
        name
        for name in TRANSLATION_FIELDS
        if any(getattr(utterance, name) for utterance in utterances)
    ]
    attributes: dict[str, str] = {}  # only its keys are used
    has_local_ids = False
    for conversation in conversations:
        speakers = conversation.speakers.values()
        attributes |= _attribute_cells(conversation, speakers)
        has_local_ids = has_local_ids or not all(speaker.shared for speaker in speakers)
    annotations = [name for name in annotation_names(conversations) if name not in attributes]

    columns = [*_TAG_COLUMNS, *renderings]
    if any(utterance.reply_to is not None for utterance in utterances):
        columns.append("reply_to")
    if has_local_ids:
        columns.append("local_id")
    columns += attributes
    columns += unique_headers(annotations, _RESERVED_COLUMNS)

    def rows() -> Iterator[list[object]]:
        for conversation in conversations:
            for cells in _tagged_word_cells(conversation, language_pair, spellings, annotations):
                if not knows_people:
                    del cells["person"]
                yield list(map(cells.get, columns))

    _write_csv_or_xlsx(path, columns, rows())


def _tagged_word_cells(
    conversation: Conversation,
    language_pair: Sequence[str],
    spellings: Mapping[str, str],
    annotations: Sequence[str],
) -> Iterator[dict[str, object]]:
    """Yield each word's row, by column name, for the table of language tags that users correct.

    `spellings` maps a tag to the user's own spelling of it, and `annotations` names extra columns.
    """
    annotation_headers = unique_headers(annotations, _RESERVED_COLUMNS)
    attributes_by_speaker = {
        code: _attribute_cells(conversation, [speaker])
        for code, speaker in conversation.speakers.items()
    }
    word_positions = (
        (utterance, index)
        for utterance in conversation.utterances
        for index in range(len(utterance.words))
    )
    for (utterance, index), word_cells, (confidence, guess), annotation_cells in zip(
        word_positions,
        word_rows([conversation], language_pair),
        confidences_and_guesses([conversation]),
        annotation_rows([conversation], annotations),
        strict=True,
    ):
        tag = utterance.languages[index]
        cells = dict(zip(WORD_COLUMNS, word_cells, strict=True))
        cells["language"] = spellings.get(tag, tag)
        cells["guess"] = spellings.get(guess, guess)
        cells["confidence"] = confidence
        cells["context"] = _context(utterance, index)
        cells["reply_to"] = utterance.reply_to
        if confidence < DOUBTFUL_CONFIDENCE:
            cells["doubtful"] = "yes"
        if not conversation.speakers[utterance.speaker].shared:
            cells["local_id"] = "yes"
        if index == 0:
            cells.update({name: getattr(utterance, name) for name in TRANSLATION_FIELDS})
        cells.update(attributes_by_speaker[utterance.speaker])
        cells.update(zip(annotation_headers, annotation_cells, strict=True))
        yield cells


def _write_csv_or_xlsx(
    path: Path, columns: Sequence[str], rows: Iterable[Iterable[object]]
) -> None:
    if path.suffix.lower() == ".csv":
        write_table(path, columns, rows)
    else:
        write_sheet(path, columns, rows, highlight_column="doubtful", wide_columns=["context"])


def _attribute_cells(conversation: Conversation, speakers: Iterable[Speaker]) -> dict[str, str]:
    """Return a conversation's data split and attributes, and speakers' attributes, by column."""
    attributes = dict(conversation.attributes)
    for speaker in speakers:
        attributes.update(speaker.exact_attributes)
    cells = {"split": conversation.part} if conversation.part else {}
    headers = unique_headers(attributes, _RESERVED_COLUMNS)
    cells.update(zip(headers, attributes.values(), strict=True))
    return cells


def _context(utterance: Utterance, word_index: int) -> str:
    """Return an utterance's text or, if it is long, only the part around one word."""
    if len(utterance.words) <= 2 * _CONTEXT_WORDS:
        return " ".join(utterance.words)
    start = max(word_index - _CONTEXT_WORDS, 0)
    excerpt = " ".join(utterance.words[start : word_index + _CONTEXT_WORDS])
    return f"… {excerpt} …"
