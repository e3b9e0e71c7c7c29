"""Read the sources of `--learn-from`: tagged conversations, word lists and plain texts."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from os import PathLike, fspath
from pathlib import Path
from typing import TypeAlias

from sociolect.corpora import Conversation
from sociolect.corpora.files import EncodingError, Reading, read_lines, stem, suffix
from sociolect.corpora.languages import has_tags, language_counts, language_tag
from sociolect.corpora.reading import read_unpunctuated, resolve_source_path
from sociolect.corpora.snapshots import Source, is_in_memory_data
from sociolect.corpora.word_export import is_table_of_tags
from sociolect.corpora.words import is_unsegmented_chinese, split_words
from sociolect.errors import SociolectError, format_list
from sociolect.tagging.encoding import label_for_tag
from sociolect.tagging.frequencies import (
    Frequencies,
    casefold_word,
    estimate_frequencies,
    public_frequencies,
)
from sociolect.tagging.tag_origins import without_default_tags

TrainingSources: TypeAlias = Source | Sequence[Source] | Mapping[str, Source | Iterable[str]]

_TEXT_SUFFIXES = ("", ".txt", ".dic", ".lst", ".list", ".words", ".text")
_TABLE_SUFFIXES = (".csv", ".tsv")
# A line of a word list with two columns. The value is a count or a language tag.
_LIST_ENTRY = re.compile(r'"?(?P<word>[^\s,;"]+)"?\s*[\s,;]\s*"?(?P<value>[\w&+-]{1,20})"?')
_LIST_HEADER = re.compile(r"words?(\W+(count|freq|frequency|n|language|lang))?", re.IGNORECASE)
_TRANSCRIPT_COLUMN = re.compile(r"\b(speaker|conversation)\b", re.IGNORECASE)

_MIN_DISTINCT_SHARE = 0.9  # of a tagged word list's lines; a token file repeats its words more
_MIN_COUNTED_SHARE = 0.9  # of a frequency list's lines have a count
_MAX_UNSPACED_WORD = 8  # characters; a longer line with no spaces is text, and not a list's word
_COMMON_SHARE = 1e-6  # a word with a higher relative frequency is evidence of its language
_LANGUAGE_MARGIN = 1.5  # a text's language has this many times as much evidence as the next


@dataclass
class TrainingData:
    """The tagged conversations and the word frequencies that the tagger learns from.

    It starts with `wordfreq`'s frequencies, for the languages that have them.

    Attributes:
        languages: The languages to tell apart, in lower case.
        reading: How the corpus to tag is read. The sources have its encoding.
        conversations: Conversations with language tags.
        frequencies: For each language, its word frequencies from each source.
        source_descriptions: For each language, a phrase that describes each of those sources.
        files: The files and folders that were read.
    """

    languages: tuple[str, ...]
    reading: Reading
    conversations: list[Conversation] = field(default_factory=list)
    frequencies: dict[str, list[Frequencies]] = field(default_factory=lambda: defaultdict(list))
    source_descriptions: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    files: list[Path] = field(default_factory=list)

    def __post_init__(self) -> None:
        for language in self.languages:
            frequencies = public_frequencies(language)
            if frequencies:
                self.frequencies[language].append(frequencies)
                self.source_descriptions[language].append("wordfreq's frequencies")

    def add_sources(self, sources: TrainingSources | None) -> None:
        """Read and add training sources: tagged corpora, word lists or plain texts.

        `LANGUAGE=PATH`, or a mapping, names the language of a text or a list.
        """
        if isinstance(sources, Mapping) and not is_in_memory_data(sources):
            for name, source in sources.items():
                self._add_monolingual(self._resolve_language(name), source)
        elif isinstance(sources, list | tuple):
            for source in sources:
                self.add_sources(source)
        elif isinstance(sources, str) and "=" in sources and not Path(sources).exists():
            name, _, path = sources.partition("=")
            self._add_monolingual(self._resolve_language(name), path)
        elif sources is not None:
            self._add_detected(sources)

    def _add_detected(self, source: Source) -> None:
        """Add a training source, detecting whether it is a tagged corpus, a word list or a text.

        Its language has to be detected too.
        """
        path = self._locate(source)
        if path and is_table_of_tags(path):  # `tag` wrote it, so the corpus's options don't apply
            self.conversations += read_unpunctuated(path, None, Reading(), partial=True).values()
            return

        text_file = path if path and _may_be_plain_text(path, self.reading) else None
        if text_file:
            words_by_language = self._read_tagged_word_list(text_file)
            for language, words in words_by_language.items():
                self._add_word_counts(language, Counter(words), text_file.name)
            if words_by_language:
                return

        try:
            conversations = without_default_tags(self._read_conversations(source))
        except SociolectError as error:
            if not text_file or isinstance(error, EncodingError):
                raise
            conversations = []
        tags = language_counts(conversations)
        if any(label_for_tag(tag, self.languages) < len(self.languages) for tag in tags):
            self.conversations += filter(has_tags, conversations)
            return

        # A text file with tags and blank lines is a token file, though of other languages.
        if text_file and not (tags and _has_blank_line(text_file, self.reading)):
            self._add_monolingual(self._detect_language(text_file), source)
            return
        existing_tags = f"Its tags are {format_list(tags)}" if tags else "It has no tags"
        raise SociolectError(
            f"{path or 'the corpus'} has no word tagged {' or '.join(self.languages)} to learn "
            f"from. {existing_tags}. If it is all in one language, give it as "
            f"{self.languages[0]}=PATH."
        )

    def _read_tagged_word_list(self, path: Path) -> dict[str, list[str]]:
        """Return each language's words from a list of distinct words with their language tags.

        The result is empty if the file is anything else.
        """
        if _has_blank_line(path, self.reading):
            return {}
        lines = _read_content_lines(path, self.reading)
        tag_by_word = {}
        for line in lines:
            entry = _LIST_ENTRY.fullmatch(line)
            if not entry:
                return {}
            tag_by_word[casefold_word(entry["word"])] = language_tag(entry["value"])
        if len(tag_by_word) < _MIN_DISTINCT_SHARE * len(lines):
            return {}

        words_by_language = defaultdict(list)
        for word, tag in tag_by_word.items():
            language = self._language_for_tag(tag)
            if language:
                words_by_language[language].append(word)
        return words_by_language

    def _add_monolingual(self, language: str, source: Source | Iterable[str]) -> None:
        """Count the words of a text, a word list or transcripts that are all in one language."""
        path = self._locate(source)
        if path and _may_be_plain_text(path, self.reading):
            lines = _read_content_lines(path, self.reading)
        elif path or is_in_memory_data(source):
            lines = [
                " ".join(utterance.words)
                for conversation in self._read_conversations(source)
                for utterance in conversation.utterances
            ]
        else:  # the words or lines themselves
            lines = list(map(str, source))  # type: ignore[arg-type]
        word_counts = _count_words(lines)
        if not word_counts:
            raise SociolectError(f"{path or language}: there is no word to learn from.")
        self._add_word_counts(language, word_counts, path.name if path else "memory")

    def _add_word_counts(self, language: str, word_counts: Counter[str], source_name: str) -> None:
        """Add one source of word frequencies for a language, with its description."""
        self.frequencies[language].append(estimate_frequencies(word_counts))
        description = f"{len(word_counts):,} different words from {source_name}"
        self.source_descriptions[language].append(description)

    def _locate(self, source: object) -> Path | None:
        """Return a source's path and record it in `files`, or return None for data in memory."""
        if not isinstance(source, str | PathLike):
            return None
        path = resolve_source_path(fspath(source))
        if not path.exists():
            raise SociolectError(f"{path}: no such file or folder to learn from.")
        self.files.append(path)
        return path

    def _read_conversations(self, source: Source) -> list[Conversation]:
        """Read a training source's conversations, with the options of the corpus to be tagged.

        If that fails, only the corpus's text encoding is used.
        """
        reading = self.reading.afresh(conversations=None)
        try:
            return list(read_unpunctuated(source, None, reading, partial=True).values())
        except SociolectError:
            has_other_options = bool(reading.settings().keys() - {"encoding"})
            if has_other_options:
                with suppress(SociolectError):  # if both fail, the first error is reported
                    default_reading = Reading(encoding=reading.encoding)
                    return list(
                        read_unpunctuated(source, None, default_reading, partial=True).values()
                    )
            raise

    def _language_for_tag(self, tag: str) -> str | None:
        """Return which of the languages a tag names, or None if it names no single one."""
        label = label_for_tag(tag, self.languages)
        return self.languages[label] if 0 <= label < len(self.languages) else None

    def _resolve_language(self, name: str) -> str:
        """Return which of the languages a user's code or name means, or raise an error."""
        language = self._language_for_tag(name.lower())
        if not language:
            raise SociolectError(
                f'"{name}" is none of the languages, {format_list(self.languages)}.'
            )
        return language

    def _detect_language(self, path: Path) -> str:
        """Work out the language of a plain text or a word list, or raise an error.

        It is the language in the file's name; failing that, the only one that `wordfreq` lacks;
        and if it lacks none, the one that has far more of the file's words than any other.
        """
        name_parts = re.findall("[a-z]+", stem(path).lower())
        named_languages = {self._language_for_tag(part) for part in name_parts}
        candidates = [language for language in self.languages if language in named_languages]
        if not candidates:
            candidates = [
                language for language in self.languages if not public_frequencies(language)
            ]
        if len(candidates) == 1:
            return candidates[0]

        if not candidates:
            words = _count_words(_read_content_lines(path, self.reading))
            n_listed = Counter[str]()
            for language in self.languages:
                public_source = self.frequencies[language][0]
                n_listed[language] = sum(
                    public_source.share(word) > _COMMON_SHARE for word in words
                )
            (best, best_count), (_, second_count) = n_listed.most_common(2)
            if best_count > _LANGUAGE_MARGIN * second_count:
                return best
        raise SociolectError(f"which language is {path} in? Give it as {self.languages[0]}={path}.")


