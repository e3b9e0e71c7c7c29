"""Read sentences between blank lines, and their comments, for CoNLL-U and token files."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from sociolect.corpora.attributes import speaker_id
from sociolect.corpora.conversation import UNKNOWN, Conversation, Speaker, utterance_at
from sociolect.corpora.files import Reading, part_of_file, read_lines, stem


class TaggedWord(NamedTuple):
    """A row's word and language tag, and its annotations by name."""

    word: str
    tag: str
    annotations: Mapping[str, str] = {}


class Sentence(NamedTuple):
    """A sentence's first line, its tokens, and what else its file says of it."""

    line: int
    tokens: list[TaggedWord]
    speaker: str = ""
    document: str = ""
    translation: str = ""
    gloss: str = ""


def blocks(path: Path, encoding: str) -> Iterator[list[tuple[int, str]]]:
    """The runs of lines between blank ones, each line with its number."""
    lines = enumerate((line.rstrip("\n") for line in read_lines(path, encoding)), start=1)
    return (list(run) for filled, run in groupby(lines, lambda n: bool(n[1].strip())) if filled)


def speaker_and_document(comments: Mapping[str, str | None], unnamed: str) -> tuple[str, str]:
    """Read a sentence's comments. A new document with no name is given `unnamed`."""
    said = {name.lower().replace(" ", "_"): value or "" for name, value in comments.items()}
    document = said.get("newdoc_id") or said.get("conversation") or said.get("conversation_id", "")
    speaker = said.get("speaker") or said.get("speaker_id", "")
    return speaker, document or (unnamed if "newdoc" in said else "")


def conversations(
    path: Path, sentences: Iterable[Sentence], reading: Reading
) -> Iterator[Conversation]:
    """A file's documents. With none it is one conversation, if it has speakers.

    With neither, nothing says that its sentences follow each other, so each stands alone.
    """
    every, name, part = list(sentences), stem(path), part_of_file(path)
    alone = not any(sentence.speaker or sentence.document for sentence in every)
    documents: dict[str, list[Sentence]] = {}
    document = name
    for number, sentence in enumerate(every, start=1):
        own_name = f"{name}:{number:0{len(str(len(every)))}}" if alone else sentence.document
        document = own_name or document
        documents.setdefault(document, []).append(sentence)
    reading.choices["sentence with no speaker or document, read as a conversation"] += alone * len(
        every
    )
    for document, own in documents.items():
        utterances = []
        for number, sentence in enumerate(own, start=1):
            tokens = [one._replace(word=w) for one in sentence.tokens for w in one.word.split()]
            words = [token for token in tokens if any(map(str.isalnum, token[0]))]
            reading.skipped["word without a letter or a digit"] += len(tokens) - len(words)
            if words:
                code = speaker_id(sentence.speaker) or UNKNOWN
                said, tags, notes = zip(*words, strict=True)
                names = dict.fromkeys(name for own in notes for name in own if own[name])
                more = {
                    "translation": sentence.translation,
                    "gloss": sentence.gloss,
                    "word_annotations": {n: tuple(own.get(n, "") for own in notes) for n in names},
                }
                utterances.append(
                    utterance_at(path, sentence.line, number, code, said, tags, **more)
                )
            else:
                reading.skipped["utterance without a word"] += 1
        speakers = {
            u.speaker: Speaker(u.speaker, shared=u.speaker != UNKNOWN or None) for u in utterances
        }
        yield Conversation(document, tuple(utterances), speakers, part)
