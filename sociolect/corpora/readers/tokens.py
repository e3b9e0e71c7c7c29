"""Read a token file: one word a line, no header, and a blank line between sentences."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import dropwhile, groupby, islice
from pathlib import Path

from sociolect.corpora.conversation import POS, Conversation
from sociolect.corpora.files import Reading, read_lines, stem, suffix
from sociolect.corpora.languages import language_tag
from sociolect.corpora.readers.sentences import (
    Sentence,
    TaggedWord,
    blocks,
    conversations,
    speaker_and_document,
)
from sociolect.errors import SociolectError

_COLUMNS = ("word", "language", "speaker", "conversation", POS)
_HEADERS = {"speaker", "conversation", "utterance"}  # a table has one of these
_HEADINGS = {
    "word": re.compile("(word|token|form)s?", re.IGNORECASE),
    "language": re.compile("(language|lang|lid|tag|label)s?", re.IGNORECASE),
    POS: re.compile("u?pos", re.IGNORECASE),
}
_COMMENT = re.compile(r"# [^\t]*|#\w+(?: ?=|: )[^\t]*|-DOCSTART-.*")
_SENTENCE_END = re.compile(r"[.?!…。？！][\"'»”)]*$")
_LOOKED_AT, _MOST_TAGS = 200, 30


def is_tokens(path: Path, reading: Reading) -> bool:
    """Whether a file's first lines all have the same number of cells, each of one word."""
    if suffix(path) == ".conll" or _numbers(reading):
        return True
    lines = (line.strip() for line in islice(read_lines(path, reading.encoding), _LOOKED_AT))
    texts = [line for line in lines if line and not _COMMENT.fullmatch(line)]
    tabbed = _is_tabbed(texts)
    rows = [_cells(text, tabbed) for text in dropwhile(lambda t: tabbed and "\t" not in t, texts)]
    header = {cell.lower() for cell in rows[0]} if rows else set()
    if not rows or header & _HEADERS or {"start", "text"} <= header:
        return False
    typed = sum(any(re.search(r"\w[:：]", cell) for cell in row[:2]) for row in rows)
    alike = sum(len(row) == len(rows[0]) and " " not in "".join(row) for row in rows)
    return len(rows[0]) > 1 and typed < len(rows) / 2 and alike >= 0.75 * len(rows) > 1


def read_tokens(path: Path, reading: Reading) -> Iterator[Conversation]:
    """Read a file's sentences. Two columns are a word and its language; others need `columns`."""
    return conversations(path, _sentences(path, reading), reading)


def _sentences(path: Path, reading: Reading) -> Iterator[Sentence]:
    from conllu.parser import parse_comment_line

    every = list(blocks(path, reading.encoding))
    texts = [(n, text) for block in every for n, text in block if not _COMMENT.fullmatch(text)]
    tabbed = _is_tabbed([text for _, text in texts])
    first = next((n for n, text in texts if _is_row(text, tabbed)), 0)
    reading.skipped["title or header above the first word"] += sum(n < first for n, _ in texts)
    rows = [
        [(n, _cells(text, tabbed)) for n, text in b if n >= first and not _COMMENT.fullmatch(text)]
        for b in every
    ]
    headed = (_heading(_cells(text, tabbed)) for n, text in texts if n < first)
    places = _numbers(reading) or next(filter(None, headed), {})
    places = places or _obvious(path, [row for block in rows for row in block], reading)
    unbroken = sum(map(bool, rows)) == 1
    comments: dict[str, str | None] = {}
    for block, own in zip(every, rows, strict=True):
        for _, text in block:
            comments.update(parse_comment_line(text) if text[0] == "#" and "\t" not in text else ())
        if not own:
            continue
        speaker, document = speaker_and_document(comments, f"{stem(path)}:{own[0][0]}")
        comments = {}
        named = [(line, _named(path, line, cells, places)) for line, cells in own]
        for run in _runs(named, at_punctuation=unbroken):
            tokens = [
                TaggedWord(r["word"], language_tag(r["language"]), {POS: r[POS]}) for _, r in run
            ]
            line, row = run[0]
            yield Sentence(line, tokens, row["speaker"] or speaker, row["conversation"] or document)


def _is_tabbed(texts: Sequence[str]) -> bool:
    return sum("\t" in text for text in texts) >= len(texts) / 2


def _is_row(text: str, tabbed: bool) -> bool:
    return ("\t" in text or not tabbed) and not _heading(_cells(text, tabbed))


def _heading(cells: Sequence[str]) -> dict[str, int]:
    """The places of the columns that a header names; none unless it has a word and a language."""
    named = {
        n: at
        for at, cell in enumerate(cells)
        for n, own in _HEADINGS.items()
        if own.fullmatch(cell)
    }
    return named if {"word", "language"} <= named.keys() else {}


def _cells(text: str, tabbed: bool) -> list[str]:
    """A line's cells, without their quotation marks if every one has them."""
    cells = [cell.strip() for cell in text.rstrip().split("\t" if tabbed else None)]
    quoted = all(len(cell) > 1 and cell[0] == cell[-1] == '"' for cell in cells)
    return [cell[1:-1].replace('""', '"') for cell in cells] if quoted else cells


def _numbers(reading: Reading) -> dict[str, int]:
    """The places of the columns that a user has numbered, from 0."""
    given = {name.lower(): str(own) for name, own in (reading.columns or {}).items()}
    places = {name: int(own[:9]) - 1 for name, own in given.items() if own.isdecimal()}
    if places and not (
        "word" in places and set(places) <= set(_COLUMNS) and min(places.values()) >= 0
    ):
        return {}
    return places


def _obvious(path: Path, rows: Sequence[tuple[int, list[str]]], reading: Reading) -> dict[str, int]:
    """The columns of a file that can be read in one way only."""
    width = max((len(cells) for _, cells in rows), default=1)
    if width == 1 and not reading.columns:
        return {"word": 0}
    words, tags = ({cells[n] for _, cells in rows if len(cells) > n} for n in (0, 1))
    few = len(tags) <= min(_MOST_TAGS, len(words)) and not all(map(str.isdecimal, words))
    if width == 2 and few and not reading.columns:
        reading.choices["token file read as a word and its language"] += 1
        return {"word": 0, "language": 1}
    line, cells = next((row for row in rows if len(row[1]) == width), (1, []))
    shown = ", ".join(f'{n}="{cell[:20]}"' for n, cell in enumerate(cells[:10], start=1))
    raise SociolectError.at(
        path,
        line,
        f"no header says what its columns are: {shown}. Give their numbers from 1, as --columns "
        "word=2 language=3, or in data.columns. A speaker and a conversation can be given too.",
    )


def _named(
    path: Path, line: int, cells: Sequence[str], places: Mapping[str, int]
) -> dict[str, str]:
    if places["word"] >= len(cells):
        problem = f"no column {places['word'] + 1}, which --columns names as the word's."
        raise SociolectError.at(path, line, problem)
    own = {name: cells[place] for name, place in places.items() if place < len(cells)}
    return dict.fromkeys(_COLUMNS, "") | own


def _runs(
    rows: Sequence[tuple[int, dict[str, str]]], at_punctuation: bool
) -> Iterator[list[tuple[int, dict[str, str]]]]:
    """Divide rows at a new speaker and, in a file with no blank line, after a full stop."""
    for _, turn in groupby(rows, lambda row: (row[1]["speaker"], row[1]["conversation"])):
        run = []
        for row in turn:
            run.append(row)
            if at_punctuation and _SENTENCE_END.search(row[1]["word"]):
                yield run
                run = []
        if run:
            yield run