def _may_be_plain_text(path: Path, reading: Reading) -> bool:
    """Return whether a path may be a plain text, or a word list with one or two columns."""
    if not path.is_file():
        return False
    if suffix(path) in _TEXT_SUFFIXES:
        return True
    if suffix(path) not in _TABLE_SUFFIXES:
        return False
    header = next(read_lines(path, reading.encoding), "").strip()
    n_columns = len(re.split(r"[,;\t]", header))
    return n_columns <= 2 and not _TRANSCRIPT_COLUMN.search(header)


def _has_blank_line(path: Path, reading: Reading) -> bool:
    """Return whether a file has a blank line inside it, as a token file has between sentences."""
    return "\n\n" in "".join(read_lines(path, reading.encoding)).strip()


def _read_content_lines(path: Path, reading: Reading) -> list[str]:
    """Read the lines of a text or a word list, without blank lines or a list's header."""
    stripped_lines = (line.strip() for line in read_lines(path, reading.encoding))
    lines = [line for line in stripped_lines if line]
    if suffix(path) == ".dic":  # a Hunspell dictionary: a count of its words, then WORD/FLAGS
        return [line.partition("/")[0] for line in lines if not line.isdecimal()]
    if lines and _LIST_HEADER.fullmatch(lines[0]):
        return lines[1:]
    return lines


def _count_words(lines: Sequence[str]) -> Counter[str]:
    """Count the words of a text, or read their counts if the lines are a frequency list."""
    entries = (_LIST_ENTRY.fullmatch(line) for line in lines)
    counted_entries = [entry for entry in entries if entry and entry["value"].isdecimal()]
    if len(counted_entries) > _MIN_COUNTED_SHARE * len(lines):
        word_counts: Counter[str] = Counter()
        for entry in counted_entries:
            word_counts[casefold_word(entry["word"])] += int(entry["value"])
        return +word_counts  # without the words whose count is 0

    needs_segmenting = is_unsegmented_chinese(lines) and any(
        len(line) > _MAX_UNSPACED_WORD for line in lines
    )
    return Counter(
        casefold_word(word) for line in lines for word in split_words(line, needs_segmenting)
    )
