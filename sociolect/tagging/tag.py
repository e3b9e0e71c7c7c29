"""Give each word of a corpus a language and a confidence."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import chain, permutations
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from sociolect.corpora import Conversation, Corpus, Reading
from sociolect.corpora.corpus import guesses
from sociolect.corpora.doubts import Doubts
from sociolect.corpora.ids import IdCheck
from sociolect.corpora.languages import (
    language_among,
    language_counts,
    languages_used,
    listed_languages,
)
from sociolect.corpora.privacy import Census, say_left_out, without_attributes
from sociolect.corpora.reading import files_read, find, spoken, stream_corpus
from sociolect.corpora.snapshots import Source
from sociolect.corpora.word_table import DOUBTFUL, check_table, write_to_correct
from sociolect.errors import SociolectError, listed
from sociolect.messages import own_messages
from sociolect.tagging.encoding import label_of
from sociolect.tagging.lessons import Lessons, Teaching
from sociolect.tagging.owners import (
    adopt,
    is_checked,
    is_corrected,
    without_default_tags,
    without_guesses,
)
from sociolect.tagging.scores import cross_validate
from sociolect.tagging.scripts import cut_into_words, script_names, scripts_of
from sociolect.tagging.tagger import Tagger
from sociolect.tagging.write_back import write_back

log = logging.getLogger(__name__)

_STRAY, _FAMILIAR = 0.01, 1e-6  # shares: of the talk, and of a language's frequencies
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
        """Write a `.csv` or `.xlsx` table of words to correct, which is a corpus too.

        Raises:
            SociolectError: If that would write over an input, or over someone's work.
        """
        path = Path(path).expanduser()
        check_table(path, self.inputs)
        conversations = list(self.conversations.values())
        languages = tuple(name.lower() for name in self.languages)
        by_use: Sequence[str] = languages
        if len(languages) > 2:
            by_use = languages_used(language_counts(conversations))
        pair = list(filter(None, (language_among(tag, languages) for tag in by_use)))[:2]
        mixtures = ["&".join(self.languages), *map("+".join, permutations(self.languages, 2))]
        spellings = {name.lower(): name for name in (*self.languages, *mixtures)}
        doubts_ids = self.reading.ids_are_assumed and IdCheck(conversations).problem()
        write_to_correct(path, conversations, pair, spellings, knows_people=not doubts_ids)
        return path

    def write_back(self, folder: str | PathLike[str]) -> list[Path]:
        """Copy the corpus's ELAN or CHAT files into a folder, with the tags as one more tier.

        Raises:
            SociolectError: If it has no such files, or a copy would replace someone's work.
        """
        if self.source is None:
            raise SociolectError("this corpus was given in memory, so it has no files to copy.")
        target = Path(folder).expanduser()
        return write_back(self.conversations, self.source, self.reading, target, self.inputs)

    def errors_in_doubtful(self) -> float | None:
        """The share of the wrong tags to expect among the doubtful ones, by their confidences."""
        risks = [(1 - sure, sure) for sure, guess in guesses(self.conversations.values()) if guess]
        total = sum(risk for risk, _ in risks)
        return sum(risk for risk, sure in risks if sure < DOUBTFUL) / total if total else None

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
    """Give each word a language. A person's tags are kept, and checked talk is learnt from.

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
    conversations = stream_corpus(corpus, speakers, reading, check_ids=False)
    read = without_default_tags(spoken(conversations, reading))
    read = sorted(map(cut_into_words, read), key=lambda talk: talk.id)
    talks, others = adopt(read, lessons.tagged)
    taught, warnings = _to_learn_from([*talks, *others], lessons)
    tagger = Tagger(lessons.languages, lessons.known, taught)
    sources = _sources(lessons, taught, tagger.scripts)
    words = Counter(chain.from_iterable(said.words for talk in talks for said in talk.utterances))
    _check_scripts(tagger, words)
    if (unknown := tagger.unknown_share(words)) > _UNKNOWN:
        warnings.append(
            f"{unknown:.0%} of the words are new to the tagger. If the talk has another language "
            "or another spelling, give it some to learn from."
        )
    scores: dict[str, float] = {}
    if taught:
        scores, doubts, tagger.calibration = cross_validate(tagger.languages, lessons.known, taught)
        warnings += doubts
    tagged = tagger.tag(list(map(without_guesses, talks)))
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
        source=find(fspath(corpus)) if isinstance(corpus, str | PathLike) else None,
        reading=reading,
        warnings=[*Doubts(tagged).warnings(), *warnings],
        inputs=files_read(corpus, speakers, reading.conversations, reading.codes, *lessons.files),
    )


def _to_learn_from(
    talks: Sequence[Conversation], lessons: Lessons
) -> tuple[list[Conversation], list[str]]:
    """The conversations that someone has tagged or checked, and what to say of the others."""
    taught = list(filter(is_checked, talks))
    how = "If you have checked one from end to end, write yes in its checked column."
    if partly := [talk.id for talk in talks if is_corrected(talk) and not is_checked(talk)]:
        kept = (
            f"Your corrections in {listed(partly, 5)} are kept, but not learnt from or scored on."
        )
        return taught, [f"{kept} {how}"]
    if lessons.tagged and not taught:
        return taught, [f"Every conversation to learn from has only the model's own guesses. {how}"]
    return taught, []


def _check_scripts(tagger: Tagger, words: Counter[str]) -> None:
    """Refuse unfamiliar talk that has next to nothing in the script of one of its languages."""
    used = Counter[str]()
    for word, count in words.items():
        for script in scripts_of(word):
            used[script] += count
    for language, scripts in tagger.scripts.items():
        absent = scripts and sum(used[script] for script in scripts) < _STRAY * words.total()
        if absent and tagger.unknown_share(words, _FAMILIAR) > _UNKNOWN:
            raise SociolectError(
                f"the frequencies of {language} are in {script_names(scripts)}, and this talk "
                f"isn't. Teach the tagger its spelling: give --learn-from {language}=PATH a text "
                "or a word list in that spelling, or give it some tagged conversations."
            )


def _sources(
    lessons: Lessons, taught: Sequence[Conversation], scripts: Mapping[str, Set[str]]
) -> list[list[str]]:
    """List each language's sources. One with none needs a script of its own, other than Latin."""
    words: Counter[int] = Counter()
    for name, count in language_counts(taught).items():
        words[label_of(name, lessons.languages)] += count
    found = []
    for label, language in enumerate(lessons.languages):
        found.append(list(lessons.sources[language]))
        if words[label]:
            found[-1].append(f"{words[label]:,} tagged words")
        others = set[str]().union(*(own for name, own in scripts.items() if name != language))
        if not found[-1] and scripts[language] and scripts[language].isdisjoint({*others, "Latn"}):
            found[-1].append("its script")
        if not found[-1]:
            raise SociolectError(
                f'"{language}" has no public word frequencies. Check its code, or give '
                "--learn-from some tagged conversations, or a word list or a plain text in it."
            )
    return found
