"""Tag each word of a corpus with a language and a confidence: `sociolect.tag` and its result."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import chain, permutations
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from sociolect.corpora import Conversation, Corpus, Reading
from sociolect.corpora.corpus import confidences_and_guesses
from sociolect.corpora.corpus_warnings import CorpusWarnings
from sociolect.corpora.ids import IdCheck
from sociolect.corpora.languages import (
    language_counts,
    languages_used,
    match_language,
    parse_language_list,
)
from sociolect.corpora.privacy import (
    AttributeCounter,
    warn_of_identifying_attributes,
    without_attributes,
)
from sociolect.corpora.reading import (
    resolve_source_path,
    source_files,
    stream_corpus,
    stream_unpunctuated,
)
from sociolect.corpora.snapshots import Source
from sociolect.corpora.word_export import (
    DOUBTFUL_CONFIDENCE,
    check_word_table_path,
    write_tagged_words,
)
from sociolect.errors import SociolectError, format_list
from sociolect.messages import show_sociolect_logs
from sociolect.tagging.encoding import label_for_tag
from sociolect.tagging.scores import cross_validate
from sociolect.tagging.scripts import LATIN, script_names, segment_conversation, word_scripts
from sociolect.tagging.tag_origins import (
    has_manual_tags,
    is_checked,
    merge_corrections,
    without_default_tags,
    without_guesses,
)
from sociolect.tagging.tagger import Tagger
from sociolect.tagging.training_data import TrainingData, TrainingSources
from sociolect.tagging.write_back import write_tagged_copies

log = logging.getLogger(__name__)

_MAX_UNKNOWN_RATE = 0.2  # in Miami, 1% of the words are in neither English's nor Spanish's list
_MIN_SCRIPT_SHARE = 0.01  # a script with a lower share of the corpus's words counts as absent
_FAMILIAR_SHARE = 1e-6  # a word with a lower relative frequency may be in a list only by accident


@dataclass(frozen=True, slots=True, repr=False, kw_only=True)
class TaggedCorpus(Corpus):
    """A corpus in which every word has a language. It works wherever a `Corpus` does.

    Attributes:
        languages: The languages, as they were given.
        sources: For each language, a description of each source that the tagger learnt it from.
        scores: Cross-validated `accuracy` and `switch_f1`, with the numbers of `conversations`,
            `words` and `switches` behind them. It is empty if no conversation was checked.
        warnings: A sentence for each reason to doubt the tags or the scores.
        inputs: The files that were read.
        source, reading: The corpus's file or folder, if it has one, and how it was read.
    """

    languages: tuple[str, ...]
    sources: Mapping[str, Sequence[str]]
    scores: Mapping[str, float]
    warnings: Sequence[str]
    inputs: Sequence[Path]
    source: Path | None
    reading: Reading

    def save(self, path: str | PathLike[str]) -> Path:
        """Write the tagged words as a `.csv` or `.xlsx` table to correct, and return its path.

        The table can be read as a corpus too.

        Raises:
            SociolectError: If that would write over an input, or over someone's work.
        """
        path = Path(path).expanduser()
        check_word_table_path(path, self.inputs)
        conversations = list(self.conversations.values())
        # Tags are held in lower case, and written as the user spelt the languages.
        shared_tag = "&".join(self.languages)
        mixed_tags = ["+".join(pair) for pair in permutations(self.languages, 2)]
        spellings = {name.lower(): name for name in [*self.languages, shared_tag, *mixed_tags]}
        ids_are_doubtful = self.reading.ids_are_assumed and IdCheck(conversations).problem()
        write_tagged_words(
            path, conversations, self._main_pair(), spellings, knows_people=not ids_are_doubtful
        )
        return path

    def write_back(self, folder: str | PathLike[str]) -> list[Path]:
        """Copy the corpus's ELAN or CHAT files into a folder, with the tags as one more tier.

        Raises:
            SociolectError: If it has no such files, or a copy would replace someone's work.
        """
        if self.source is None:
            raise SociolectError("this corpus was given in memory, so it has no files to copy.")
        folder = Path(folder).expanduser()
        return write_tagged_copies(
            self.conversations, self.source, self.reading, folder, self.inputs
        )

    def errors_in_doubtful(self) -> float | None:
        """Estimate the share of all wrong tags that have a confidence low enough to be flagged.

        The estimate comes from the confidences themselves. It is None if no tag is expected to be
        wrong.
        """
        confidences = self._guess_confidences()
        expected_errors = sum(1 - confidence for confidence in confidences)
        if not expected_errors:
            return None
        doubtful_errors = sum(
            1 - confidence for confidence in confidences if confidence < DOUBTFUL_CONFIDENCE
        )
        return doubtful_errors / expected_errors

    def counts(self) -> dict[str, int]:
        """Count the words that the model tagged, its low-confidence ones, and those you tagged."""
        confidences = self._guess_confidences()
        n_words = sum(
            len(utterance.words)
            for conversation in self.conversations.values()
            for utterance in conversation.utterances
        )
        return {
            "words tagged by the model": len(confidences),
            "of them doubtful": sum(confidence < DOUBTFUL_CONFIDENCE for confidence in confidences),
            "words with your own tag": n_words - len(confidences),
        }

    def _guess_confidences(self) -> list[float]:
        """Return the confidence of each tag that the model gave."""
        return [
            confidence
            for confidence, guess in confidences_and_guesses(self.conversations.values())
            if guess
        ]

    def _main_pair(self) -> list[str]:
        """Return the two languages whose switches are marked in the table that `save` writes.

        If the corpus has more than two, they are the two most used.
        """
        languages = tuple(name.lower() for name in self.languages)
        if len(languages) == 2:
            return list(languages)
        tags_by_use = languages_used(language_counts(self.conversations.values()))
        languages_by_use = [match_language(tag, languages) for tag in tags_by_use]
        return [language for language in languages_by_use if language][:2]


@show_sociolect_logs()
def tag(
    corpus: Source,
    languages: Sequence[str],
    learn_from: TrainingSources | None = None,
    speakers: Source | None = None,
    **options: Any,
) -> TaggedCorpus:
    """Tag each word of a corpus with its language, keeping any tags that you gave.

    The tagger also learns from conversations in which a person gave or checked every tag.

    Args:
        corpus: As for `read_corpus`, and so is `speakers`.
        languages: Two or more, by any usual code or name. A word that they share, such as a
            name, is tagged with all of them, as `eng&spa`.
        learn_from: A tagged corpus, a word list or a plain text, or a list of those. To name the
            language of a list or a text, give `{"cym": path}`, or the words in place of the path.
        options: The other arguments of `read_corpus`, such as `tiers`.

    Raises:
        SociolectError: If a language has no public frequencies, and nothing to learn it from.

    Example:
        >>> tagged = sociolect.tag("sample/elan", ["eng", "spa"], speakers="sample/people.csv")
        >>> tagged.counts()["words tagged by the model"]
        5793
    """
    language_names = tuple(parse_language_list(languages))
    reading = Reading(**options)
    training = TrainingData(tuple(name.lower() for name in language_names), reading)
    training.add_sources(learn_from)
    conversations = _read_for_tagging(corpus, speakers, reading)
    conversations, other_conversations = merge_corrections(conversations, training.conversations)

    candidates = conversations + other_conversations
    checked = [conversation for conversation in candidates if is_checked(conversation)]
    tagger = Tagger(training.languages, training.frequencies, checked)
    sources = _describe_sources(training, checked, tagger.scripts)

    word_counts = _count_words(conversations)
    _check_scripts(tagger, word_counts)
    warnings = _unchecked_tag_warnings(candidates, training)
    warnings += _unknown_word_warnings(tagger, word_counts)
    scores: dict[str, float] = {}
    if checked:
        validation = cross_validate(training.languages, training.frequencies, checked)
        scores = validation.scores
        warnings += validation.warnings
        tagger.calibration = validation.calibration

    tagged = tagger.tag([without_guesses(conversation) for conversation in conversations])
    for warning in warnings:
        log.warning(warning)
    identifying_attributes = AttributeCounter(tagged).identifying_attributes()
    warn_of_identifying_attributes(identifying_attributes, "A speaker table can give it again.")
    tagged_by_id = {conversation.id: conversation for conversation in tagged}
    return TaggedCorpus(
        conversations=without_attributes(tagged_by_id, identifying_attributes),
        skipped=+reading.skipped,
        choices=+reading.choices,
        languages=language_names,
        sources=dict(zip(language_names, sources, strict=True)),
        scores=scores,
        source=resolve_source_path(fspath(corpus)) if isinstance(corpus, str | PathLike) else None,
        reading=reading,
        warnings=[*CorpusWarnings(tagged).warnings(), *warnings],
        inputs=source_files(
            corpus, speakers, reading.conversations, reading.codes, *training.files
        ),
    )


def _read_for_tagging(
    corpus: Source, speakers: Source | None, reading: Reading
) -> list[Conversation]:
    """Read a corpus's conversations for the language tagger, segmented and sorted by id.

    Language tags that only repeat a CHAT file's header are removed.
    """
    stream = stream_corpus(corpus, speakers, reading, check_ids=False)
    conversations = without_default_tags(stream_unpunctuated(stream, reading))
    segmented = [segment_conversation(conversation) for conversation in conversations]
    return sorted(segmented, key=lambda conversation: conversation.id)


def _count_words(conversations: Sequence[Conversation]) -> Counter[str]:
    """Count how often each word occurs, exactly as it is written."""
    utterances = chain.from_iterable(conversation.utterances for conversation in conversations)
    return Counter(chain.from_iterable(utterance.words for utterance in utterances))


def _unchecked_tag_warnings(
    conversations: Sequence[Conversation], training: TrainingData
) -> list[str]:
    """Return a warning if some tags can't be learnt from, as nobody checked their conversation."""
    remedy = 'If you have checked one from end to end, write "yes" in its "checked" column.'
    partly_corrected = [
        conversation.id
        for conversation in conversations
        if has_manual_tags(conversation) and not is_checked(conversation)
    ]
    if partly_corrected:
        return [
            f"Your corrections in {format_list(partly_corrected, 5)} are kept, but not learnt from "
            f"or scored on. {remedy}"
        ]
    if training.conversations and not any(map(is_checked, conversations)):
        return [f"Every conversation to learn from has only the model's own guesses. {remedy}"]
    return []


