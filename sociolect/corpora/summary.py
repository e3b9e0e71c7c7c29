"""Count what a corpus holds, and what reading it skipped."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sociolect.corpora import Conversation
from sociolect.corpora.corpus_warnings import CorpusWarnings
from sociolect.corpora.files import Reading
from sociolect.corpora.languages import choose_languages, has_tags, language_counts, switch_labels
from sociolect.corpora.pairs import post_reply_pairs
from sociolect.corpora.people import Headcount
from sociolect.corpora.reading import source_files, stream_corpus
from sociolect.corpora.snapshots import Source
from sociolect.corpora.word_export import check_word_table_path, write_words
from sociolect.corpora.words import strip_punctuation


@dataclass
class Summary:
    """The counts of a corpus. `corpus --json` prints them under these names.

    Attributes:
        speakers: The number of `people` and `bystanders` together.
        people: How many say more than a few words in some conversation.
        languages: The pair between which `switch_points` are counted.
        tags: How many words have each language tag.
        attributes: How many people have each attribute.
        conversation_attributes: How many conversations have each attribute.
        annotations: How many utterances have each annotation.
        pairs: How many first replies there are for each pair of genders, as `speaker>listener`.
    """

    conversations: int = 0
    speakers: int = 0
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
    """Count what a corpus holds. It is streamed, so it may be larger than memory.

    Args:
        corpus: A file, a folder or data in memory, as for `read_corpus`.
        speakers: A table of speaker attributes, if there is one.
        reading: How its files are read.
        languages: The pair to count switches between; by default, the two most used.
        words: A `.csv` or `.xlsx` file to write a row for each word into.
    """
    if words:
        check_word_table_path(
            words, source_files(corpus, speakers, reading.conversations, reading.codes)
        )
    doubts = CorpusWarnings()
    summary = _count_conversations(stream_corpus(corpus, speakers, reading), languages, doubts)
    summary.skipped = _most_common_first(reading.skipped)
    summary.choices = _most_common_first(reading.choices)
    if words:
        second_pass = stream_corpus(corpus, speakers, reading.afresh())
        write_words(
            words,
            map(strip_punctuation, second_pass),
            languages=summary.languages,
            has_model_tags=doubts.model_tag_count > 0,
            annotations=list(summary.annotations),
        )
    return summary


def _count_conversations(
    conversations: Iterable[Conversation], languages: Sequence[str] | None, doubts: CorpusWarnings
) -> Summary:
    """Return a corpus's summary counts in one pass, and add each conversation to `doubts`.

    `doubts` collects data-quality warnings. Only conversations with language tags stay in memory.
    """
    summary = Summary()
    headcount = Headcount()
    tagged_conversations = []
    for conversation in conversations:
        _add_conversation(summary, conversation)
        doubts.add(conversation)
        for speaker in headcount.add(conversation):
            summary.attributes.update(speaker.attributes.keys())
        if has_tags(conversation):
            tagged_conversations.append(conversation)

    summary.pairs = Counter(dict(sorted(summary.pairs.items())))
    summary.tags = _most_common_first(language_counts(tagged_conversations))
    summary.languages = choose_languages(summary.tags, languages, "--languages")
    if summary.tags:
        summary.switch_points = sum(
            switch_labels(conversation, summary.languages).count(True)
            for conversation in tagged_conversations
        )
    summary.people = headcount.participant_count
    summary.bystanders = headcount.bystander_count
    summary.speakers = summary.people + summary.bystanders
    summary.warnings = doubts.warnings()
    return summary


def _add_conversation(summary: Summary, conversation: Conversation) -> None:
    """Add a conversation's counts to the summary, including the genders in its first exchange."""
    summary.conversations += 1
    summary.utterances += len(conversation.utterances)
    summary.conversation_attributes.update(conversation.attributes.keys())
    for utterance in conversation.utterances:
        summary.words += len(utterance.words)
        if utterance.annotations or utterance.word_annotations:
            summary.annotations.update([*utterance.word_annotations, *utterance.annotations])
    for pair in post_reply_pairs(conversation, "gender", "first", Counter()):
        speaker_gender = pair.speaker.attributes["gender"]
        listener_gender = pair.listener.attributes["gender"]
        summary.pairs[f"{speaker_gender}>{listener_gender}"] += 1


def _most_common_first(counts: Counter[str]) -> Counter[str]:
    """Return the positive counts, from the largest down."""
    return Counter(dict((+counts).most_common()))
