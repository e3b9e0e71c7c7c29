"""Give each word of a corpus a language and a confidence."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from sociolect.corpora import Conversation, Corpus, Reading
from sociolect.corpora.corpus import guesses
from sociolect.corpora.doubts import Doubts
from sociolect.corpora.languages import (
    language_among,
    language_counts,
    languages_used,
    listed_languages,
)
from sociolect.corpora.privacy import Census, say_left_out, without_attributes
from sociolect.corpora.reading import files_read, spoken, stream_corpus
from sociolect.corpora.snapshots import Source
from sociolect.corpora.word_table import DOUBTFUL, check_table, write_to_correct
from sociolect.errors import SociolectError, listed
from sociolect.messages import own_messages
from sociolect.tagging.encoding import label_of
from sociolect.tagging.lessons import Lessons, Teaching
from sociolect.tagging.owners import adopt, has_guesses, is_reviewed, untagged, without_default_tags
from sociolect.tagging.scores import cross_validate
from sociolect.tagging.tagger import Tagger

log = logging.getLogger(__name__)

_UNKNOWN = 0.2  # of the words; Miami has 1% that neither English nor Spanish is known to have


@dataclass(frozen=True, slots=True, repr=False, kw_only=True)
class TaggedCorpus(Corpus):
    """A corpus in which every word has a language. It works wherever a `Corpus` does.

    Attributes:
        languages: The languages, as they were given.
        sources: For each, what the tagger knew it from.
        scores: Cross-validated `accuracy` and `switch_f1`, with the numbers of `conversations`,
            `words` and `switches` behind them. It is empty with no tagged talk to learn from.
        warnings: A sentence for each reason to doubt the tags or the scores.
        inputs: The files that were read.
    """

    languages: tuple[str, ...]
    sources: Mapping[str, Sequence[str]]
    scores: Mapping[str, float]
    warnings: Sequence[str]
    inputs: Sequence[Path]

    def save(self, path: str | PathLike[str]) -> Path:
        """Write a `.csv` or `.xlsx` table of words to correct, which is a corpus too.

        Raises:
            SociolectError: If that would write over an input, or over someone's work.
        """
        check_table(path := Path(path).expanduser(), self.inputs)
        talks, own = list(self.conversations.values()), [name.lower() for name in self.languages]
        used = languages_used(language_counts(talks)) if len(own) > 2 else own
        pair = [name for tag in used if (name := language_among(tag, tuple(own)))][:2]
        spellings = {name.lower(): name for name in (*self.languages, "&".join(self.languages))}
        write_to_correct(path, talks, pair, spellings)
        return path

    def counts(self) -> dict[str, int]:
        """How many words the model tagged, how many of those are doubtful, and how many it kept."""
        found = list(guesses(self.conversations.values()))
        guessed = [confidence for confidence, guess in found if guess]
        return {
            "words tagged by the model": len(guessed),
            "of them doubtful": sum(confidence < DOUBTFUL for confidence in guessed),
            "words with your own tag": len(found) - len(guessed),
        }


@own_messages()
def tag(
    corpus: Source,
    languages: Sequence[str],
    learn_from: Teaching | None = None,
    speakers: Source | None = None,
    **options: Any,
) -> TaggedCorpus:
    """Give each word a language. A tag that a person gave is kept, and learnt from.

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
    names, reading = tuple(listed_languages(languages)), Reading(**options)
    lessons = Lessons(tuple(name.lower() for name in names), reading)
    lessons.add_all(learn_from)
    read = without_default_tags(spoken(stream_corpus(corpus, speakers, reading), reading))
    talks = [talk if is_reviewed(talk) else untagged(talk) for talk in read]
    talks, others = adopt(sorted(talks, key=lambda talk: talk.id), lessons.tagged)
    taught, warnings = _to_learn_from([*talks, *others], lessons)
    sources = _sources(lessons, taught)

    tagger = Tagger(lessons.languages, lessons.known, taught)
    tagged = tagger.tag(talks)
    if (unknown := tagger.unknown_share(talks)) > _UNKNOWN:
        warnings.append(
            f"{unknown:.0%} of the words are new to the tagger. If the talk has another language "
            "or another spelling, give it some to learn from."
        )
    scores: dict[str, float] = {}
    if reviewed := list(filter(is_reviewed, taught)):
        scores, doubts = cross_validate(lessons.languages, lessons.known, reviewed)
        warnings += doubts
    for warning in warnings:
        log.warning(warning)
    private = Census(tagged).identifying()
    say_left_out(private, "A speaker table can give it again.")
    return TaggedCorpus(
        without_attributes({talk.id: talk for talk in tagged}, private),
        +reading.skipped,
        +reading.choices,
        languages=names,
        sources=dict(zip(names, sources, strict=True)),
        scores=scores,
        warnings=[*Doubts(tagged).warnings(), *warnings],
        inputs=files_read(corpus, speakers, reading.conversations, reading.codes, *lessons.files),
    )


def _to_learn_from(
    talks: Sequence[Conversation], lessons: Lessons
) -> tuple[list[Conversation], list[str]]:
    """The conversations that someone has tagged or corrected, and what to warn of."""
    taught = list(filter(is_reviewed, talks))
    if corrected := [talk.id for talk in taught if has_guesses(talk)]:
        return taught, [
            f"Conversations with a correction count as right throughout: {listed(corrected, 5)}. "
            "If errors are left in them, the scores are too high."
        ]
    if lessons.tagged and not taught:
        return lessons.tagged, [
            "Every tag to learn from is the model's own guess, so there are no scores. If a "
            "conversation needed no correction, write yes in its checked column."
        ]
    return taught, []


def _sources(lessons: Lessons, taught: Sequence[Conversation]) -> list[list[str]]:
    """List each language's sources. A language with none is refused."""
    words: Counter[int] = Counter()
    for name, count in language_counts(taught).items():
        words[label_of(name, lessons.languages)] += count
    found = []
    for label, language in enumerate(lessons.languages):
        found.append(list(lessons.sources[language]))
        if words[label]:
            found[-1].append(f"{words[label]:,} tagged words")
        if not found[-1]:
            raise SociolectError(
                f'"{language}" has no public word frequencies. Check its code, or give '
                "--learn-from some tagged conversations, or a word list or a plain text in it."
            )
    return found
