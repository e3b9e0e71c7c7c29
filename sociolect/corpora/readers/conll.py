"""Read a CoNLL-style token file: one word a line, and a blank line between sentences."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import dropwhile, groupby, islice
from pathlib import Path
from typing import NamedTuple

from sociolect.corpora.conversation import POS, Conversation
from sociolect.corpora.files import Reading, read_lines, stem, suffix
from sociolect.corpora.languages import language_tag
from sociolect.corpora.readers.sentences import (
    NumberedLine,
    Sentence,
    TaggedWord,
    conversations_from_sentences,
    read_blocks,
    speaker_and_document,
)
from sociolect.errors import SociolectError

_COLUMNS = {"word", "language", "speaker", "conversation", POS}
# A file whose header has one of these is left to the reader of tables.
_TABLE_COLUMNS = {"speaker", "conversation", "utterance"}
# What a header may call each column, as "Token", "labels" or "UPOS".
_COLUMN_HEADINGS = {
    "word": re.compile("(word|token|form)s?", re.IGNORECASE),
    "language": re.compile("(language|lang|lid|tag|label)s?", re.IGNORECASE),
    POS: re.compile("u?pos", re.IGNORECASE),
}
# "# sent_id = 4", "#speaker=Ana" or "-DOCSTART- O", but not a hashtag's row, as "#love en".
_COMMENT_LINE = re.compile(r"# [^\t]*|#\w+(?: ?=|: )[^\t]*|-DOCSTART-.*")
# The end of a word that ends a sentence, as in "." or 'no?"'.
_SENTENCE_END = re.compile(r"[.?!…。？！][\"'»”)]*$")
# The end of a speaker's label, as in "Ana:", which shows a typed transcript.
_SPEAKER_LABEL_END = re.compile(r"\w[:：]")

_LINES_SAMPLED = 200  # to recognise the format
_MIN_REGULAR_ROW_SHARE = 0.75
_MAX_LANGUAGE_TAGS = 30  # a column with more different values holds something else
_MAX_NUMBER_LENGTH = 9  # of a column's number


class _CellRow(NamedTuple):
    """A row's line number and cells."""

    line: int
    cells: list[str]


class _TokenRow(NamedTuple):
    """A row's line number and token, and its speaker and conversation if it has such columns."""

    line: int
    token: TaggedWord
    speaker: str
    conversation: str


def is_conll(path: Path, reading: Reading) -> bool:
    """Return whether a file is CoNLL-style: mostly rows of equal width, with one word a cell."""
    if suffix(path) == ".conll" or _user_column_indices(reading):
        return True
    lines = (line.strip() for line in islice(read_lines(path, reading.encoding), _LINES_SAMPLED))
    texts = [text for text in lines if text and not _COMMENT_LINE.fullmatch(text)]
    has_tabs = _is_tab_separated(texts)
    if has_tabs:  # a title has no tab
        texts = list(dropwhile(lambda text: "\t" not in text, texts))
    rows = [_split_cells(text, has_tabs) for text in texts]
    if len(rows) < 2 or len(rows[0]) < 2:
        return False

    header = {cell.lower() for cell in rows[0]}
    if header & _TABLE_COLUMNS or {"start", "text"} <= header:
        return False
    labelled_count = sum(any(map(_SPEAKER_LABEL_END.search, row[:2])) for row in rows)
    regular_count = sum(len(row) == len(rows[0]) and " " not in "".join(row) for row in rows)
    return labelled_count < len(rows) / 2 and regular_count >= _MIN_REGULAR_ROW_SHARE * len(rows)


def read_conll(path: Path, reading: Reading) -> Iterator[Conversation]:
    """Yield the conversations of a CoNLL-style file, which has one token a line.

    Two columns are read as a word and its language. More need a header, or column numbers in
    `reading.columns`.
    """
    return conversations_from_sentences(path, _read_sentences(path, reading), reading)


def _read_sentences(path: Path, reading: Reading) -> Iterator[Sentence]:
    """Yield a token file's sentences, with the speaker and document of their rows or comments."""
    from conllu.parser import parse_comment_line

    blocks = list(read_blocks(path, reading.encoding))
    header_indices, rows_by_block = _split_header_and_rows(blocks, reading)
    column_indices = _user_column_indices(reading) or header_indices
    if not column_indices:
        all_rows = [row for rows in rows_by_block for row in rows]
        column_indices = _infer_column_indices(path, all_rows, reading)
    is_one_block = sum(1 for rows in rows_by_block if rows) == 1

    comments: dict[str, str | None] = {}
    for block, rows in zip(blocks, rows_by_block, strict=True):
        for line in block:
            if line.text.startswith("#") and "\t" not in line.text:
                comments.update(parse_comment_line(line.text))
        if not rows:
            continue
        speaker, document = speaker_and_document(comments, f"{stem(path)}:{rows[0].line}")
        comments = {}
        token_rows = [_parse_row(path, row, column_indices) for row in rows]
        for sentence_rows in _split_into_sentences(token_rows, at_punctuation=is_one_block):
            first_row = sentence_rows[0]
            yield Sentence(
                line=first_row.line,
                tokens=[row.token for row in sentence_rows],
                speaker=first_row.speaker or speaker,
                document=first_row.conversation or document,
            )


