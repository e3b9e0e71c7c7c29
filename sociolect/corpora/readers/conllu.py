"""Read Universal Dependencies' CoNLL-U, with each word's language in its MISC column."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from sociolect.corpora.conversation import POS, Conversation
from sociolect.corpora.files import Reading, stem
from sociolect.corpora.languages import is_language, language_tag
from sociolect.corpora.readers.sentences import (
    Sentence,
    TaggedWord,
    blocks,
    conversations,
    speaker_and_document,
)
from sociolect.errors import SociolectError

_KEYS = ("lang", "lango", "langid", "language", "csid")  # the treebanks' names for a language
_TRANSLATIONS = ("text_en", "text_eng", "text[eng]", "translation", "english_text", "trans")
_FIELDS = 10


def is_conllu(path: Path, reading: Reading) -> bool:
    """Whether a file's first word is on a row of ten columns that starts with its number."""
    if path.name.lower().removesuffix(".gz").endswith(".conllu"):
        return True
    if any(str(own).isdecimal() for own in (reading.columns or {}).values()):
        return False
    rows = (text for block in blocks(path, reading.encoding) for _, text in block)
    cells = next((row for row in rows if not row.startswith("#")), "").split("\t")
    return len(cells) == _FIELDS and cells[0].partition("-")[0] == "1"


def read_conllu(path: Path, reading: Reading) -> Iterator[Conversation]:
    """Read a file's documents. `columns` may name the key that holds the language."""
    return conversations(path, _sentences(path, reading), reading)


def _sentences(path: Path, reading: Reading) -> Iterator[Sentence]:
    from conllu.exceptions import ParseException
    from conllu.parser import parse_comment_line, parse_dict_value, parse_id_value

    own = (reading.columns or {}).get("language")
    keys = (str(own).lower(),) if own else _KEYS
    comments: dict[str, str | None] = {}
    for block in blocks(path, reading.encoding):
        words: list[tuple[Any, TaggedWord]] = []
        glosses: list[str] = []
        for line, text in block:
            if text.startswith("#"):
                comments.update(parse_comment_line(text))
                continue
            if len(cells := text.strip().split("\t")) != _FIELDS:
                problem = f"a row of CoNLL-U has 10 cells between tabs, and this has {len(cells)}."
                raise SociolectError.at(path, line, f"{problem} For others, give --format conll.")
            try:
                misc = parse_dict_value(cells[-1]) or {}
                notes = {POS: cells[3], "lemma": cells[2], "csid": misc.get("CSID") or ""}
                notes = {name: value for name, value in notes.items() if value != "_"}
                token = TaggedWord(cells[1], _language(misc, keys), notes)
                words.append((parse_id_value(cells[0]), token))
                glosses += filter(None, [misc.get("Gloss")])
            except (ParseException, ValueError) as error:
                problem = f'"{cells[0][:40]}" isn\'t the number of a word.'
                raise SociolectError.at(path, line, problem) from error
        if words:
            line = block[0][0]
            about = speaker_and_document(comments, f"{stem(path)}:{line}")
            translation = next(filter(None, map(comments.get, _TRANSLATIONS)), "")
            gloss = comments.get("gloss") or " ".join(glosses)
            yield Sentence(line, _as_written(words, reading), *about, translation, gloss)
            comments = {}


def _language(misc: Mapping[str, Any], keys: tuple[str, ...]) -> str:
    values = {name.lower(): value for name, value in misc.items()}
    tag = language_tag(next((values[key] for key in keys if values.get(key)), ""))
    mixed = language_tag(values.get("csid") or "") == "mixed"
    return "mixed" if mixed and not is_language(tag) else tag


def _as_written(rows: list[tuple[Any, TaggedWord]], reading: Reading) -> list[TaggedWord]:
    """The tokens. A range row, as `3-4 del`, stands for its parts."""
    tokens: list[tuple[TaggedWord, list[TaggedWord]]] = []
    covered = 0
    for number, token in rows:
        match number:
            case (_, "-", last):
                tokens.append((token, []))
                covered = last
            case (_, ".", _):
                reading.skipped["empty node"] += 1
            case int() if tokens and 0 < number <= covered:
                tokens[-1][1].append(token)
            case _:
                tokens.append((token, []))
    return [_whole(token, parts) if parts else token for token, parts in tokens]


def _whole(token: TaggedWord, parts: list[TaggedWord]) -> TaggedWord:
    """A token with its parts' languages and annotations, as `ADP+DET`."""

    def together(values: Iterable[str]) -> str:
        return "+".join(dict.fromkeys(filter(None, values)))

    names = dict.fromkeys(name for part in parts for name in part.annotations)
    notes = {name: together(part.annotations.get(name, "") for part in parts) for name in names}
    return TaggedWord(token.word, token.tag or together(part.tag for part in parts), notes)
