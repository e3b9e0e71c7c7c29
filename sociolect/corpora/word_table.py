"""Write tables with one word a row, which a user can correct and give back."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from sociolect.corpora.conversation import RENDERINGS, Conversation, Utterance
from sociolect.corpora.corpus import (
    WORD_COLUMNS,
    annotation_names,
    annotation_rows,
    guesses,
    headings,
    word_rows,
)
from sociolect.corpora.tables import write_table
from sociolect.corpora.workbooks import write_sheet
from sociolect.errors import SociolectError
from sociolect.outputs import check_free

DOUBTFUL = 0.9  # a tag with less confidence is marked
_TO_CORRECT = (*WORD_COLUMNS, "confidence", "doubtful", "context", "checked", "guess")
_TAKEN = {*_TO_CORRECT, *RENDERINGS, "reply_to", "local_id", "split", "text", "id"}
_AROUND = 60  # words of context on each side, in a long utterance


def write_words(
    path: Path,
    conversations: Iterable[Conversation],
    languages: Sequence[str],
    guessed: bool,
    annotations: Sequence[str],
) -> None:
    """Write `WORD_COLUMNS`, those that tell which tags are `guessed`, and some annotations."""

    def rows(talk: Conversation) -> Iterator[tuple[Any, ...]]:
        parts = word_rows([talk], languages), guesses([talk]), annotation_rows([talk], annotations)
        return (row + guess * guessed + notes for row, guess, notes in zip(*parts, strict=True))

    columns = (*WORD_COLUMNS, *(("confidence", "guess") * guessed), *headings(annotations, _TAKEN))
    _write(path, columns, chain.from_iterable(map(rows, conversations)))


def is_table_of_tags(path: Path) -> bool:
    """Whether a CSV file has the header that `write_to_correct` gives it."""
    if not path.is_file() or path.suffix.lower() != ".csv":
        return False
    with path.open("rb") as file:
        header = re.findall(r"\w+", file.readline(2000).decode(errors="replace"))
    return {*header, "person"} >= {*_TO_CORRECT}  # version 0.1.0 wrote no person


def check_table(path: Path, inputs: Iterable[Path]) -> None:
    """Refuse a file for a table of words, by its ending or by what it holds."""
    check_free(path, inputs)
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise SociolectError(f"{path}: a table of words ends in .csv or .xlsx.")


def write_to_correct(
    path: Path,
    conversations: Sequence[Conversation],
    pair: Sequence[str],
    spellings: Mapping[str, str],
    knows_people: bool,
) -> None:
    """Write the tagger's table, with all that `read_corpus` needs to give the corpus back.

    Args:
        path: A `.csv` or `.xlsx` file.
        conversations: The tagged corpus.
        pair: The languages that `switch` is about.
        spellings: How to write some tags.
        knows_people: Whether to fill in `person`. Left empty, it is asked for when it matters.
    """
    utterances = [u for conversation in conversations for u in conversation.utterances]
    speakers = [s for conversation in conversations for s in conversation.speakers.values()]
    renderings = [name for name in RENDERINGS if any(getattr(u, name) for u in utterances)]
    attributes = list({name: None for c in conversations for name in _facts(c, None)})
    annotations = [name for name in annotation_names(conversations) if name not in attributes]
    annotation_headings = headings(annotations, _TAKEN)
    columns = [*_TO_CORRECT, *renderings]
    if any(utterance.reply_to is not None for utterance in utterances):
        columns.append("reply_to")
    if not all(speaker.shared for speaker in speakers):
        columns.append("local_id")
    columns += [*attributes, *annotation_headings]

    def rows(conversation: Conversation) -> Iterator[list[Any]]:
        facts = {code: _facts(conversation, code) for code in conversation.speakers}
        places = ((u, index) for u in conversation.utterances for index in range(len(u.words)))
        for word_row, (confidence, guess), (utterance, index), annotation_row in zip(
            word_rows([conversation], pair),
            guesses([conversation]),
            places,
            annotation_rows([conversation], annotations),
            strict=True,
        ):
            cells: dict[str, Any] = dict(zip(WORD_COLUMNS, word_row, strict=True))
            cells["language"] = spellings.get(cells["language"], cells["language"])
            cells["guess"] = spellings.get(guess, guess)
            cells["confidence"] = confidence
            cells["context"] = _context(utterance, index)
            cells["reply_to"] = utterance.reply_to
            if confidence < DOUBTFUL:
                cells["doubtful"] = "yes"
            if not conversation.speakers[utterance.speaker].shared:
                cells["local_id"] = "yes"
            if not knows_people:
                del cells["person"]
            if index == 0:
                cells.update({name: getattr(utterance, name) for name in renderings})
            cells.update(facts[utterance.speaker])
            cells.update(zip(annotation_headings, annotation_row, strict=True))
            yield list(map(cells.get, columns))

    _write(path, columns, chain.from_iterable(map(rows, conversations)))


def _write(path: Path, columns: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    if path.suffix.lower() == ".csv":
        write_table(path, columns, rows)
    else:
        write_sheet(path, columns, rows, marked_by="doubtful", wide=["context"])


def _facts(talk: Conversation, speaker: str | None) -> dict[str, str]:
    """A conversation's part and attributes, with one speaker's or, for their names, everyone's."""
    people = [talk.speakers[speaker]] if speaker else talk.speakers.values()
    facts = dict(chain(talk.attributes.items(), *(s.exact_attributes.items() for s in people)))
    renamed = dict(zip(headings(facts, _TAKEN), facts.values(), strict=True))
    return ({"split": talk.part} if talk.part else {}) | renamed


def _context(said: Utterance, place: int) -> str:
    if len(said.words) <= 2 * _AROUND:
        return " ".join(said.words)
    return f"… {' '.join(said.words[max(place - _AROUND, 0) : place + _AROUND])} …"
