"""Read the Bangor corpora's `*_cgwords.tsv` files, which hold one word a row."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from sociolect.corpora.conversation import POS, Conversation, Speaker, build_utterance
from sociolect.corpora.files import Reading, read_lines, stem, suffix
from sociolect.corpora.readers.chat import part_of_speech
from sociolect.corpora.readers.text import has_letter_or_digit
from sociolect.corpora.tables import read_table, whole_number
from sociolect.errors import SociolectError

_REQUIRED_COLUMNS = ("utterance_id", "location", "surface", "speaker", "langid")
_ROW_COUNT_FOOTER = re.compile(r"\((\d{1,9}) rows?\)")  # "(7421 rows)"
_PUNCTUATION_TAG = "999"  # the `langid` of the punctuation that ends an utterance


class _Token(NamedTuple):
    word: str
    tag: str
    gloss: str


@dataclass
class _UtteranceRows:
    """The rows of one utterance: its first line, its speaker, and its tokens by position."""

    line: int
    speaker: str
    tokens: dict[int, _Token] = field(default_factory=dict)


def is_cgwords(path: Path, reading: Reading) -> bool:
    """Return whether a table has the file name or the header of a Bangor word table."""
    if suffix(path) not in (".tsv", ".csv"):
        return False
    header = next(read_lines(path, reading.encoding), "").lower()
    return stem(path).lower().endswith("_cgwords") or ("langid" in header and "surface" in header)


def read_cgwords(path: Path, reading: Reading) -> Conversation:
    """Read a Bangor word table as one conversation."""
    rows_by_utterance = _group_rows(path, reading)
    utterances = []
    for number in sorted(rows_by_utterance):
        rows = rows_by_utterance[number]
        tokens = [rows.tokens[position] for position in sorted(rows.tokens)]
        word_tokens = [
            token
            for token in tokens
            if token.tag != _PUNCTUATION_TAG and has_letter_or_digit(token.word)
        ]
        if not word_tokens:
            reading.skipped["utterance without a word"] += 1
            continue
        parts_of_speech = tuple(part_of_speech(token.gloss) for token in word_tokens)
        utterance = build_utterance(
            path,
            rows.line,
            number=number,
            speaker=rows.speaker,
            words=[token.word for token in word_tokens],
            tags=[token.tag for token in word_tokens],
            gloss=" ".join(token.gloss for token in tokens if token.gloss),
            word_annotations={POS: parts_of_speech} if any(parts_of_speech) else {},
        )
        utterances.append(utterance)
    name = re.sub("_cgwords$", "", stem(path), flags=re.IGNORECASE)
    speakers = {rows.speaker: Speaker(rows.speaker) for rows in rows_by_utterance.values()}
    return Conversation(name, tuple(utterances), speakers)


def _group_rows(path: Path, reading: Reading) -> dict[int, _UtteranceRows]:
    """Read a Bangor word table's rows, and group them by the number of their utterance."""
    rows_by_utterance: dict[int, _UtteranceRows] = {}
    row_count = 0
    for line, row in read_table(path, _REQUIRED_COLUMNS, reading, quoting=False):
        footer = _ROW_COUNT_FOOTER.fullmatch("".join(row.values()))
        if footer:
            missing_row_count = max(0, int(footer[1]) - row_count)
            reading.skipped["row counted in the closing line but absent"] += missing_row_count
            continue
        row_count += 1
        number = whole_number(path, line, row, "utterance_id")
        position = whole_number(path, line, row, "location")
        speaker = row["speaker"].upper()
        if not speaker:
            raise SociolectError.at(path, line, "the row has no speaker. Fill it in.")
        if number not in rows_by_utterance:
            rows_by_utterance[number] = _UtteranceRows(line, speaker)
        rows = rows_by_utterance[number]
        if rows.speaker != speaker:
            problem = f'utterance {number} has a second speaker, "{speaker}".'
            raise SociolectError.at(path, line, f'{problem} Correct its speaker or "utterance_id".')
        if position in rows.tokens:
            problem = f"utterance {number} has a second word {position}."
            raise SociolectError.at(path, line, f'{problem} Give each word its own "location".')
        gloss = row.get("fix") or row.get("auto", "")  # a corrected gloss, or the automatic one
        rows.tokens[position] = _Token(row["surface"], row["langid"].lower(), gloss)
    return rows_by_utterance
