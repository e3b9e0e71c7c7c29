"""Build conversations from sentences between blank lines, for CoNLL-U and other CoNLL files."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from sociolect.corpora.attributes import speaker_id
from sociolect.corpora.conversation import (
    UNKNOWN,
    Conversation,
    Speaker,
    Utterance,
    build_utterance,
)
from sociolect.corpora.files import Reading, part_of_file, read_lines, stem
from sociolect.corpora.readers.text import has_letter_or_digit


class NumberedLine(NamedTuple):
    """A line of a file, with its number from 1."""

    number: int
    text: str


class TaggedWord(NamedTuple):
    """A word with its language tag, and its annotations by name."""

    word: str
    tag: str
    annotations: Mapping[str, str]


class Sentence(NamedTuple):
    """A sentence of a CoNLL file: its first line's number, its tokens, and its metadata."""

    line: int
    tokens: list[TaggedWord]
    speaker: str = ""
    document: str = ""
    translation: str = ""
    gloss: str = ""


def read_blocks(path: Path, encoding: str) -> Iterator[list[NumberedLine]]:
    """Yield each block of a file's lines between blank lines."""
    block = []
    for number, text in enumerate(read_lines(path, encoding), start=1):
        if text.strip():
            block.append(NumberedLine(number, text.rstrip("\n")))
        elif block:
            yield block
            block = []
    if block:
        yield block


def speaker_and_document(comments: Mapping[str, str | None], default_name: str) -> tuple[str, str]:
    """Return the speaker and the document that a sentence's comments name. Either may be empty.

    A bare "# newdoc" starts a document that is called `default_name`.
    """
    values = {name.lower().replace(" ", "_"): value or "" for name, value in comments.items()}
    speaker = values.get("speaker") or values.get("speaker_id", "")
    document = (
        values.get("newdoc_id") or values.get("conversation") or values.get("conversation_id", "")
    )
    if not document and "newdoc" in values:
        document = default_name
    return speaker, document


def conversations_from_sentences(
    path: Path, sentences: Iterable[Sentence], reading: Reading
) -> Iterator[Conversation]:
    """Yield a conversation for each document among a file's sentences."""
    part = part_of_file(path)
    for name, document in _group_by_document(stem(path), list(sentences), reading).items():
        utterances = []
        speakers = {}
        for number, sentence in enumerate(document, start=1):
            utterance = _build_utterance(path, number, sentence, reading)
            if utterance is None:
                reading.skipped["utterance without a word"] += 1
                continue
            utterances.append(utterance)
            shared = None if utterance.speaker == UNKNOWN else True
            speakers[utterance.speaker] = Speaker(utterance.speaker, shared=shared)
        yield Conversation(name, tuple(utterances), speakers, part)


def _group_by_document(
    file_name: str, sentences: Sequence[Sentence], reading: Reading
) -> dict[str, list[Sentence]]:
    """Group a file's sentences by the name of their document, which is the file's by default.

    If the file names no document and no speaker, nothing says that its sentences follow each
    other, so each is a document.
    """
    documents: dict[str, list[Sentence]] = {}
    if not any(sentence.speaker or sentence.document for sentence in sentences):
        choice = "sentence with no speaker or document, read as a conversation"
        reading.choices[choice] += len(sentences)
        digit_count = len(str(len(sentences)))
        for number, sentence in enumerate(sentences, start=1):
            documents[f"{file_name}:{number:0{digit_count}}"] = [sentence]
        return documents
    name = file_name
    for sentence in sentences:
        name = sentence.document or name
        documents.setdefault(name, []).append(sentence)
    return documents


def _build_utterance(
    path: Path, number: int, sentence: Sentence, reading: Reading
) -> Utterance | None:
    """Build an utterance from a sentence, without punctuation; None if no word is left."""
    tokens = []
    for token in sentence.tokens:
        for word in token.word.split():  # a token may hold spaces, as "New York" does
            if has_letter_or_digit(word):
                tokens.append(token._replace(word=word))
            else:
                reading.skipped["word without a letter or a digit"] += 1
    if not tokens:
        return None

    word_annotations: dict[str, tuple[str, ...]] = {}
    for token in tokens:
        for name, value in token.annotations.items():
            if value and name not in word_annotations:
                word_annotations[name] = tuple(other.annotations.get(name, "") for other in tokens)
    return build_utterance(
        path,
        sentence.line,
        number=number,
        speaker=speaker_id(sentence.speaker) or UNKNOWN,
        words=[token.word for token in tokens],
        tags=[token.tag for token in tokens],
        translation=sentence.translation,
        gloss=sentence.gloss,
        word_annotations=word_annotations,
    )
