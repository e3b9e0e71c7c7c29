"""Read what a user gives the tagger to learn from: tagged talk, word lists and plain text."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from sociolect.corpora import Conversation
from sociolect.corpora.files import EncodingError, Reading, read_lines, stem, suffix
from sociolect.corpora.languages import has_tags, language_counts, language_tag
from sociolect.corpora.reading import find, read_spoken
from sociolect.corpora.snapshots import Source, is_data
from sociolect.corpora.word_table import is_table_of_tags
from sociolect.corpora.words import bare_words, is_unspaced
from sociolect.errors import SociolectError, listed
from sociolect.tagging.encoding import label_of
from sociolect.tagging.frequencies import (
    Frequencies,
    frequencies_of,
    plain_form,
    public_frequencies,
)
from sociolect.tagging.owners import without_default_tags

if TYPE_CHECKING:
    Teaching: TypeAlias = Source | Sequence[Source] | Mapping[str, Source | Iterable[str]]
else:
    Teaching = Any

_TEXTS = ("", ".txt", ".dic", ".lst", ".list", ".words", ".text")
_ENTRY = re.compile(
    r'"?([^\s,;"]+)"?\s*[\s,;]\s*"?([\w&+-]{1,20})"?'
)  # a word, and a count or a tag
_HEADER = re.compile(r"words?(\W+(count|freq|frequency|n|language|lang))?", re.IGNORECASE)


@dataclass
class Lessons:
    """The tagged talk and the word frequencies to learn from.

    Attributes:
        languages: The languages to tell apart, in lower case.
        reading: How the corpus to tag is read. The lessons have its encoding.
        tagged: Conversations with language tags.
        known: For each language, its frequencies from each source.
        sources: For each language, what those sources are, in words.
        files: The files and folders that were read.
    """

    languages: tuple[str, ...]
    reading: Reading
    tagged: list[Conversation] = field(default_factory=list)
    known: dict[str, list[Frequencies]] = field(default_factory=lambda: defaultdict(list))
    sources: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    files: list[Path] = field(default_factory=list)

    def __post_init__(self) -> None:
        for language in self.languages:
            if public := public_frequencies(language):
                self.known[language].append(public)
                self.sources[language].append("wordfreq's frequencies")

    def add_all(self, given: Teaching | None) -> None:
        """Take one source or several. `LANGUAGE=PATH`, or a mapping, names a text's language."""
        if isinstance(given, Mapping) and not is_data(given):
            for language, text in given.items():
                self._add_text(self._language(language), text)
        elif isinstance(given, list | tuple):
            for source in given:
                self.add_all(source)
        elif isinstance(given, str) and "=" in given and not Path(given).exists():
            self.add_all(dict([given.split("=", 1)]))
        elif given is not None:
            self._add(given)

    def _add(self, source: Source) -> None:
        """A source whose kind and language have to be told from what it holds."""
        path = self._path(source)
        if path and is_table_of_tags(path):  # ours, so none of the corpus's options applies
            self.tagged += read_spoken(path, None, Reading(), partial=True).values()
            return
        if path and self._add_tagged_list(path):
            return
        try:
            talks = without_default_tags(self._read(source))
        except SociolectError as error:
            if not (path and _is_text(path, self.reading)) or isinstance(error, EncodingError):
                raise
            talks = []
        tags = language_counts(talks)
        if any(label_of(tag, self.languages) < len(self.languages) for tag in tags):
            self.tagged += [talk for talk in talks if has_tags(talk)]
        elif (
            path
            and _is_text(path, self.reading)
            and not (talks and _has_blank_line(path, self.reading) and tags)
        ):
            self._add_text(self._language_of(path), source)
        else:
            has = f"Its tags are {listed(tags)}" if tags else "It has no tags"
            raise SociolectError(
                f"{path or 'the corpus'} has no word tagged {' or '.join(self.languages)} to learn "
                f"from. {has}. If it is all in one language, give it as {self.languages[0]}=PATH."
            )

    def _add_tagged_list(self, path: Path) -> bool:
        """Take a file if it lists different words, each with its language."""
        if not _is_text(path, self.reading) or _has_blank_line(path, self.reading):
            return False
        entries = [_ENTRY.fullmatch(line) for line in _lines(path, self.reading)]
        tags = {plain_form(entry[1]): language_tag(entry[2]) for entry in entries if entry}
        labels = {word: label_of(tag, self.languages) for word, tag in tags.items()}
        if not all(entries) or len(tags) < 0.9 * len(entries):
            return False
        found = set(labels.values()) & set(range(len(self.languages)))
        for label in found:
            words = [word for word, own in labels.items() if own == label]
            self._add_counts(self.languages[label], Counter(words), path.name)
        return bool(found)

    def _add_text(self, language: str, source: Source | Iterable[str]) -> None:
        """Words that are all in one language: a text, a list, or transcripts."""
        path = self._path(source)
        if path and _is_text(path, self.reading):
            lines = _lines(path, self.reading)
        elif path or is_data(source):
            talks = self._read(source)
            lines = [" ".join(said.words) for talk in talks for said in talk.utterances]
        else:
            lines = list(map(str, source))  # type: ignore[arg-type]
        name = path.name if path else "memory"
        if not (counts := _count(lines)):
            raise SociolectError(f"{path or language}: there is no word to learn from.")
        self._add_counts(language, counts, name)

    def _add_counts(self, language: str, counts: Counter[str], name: str) -> None:
        self.known[language].append(frequencies_of(counts))
        self.sources[language].append(f"{len(counts):,} different words from {name}")

    def _path(self, source: object) -> Path | None:
        if not isinstance(source, str | PathLike):
            return None
        if not (path := find(fspath(source))).exists():
            raise SociolectError(f"{path}: no such file or folder to learn from.")
        self.files.append(path)
        return path

    def _read(self, source: Source) -> list[Conversation]:
        """Read a lesson with the corpus's options or, if they don't suit it, with its encoding."""
        reading = self.reading.afresh(conversations=None)
        try:
            return list(read_spoken(source, None, reading, partial=True).values())
        except SociolectError:
            with suppress(SociolectError):
                if reading.settings().keys() - {"encoding"}:
                    plain = Reading(encoding=reading.encoding)
                    return list(read_spoken(source, None, plain, partial=True).values())
            raise

    def _language(self, written: str) -> str:
        if (label := label_of(written.lower(), self.languages)) not in range(len(self.languages)):
            raise SociolectError(f'"{written}" is none of the languages, {listed(self.languages)}.')
        return self.languages[label]

    def _language_of(self, path: Path) -> str:
        """A text's language: the one in its name, or the only one with no public frequencies."""
        labels = {
            label_of(word, self.languages) for word in re.findall("[a-z]+", stem(path).lower())
        }
        named = [language for label, language in enumerate(self.languages) if label in labels]
        lacking = [language for language in self.languages if not public_frequencies(language)]
        if len(candidates := named or lacking) == 1:
            return candidates[0]
        if not candidates:
            words = list(_count(_lines(path, self.reading)))
            fit = {n: sum(self.known[n][0].share(w) > 1e-6 for w in words) for n in self.languages}
            best, second = sorted(fit, key=fit.__getitem__, reverse=True)[:2]
            if fit[best] > 1.5 * fit[second]:
                return best
        raise SociolectError(f"which language is {path} in? Give it as {self.languages[0]}={path}.")


