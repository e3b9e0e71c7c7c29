"""Count what a corpus holds, and what reading it skipped."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sociolect.corpora import Conversation
from sociolect.corpora.doubts import Doubts
from sociolect.corpora.files import Reading
from sociolect.corpora.languages import choose_languages, has_tags, language_counts, switch_labels
from sociolect.corpora.pairs import pairs
from sociolect.corpora.people import Headcount
from sociolect.corpora.reading import files_read, stream_corpus
from sociolect.corpora.snapshots import Source
from sociolect.corpora.word_table import check_table, write_words
from sociolect.corpora.words import as_spoken


@dataclass
class Summary:
    """A corpus's counts. `corpus --json` prints them under these names."""

    conversations: int = 0
    speakers: int = 0  # people and bystanders
    people: int = 0
    bystanders: int = 0
    utterances: int = 0
    words: int = 0
    languages: list[str] = field(default_factory=list)
    switch_points: int | None = None
    tags: Counter[str] = field(default_factory=Counter)
    attributes: Counter[str] = field(default_factory=Counter)
    conversation_attributes: Counter[str] = field(default_factory=Counter)
    annotations: Counter[str] = field(default_factory=Counter)
    pairs: Counter[str] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    choices: Counter[str] = field(default_factory=Counter)


def summarise_corpus(
    corpus: Source,
    speakers: Source | None,
    reading: Reading,
    languages: Sequence[str] | None = None,
    words: Path | None = None,
) -> Summary:
    """Count a corpus. It is streamed, so it may be larger than memory.

    Args:
        corpus: As for `read_corpus`, and so is `speakers`.
        reading: How its files are read.
        languages: The pair to count switches between; by default, the two most used.
        words: A `.csv` or `.xlsx` file to write a row for each word into.
    """
    if words:
        check_table(words, files_read(corpus, speakers, reading.conversations, reading.codes))
    doubts = Doubts()
    summary = _count(stream_corpus(corpus, speakers, reading), languages, doubts)
    summary.skipped, summary.choices = _ranked(reading.skipped), _ranked(reading.choices)
    if words:
        again = map(as_spoken, stream_corpus(corpus, speakers, reading.afresh()))
        write_words(words, again, summary.languages, doubts.guessed > 0, list(summary.annotations))
    return summary


def _count(corpus: Iterable[Conversation], chosen: Sequence[str] | None, doubts: Doubts) -> Summary:
    """Count in one pass. Only conversations with language tags are kept in memory."""
    found, heads, tagged = Summary(), Headcount(), []
    for conversation in corpus:
        found.conversations += 1
        found.utterances += len(conversation.utterances)
        found.words += sum(len(utterance.words) for utterance in conversation.utterances)
        found.conversation_attributes.update(conversation.attributes.keys())
        doubts.add(conversation)
        for speaker in heads.add(conversation):
            found.attributes.update(speaker.attributes.keys())
        for said in conversation.utterances:
            if said.annotations or said.word_annotations:
                found.annotations.update([*said.word_annotations, *said.annotations])
        for speaker, listener, _, _ in pairs(conversation, "gender", "first", Counter()):
            found.pairs[f"{speaker.attributes['gender']}>{listener.attributes['gender']}"] += 1
        if has_tags(conversation):
            tagged.append(conversation)

    found.pairs = Counter(dict(sorted(found.pairs.items())))
    found.tags = _ranked(language_counts(tagged))
    found.languages = choose_languages(found.tags, chosen, "--languages")
    if found.tags:
        found.switch_points = sum(switch_labels(t, found.languages).count(True) for t in tagged)
    found.people, found.bystanders = heads.people, heads.bystanders
    found.speakers, found.warnings = heads.people + heads.bystanders, doubts.warnings()
    return found


def _ranked(counts: Counter[str]) -> Counter[str]:
    return Counter(dict((+counts).most_common()))
