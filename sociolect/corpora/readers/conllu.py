"""Read Universal Dependencies' CoNLL-U, with each word's language in its MISC column."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from sociolect.corpora.conversation import POS, Conversation
from sociolect.corpora.files import Reading, stem
from sociolect.corpora.languages import is_language, language_tag
from sociolect.corpora.readers.sentences import (
    NumberedLine,
    Sentence,
    TaggedWord,
    conversations_from_sentences,
    read_blocks,
    speaker_and_document,
)
from sociolect.errors import SociolectError

_COLUMNS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
# The treebanks' names for a word's language in MISC, and for a sentence's translation in comments.
_LANGUAGE_KEYS = ("lang", "lango", "langid", "language", "csid")
_TRANSLATION_KEYS = ("text_en", "text_eng", "text[eng]", "translation", "english_text", "trans")


class _Row(NamedTuple):
    """A parsed row of CoNLL-U.

    Attributes:
        id: 3 for a word, (3, "-", 4) for a multiword token, or (3, ".", 1) for an empty node.
        token: Its word, language and annotations.
        gloss: The `Gloss=` in its MISC column.
    """

    id: int | tuple[int, str, int] | None
    token: TaggedWord
    gloss: str


def is_conllu(path: Path, reading: Reading) -> bool:
    """Return whether a file is named .conllu, or its first row has ten cells and is word 1."""
    if path.name.lower().removesuffix(".gz").endswith(".conllu"):
        return True
    has_numbered_columns = any(str(name).isdecimal() for name in (reading.columns or {}).values())
    if has_numbered_columns:
        return False
    lines = (line.text for block in read_blocks(path, reading.encoding) for line in block)
    first_row = next((text for text in lines if not text.startswith("#")), "")
    cells = first_row.split("\t")
    return len(cells) == len(_COLUMNS) and cells[0].partition("-")[0] == "1"


def read_conllu(path: Path, reading: Reading) -> Iterator[Conversation]:
    """Yield a CoNLL-U file's conversations. `columns` may name the key that holds the language."""
    return conversations_from_sentences(path, _read_sentences(path, reading), reading)


def _read_sentences(path: Path, reading: Reading) -> Iterator[Sentence]:
    """Yield a CoNLL-U file's sentences, each with the metadata in the comments above it."""
    from conllu.parser import parse_comment_line

    language_override = (reading.columns or {}).get("language")
    language_keys = (str(language_override).lower(),) if language_override else _LANGUAGE_KEYS
    comments: dict[str, str | None] = {}
    for block in read_blocks(path, reading.encoding):
        rows = []
        for line in block:
            if line.text.startswith("#"):
                comments.update(parse_comment_line(line.text))
            else:
                rows.append(_parse_row(path, line, language_keys))
        if not rows:
            continue
        first_line = block[0].number
        speaker, document = speaker_and_document(comments, f"{stem(path)}:{first_line}")
        yield Sentence(
            line=first_line,
            tokens=_surface_tokens(rows, reading),
            speaker=speaker,
            document=document,
            translation=_first_value(comments, _TRANSLATION_KEYS),
            gloss=comments.get("gloss") or " ".join(row.gloss for row in rows if row.gloss),
        )
        comments = {}


def _parse_row(path: Path, line: NumberedLine, language_keys: Sequence[str]) -> _Row:
    """Parse a row of CoNLL-U, or raise if it lacks ten cells or a valid word id."""
    from conllu.exceptions import ParseException
    from conllu.parser import parse_dict_value, parse_id_value

    cells = line.text.strip().split("\t")
    if len(cells) != len(_COLUMNS):
        raise SociolectError.at(
            path,
            line.number,
            f"a row of CoNLL-U has 10 cells between tabs, and this has {len(cells)}. "
            "If the file has other columns, give --format conll.",
        )
    row = dict(zip(_COLUMNS, cells, strict=True))
    try:
        word_id = parse_id_value(row["id"])
    except (ParseException, ValueError) as error:
        problem = f'"{row["id"][:40]}" isn\'t a word id. Write it as 3, 3-4 or 3.1.'
        raise SociolectError.at(path, line.number, problem) from error
    misc = parse_dict_value(row["misc"]) or {}
    annotations = {POS: row["upos"], "lemma": row["lemma"], "csid": misc.get("CSID") or ""}
    token = TaggedWord(
        word=row["form"],
        tag=_word_language(misc, language_keys),
        annotations={name: value for name, value in annotations.items() if value != "_"},
    )
    return _Row(word_id, token, gloss=misc.get("Gloss") or "")


def _first_value(values: Mapping[str, str | None], keys: Sequence[str]) -> str:
    """Return the value of the first of some keys that has one, or else an empty string."""
    for key in keys:
        value = values.get(key)
        if value:
            return value
    return ""


def _word_language(misc: Mapping[str, str | None], language_keys: Sequence[str]) -> str:
    """Return the language tag in a MISC column, or "mixed" if it has only `CSID=MIXED`."""
    values = {name.lower(): value for name, value in misc.items()}
    tag = language_tag(_first_value(values, language_keys))
    is_mixed = language_tag(values.get("csid") or "") == "mixed"
    if is_mixed and not is_language(tag):
        return "mixed"
    return tag


def _surface_tokens(rows: Sequence[_Row], reading: Reading) -> list[TaggedWord]:
    """Return a sentence's tokens as written, with "3-4 del" in place of "3 de" and "4 el"."""
    tokens_with_parts: list[tuple[TaggedWord, list[TaggedWord]]] = []
    last_id_in_multiword = 0
    for row in rows:
        match row.id:
            case (_, "-", last_id):
                tokens_with_parts.append((row.token, []))
                last_id_in_multiword = last_id
            case (_, ".", _):
                reading.skipped["empty node"] += 1
            case int(word_id) if 0 < word_id <= last_id_in_multiword:
                _, parts = tokens_with_parts[-1]
                parts.append(row.token)
            case _:
                tokens_with_parts.append((row.token, []))
    return [_merge_parts(token, parts) if parts else token for token, parts in tokens_with_parts]


def _merge_parts(token: TaggedWord, parts: Sequence[TaggedWord]) -> TaggedWord:
    """Give a multiword token the languages and annotations of its words, joined as "ADP+DET"."""
    names = dict.fromkeys(name for part in parts for name in part.annotations)
    annotations = {}
    for name in names:
        annotations[name] = _join_distinct(part.annotations.get(name, "") for part in parts)
    tag = token.tag or _join_distinct(part.tag for part in parts)
    return TaggedWord(token.word, tag, annotations)


def _join_distinct(values: Iterable[str]) -> str:
    return "+".join(dict.fromkeys(value for value in values if value))