def _split_header_and_rows(
    blocks: Sequence[Sequence[NumberedLine]], reading: Reading
) -> tuple[dict[str, int], list[list[_CellRow]]]:
    """Return the indices of the columns that a token file's header names, and each block's rows.

    Comments are left out. The titles and headers above the first row are counted as skipped.
    """
    lines_by_block = []
    for block in blocks:
        lines_by_block.append([line for line in block if not _COMMENT_LINE.fullmatch(line.text)])
    lines = [line for block in lines_by_block for line in block]
    has_tabs = _is_tab_separated([line.text for line in lines])
    first_row_line = next((line.number for line in lines if _is_token_row(line.text, has_tabs)), 0)

    header_indices: dict[str, int] = {}
    rows_by_block = []
    for block in lines_by_block:
        rows = []
        for line in block:
            cells = _split_cells(line.text, has_tabs)
            if line.number >= first_row_line:
                rows.append(_CellRow(line.number, cells))
            else:
                reading.skipped["title or header above the first word"] += 1
                header_indices = header_indices or _header_column_indices(cells)
        rows_by_block.append(rows)
    return header_indices, rows_by_block


def _is_tab_separated(texts: Sequence[str]) -> bool:
    return sum("\t" in text for text in texts) >= len(texts) / 2


def _is_token_row(text: str, has_tabs: bool) -> bool:
    """Return whether a line holds a token, and is neither a title nor a header."""
    if has_tabs and "\t" not in text:
        return False
    return not _header_column_indices(_split_cells(text, has_tabs))


def _split_cells(text: str, has_tabs: bool) -> list[str]:
    """Split a line at tabs or at spaces, and unquote its cells if every one is quoted."""
    separator = "\t" if has_tabs else None
    cells = [cell.strip() for cell in text.rstrip().split(separator)]
    if all(len(cell) > 1 and cell[0] == cell[-1] == '"' for cell in cells):
        return [cell[1:-1].replace('""', '"') for cell in cells]
    return cells


def _header_column_indices(cells: Sequence[str]) -> dict[str, int]:
    """Return the index of each column in a header, or {} unless it has a word and a language."""
    indices = {}
    for index, cell in enumerate(cells):
        for column, heading in _COLUMN_HEADINGS.items():
            if heading.fullmatch(cell):
                indices[column] = index
    return indices if {"word", "language"} <= indices.keys() else {}


def _user_column_indices(reading: Reading) -> dict[str, int]:
    """Convert the user's 1-based column numbers in `reading.columns` to 0-based indices.

    Return {} if `word` has no number, a numbered column's name is unknown, or a number is 0.
    """
    indices = {}
    overrides = {column.lower(): str(value) for column, value in (reading.columns or {}).items()}
    for column, number in overrides.items():
        if number.isdecimal():
            indices[column] = int(number[:_MAX_NUMBER_LENGTH]) - 1
    if "word" in indices and indices.keys() <= _COLUMNS and min(indices.values()) >= 0:
        return indices
    return {}


def _infer_column_indices(path: Path, rows: Sequence[_CellRow], reading: Reading) -> dict[str, int]:
    """Return the column indices of a headerless file, or raise if it could be read in two ways."""
    widest_row = max(rows, key=lambda row: len(row.cells), default=_CellRow(1, []))
    width = len(widest_row.cells)
    if width <= 1 and not reading.columns:
        return {"word": 0}
    if width == 2 and not reading.columns:
        words = {row.cells[0] for row in rows}
        tags = {row.cells[1] for row in rows if len(row.cells) > 1}
        has_few_tags = len(tags) <= min(_MAX_LANGUAGE_TAGS, len(words))
        if has_few_tags and not all(map(str.isdecimal, words)):
            reading.choices["token file read as a word and its language"] += 1
            return {"word": 0, "language": 1}
    numbered_cells = enumerate(widest_row.cells[:10], start=1)
    example = ", ".join(f'{number}="{cell[:20]}"' for number, cell in numbered_cells)
    raise SociolectError.at(
        path,
        widest_row.line,
        f"no header says what its columns are: {example}. Give their numbers from 1, as --columns "
        "word=2 language=3, or in data.columns. A speaker and a conversation can be given too.",
    )


def _parse_row(path: Path, row: _CellRow, column_indices: Mapping[str, int]) -> _TokenRow:
    """Read a row's token, speaker and conversation from its cells. Only the word must be there."""
    if column_indices["word"] >= len(row.cells):
        problem = f"no column {column_indices['word'] + 1}, which --columns names as the word's."
        raise SociolectError.at(path, row.line, problem)
    values = {
        column: row.cells[index]
        for column, index in column_indices.items()
        if index < len(row.cells)
    }
    token = TaggedWord(
        word=values["word"],
        tag=language_tag(values.get("language", "")),
        annotations={POS: values.get(POS, "")},
    )
    return _TokenRow(row.line, token, values.get("speaker", ""), values.get("conversation", ""))


def _split_into_sentences(
    rows: Sequence[_TokenRow], at_punctuation: bool
) -> Iterator[list[_TokenRow]]:
    """Split token rows into sentences at each change of speaker or conversation.

    With `at_punctuation`, also split after sentence-final punctuation.
    """
    for _, turn_rows in groupby(rows, lambda row: (row.speaker, row.conversation)):
        sentence_rows = []
        for row in turn_rows:
            sentence_rows.append(row)
            if at_punctuation and _SENTENCE_END.search(row.token.word):
                yield sentence_rows
                sentence_rows = []
        if sentence_rows:
            yield sentence_rows