def _unknown_word_warnings(tagger: Tagger, word_counts: Counter[str]) -> list[str]:
    """Return a warning if many of the corpus's words are unknown to the tagger."""
    unknown_rate = tagger.unknown_word_rate(word_counts)
    if unknown_rate <= _MAX_UNKNOWN_RATE:
        return []
    return [
        f"{unknown_rate:.0%} of the words are new to the tagger. If the corpus has another "
        "language or another spelling, give --learn-from some examples of it."
    ]


def _check_scripts(tagger: Tagger, word_counts: Counter[str]) -> None:
    """Raise an error if a language seems to be written in a script that the tagger doesn't know.

    That is when its script is all but absent from the corpus, and many words are unfamiliar.
    """
    script_counts: Counter[str] = Counter()
    for word, count in word_counts.items():
        for script in word_scripts(word):
            script_counts[script] += count
    for language, scripts in tagger.scripts.items():
        n_in_script = sum(script_counts[script] for script in scripts)
        is_absent = bool(scripts) and n_in_script < _MIN_SCRIPT_SHARE * word_counts.total()
        if is_absent and tagger.unknown_word_rate(word_counts, _FAMILIAR_SHARE) > _MAX_UNKNOWN_RATE:
            raise SociolectError(
                f"the frequencies of {language} are in {script_names(scripts)}, and this corpus "
                f"isn't. Teach the tagger its spelling: give --learn-from {language}=PATH a text "
                "or a word list in that spelling, or give it some tagged conversations."
            )