def _is_text(path: Path, reading: Reading) -> bool:
    """Whether a file may be plain text, or a list in up to two columns."""
    if not path.is_file() or suffix(path) not in (*_TEXTS, ".csv", ".tsv"):
        return False
    first = next(read_lines(path, reading.encoding), "").strip()
    talk = re.search(r"\b(speaker|conversation)\b", first, re.IGNORECASE)
    return suffix(path) in _TEXTS or (len(re.split(r"[,;\t]", first)) <= 2 and not talk)


def _has_blank_line(path: Path, reading: Reading) -> bool:
    return "\n\n" in "".join(read_lines(path, reading.encoding)).strip()


def _lines(path: Path, reading: Reading) -> list[str]:
    lines = [text for line in read_lines(path, reading.encoding) if (text := line.strip())]
    if suffix(path) == ".dic":  # Hunspell's, with flags after each word
        return [line.partition("/")[0] for line in lines if not line.isdecimal()]
    return lines[bool(lines and _HEADER.fullmatch(lines[0])) :]


def _count(lines: Sequence[str]) -> Counter[str]:
    """The words of a text, or of a list that gives each its count."""
    counts: Counter[str] = Counter()
    entries = [entry for entry in map(_ENTRY.fullmatch, lines) if entry and entry[2].isdecimal()]
    if len(entries) > 0.9 * len(lines):
        for entry in entries:
            counts[plain_form(entry[1])] += int(entry[2])
        return +counts
    unspaced = is_unspaced(lines) and any(len(line) > 8 for line in lines)
    return Counter(plain_form(word) for line in lines for word in bare_words(line, unspaced))
