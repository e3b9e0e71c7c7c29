"""Count what a corpus holds, and what reading it skipped."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from sociolect.corpora import Conversation
from sociolect.corpora.corpus import tags_warning
from sociolect.corpora.files import Reading
from sociolect.corpora.languages import choose_languages, has_tags, language_counts, switch_labels
from sociolect.corpora.reading import check_not_read, stream_corpus
from sociolect.corpora.snapshots import Source
from sociolect.corpora.word_table import write_words
from sociolect.corpora.words import as_spoken
from sociolect.style.pairs import pairs


def summarise_corpus(
    corpus: Source,
    speakers: Source | None,
    reading: Reading,
    languages: Sequence[str] | None = None,
    words: Path | None = None,
) -> dict[str, Any]:
    """A corpus's counts, by name. It is streamed, so it may be larger than memory.

    Args:
        corpus: As for `read_corpus`, and so is `speakers`.
        reading: How its files are read.
        languages: The pair to count switches between; by default, the two most used.
        words: A file to write a row for each word into.
    """
    summary = _count(stream_corpus(corpus, speakers, reading), languages)
    summary["skipped"] = dict((+reading.skipped).most_common())
    summary["choices"] = dict((+reading.choices).most_common())
    if words:
        check_not_read(words, corpus, speakers, reading)
        again = map(as_spoken, stream_corpus(corpus, speakers, reading))
        write_words(words, again, summary["languages"], guessed=bool(summary["warnings"]))
    return summary


def _count(corpus: Iterable[Conversation], chosen: Sequence[str] | None) -> dict[str, Any]:
    """Count in one pass. Only conversations with language tags are kept in memory."""
    totals = dict.fromkeys(("conversations", "speakers", "utterances", "words"), 0)
    attributes: Counter[str] = Counter()
    occasions: Counter[str] = Counter()
    first_pairs: Counter[str] = Counter()
    people, tagged = set(), []
    for conversation in corpus:
        totals["conversations"] += 1
        totals["utterances"] += len(conversation.utterances)
        totals["words"] += sum(len(utterance.words) for utterance in conversation.utterances)
        occasions.update(conversation.attributes.keys())
        for speaker in conversation.speakers.values():
            if not (speaker.shared and speaker.id in people):
                totals["speakers"] += 1
                attributes.update(speaker.attributes.keys())
            if speaker.shared:
                people.add(speaker.id)
        for speaker, listener, _, _ in pairs(conversation, "gender", "first", Counter()):
            first_pairs[f"{speaker.attributes['gender']}>{listener.attributes['gender']}"] += 1
        if has_tags(conversation):
            tagged.append(conversation)
    tags = language_counts(tagged)
    languages = choose_languages(tags, chosen, "--languages")
    switches = sum(switch_labels(talk, languages).count(True) for talk in tagged)
    return {
        **totals,
        "languages": languages,
        "switch_points": switches if tags else None,
        "tags": dict(tags.most_common()),
        "attributes": dict(attributes),
        "conversation_attributes": dict(occasions),
        "pairs": dict(sorted(first_pairs.items())),
        "warnings": list(filter(None, [tags_warning(tagged)])),
    }