def _describe_sources(
    training: TrainingData, checked: Sequence[Conversation], scripts: Mapping[str, Set[str]]
) -> list[list[str]]:
    """List, for each language, phrases that name the tagger's training sources for it.

    Raise an error if a language has none. `checked` are the conversations in which a person gave or
    checked every tag.
    """
    n_tagged_words: Counter[int] = Counter()
    for language_tag, count in language_counts(checked).items():
        n_tagged_words[label_for_tag(language_tag, training.languages)] += count

    descriptions_by_language = []
    for label, language in enumerate(training.languages):
        descriptions = list(training.source_descriptions[language])
        if n_tagged_words[label]:
            descriptions.append(f"{n_tagged_words[label]:,} tagged words")
        if not descriptions and _is_identified_by_script(language, scripts):
            descriptions.append("its script")
        if not descriptions:
            raise SociolectError(
                f'"{language}" has no public word frequencies. Check its code, or give '
                "--learn-from some tagged conversations, or a word list or a plain text in it."
            )
        descriptions_by_language.append(descriptions)
    return descriptions_by_language


def _is_identified_by_script(language: str, scripts: Mapping[str, Set[str]]) -> bool:
    """Return whether a language has only non-Latin scripts that none of the others uses."""
    shared_scripts = {LATIN}
    for other_language, other_scripts in scripts.items():
        if other_language != language:
            shared_scripts.update(other_scripts)
    return bool(scripts[language]) and scripts[language].isdisjoint(shared_scripts)
