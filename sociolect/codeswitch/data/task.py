"""A corpus made ready for the switch task, whatever model reads it."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Literal

import numpy as np

from sociolect.arrays import Ints
from sociolect.codeswitch.data.boundaries import Boundary, boundaries
from sociolect.codeswitch.data.lexicon import Lexicon, out_of_fold
from sociolect.codeswitch.data.protocols import PER_UTTERANCE, chances, read_points, sample
from sociolect.codeswitch.data.splits import ConversationSplitter
from sociolect.corpora import Conversation
from sociolect.corpora.copies import originals_of
from sociolect.corpora.files import PARTS
from sociolect.corpora.languages import choose_languages, language_counts
from sociolect.corpora.people import participants
from sociolect.errors import SociolectError, listed
from sociolect.results.evidence import (
    About,
    Evidence,
    interval_warnings,
    known_people_warnings,
    language_title,
    people_warnings,
)
from sociolect.splits.assignment import Fold
from sociolect.splits.given import SplitLists
from sociolect.splits.record import TrainingCorpusRecord
from sociolect.tagging.owners import without_false_tags

log = logging.getLogger(__name__)

Protocol = Literal["sampled", "every"]


class SwitchTask:
    """The language pair, the split, and each part's labelled boundaries.

    Args:
        conversations: The corpus. Its talk without language tags is left out, and counted.
        languages: The pair; by default, the two most used.
        split: The names of the conversations in some parts.
        split_is_inherited: Whether those came with a trained model, and not from the user.
        per_utterance: How many non-switches the sampled protocol draws from an utterance.
        stored: A run's corpus, if one is being evaluated or resumed.
        earlier: The corpus of the model that a new fit starts from, if any.
        fold: The fold to test on, in place of the split.

    Attributes:
        originals: For each conversation, the first that it is a copy of, or else itself.
    """

    def __init__(
        self,
        conversations: Mapping[str, Conversation],
        languages: Sequence[str] | None = None,
        split: SplitLists | None = None,
        *,
        split_is_inherited: bool = False,
        per_utterance: int = PER_UTTERANCE,
        stored: TrainingCorpusRecord | None = None,
        earlier: TrainingCorpusRecord | None = None,
        fold: Fold | None = None,
    ) -> None:
        self.per_utterance = per_utterance
        counts = language_counts(conversations.values())
        self.languages = choose_languages(counts, languages, "data.languages")
        if len(self.languages) < 2:
            raise SociolectError(
                "data.corpus has no switches to learn from: its words are tagged "
                f"{''.join(self.languages) or 'with no language'} only. "
                "sociolect tag gives each word a language; or mark them, as casa@s:spa."
            )
        self.conversations = _tagged_talk(without_false_tags(conversations, self.languages))
        self.originals = originals_of(self.conversations.values())
        # Lists may name an untagged conversation. An assigned split must not count on one.
        divided = conversations if split or stored else self.conversations
        splitter = ConversationSplitter(divided, self.languages, self.originals, stored, earlier)
        parts = splitter.fold(fold, split) if fold else splitter.split(split, split_is_inherited)
        self.split = {
            part: [name for name in names if name in self.conversations]
            for part, names in parts.items()
        }
        self.overlap_warnings = splitter.recognised.overlap_warnings(self.split, "conversation")

    def every(self, part: str) -> list[Boundary]:
        """All boundaries of `train`, `val` or `test`."""
        names = self.split[part]
        if not names:
            raise SociolectError(
                f"data.split: the {part} split is empty. Each of train, val and test needs a "
                f"tagged conversation, and the corpus has {len(self.conversations)}."
            )
        found = [b for name in names for b in boundaries(self.conversations[name], self.languages)]
        if not any(boundary.switch for boundary in found):
            raise SociolectError(
                f"data.corpus has no switches between {' and '.join(self.languages)} in its "
                f"{part} split. Check data.languages and data.split."
            )
        return found

    def evaluation(self, part: str, protocol: Protocol, points: Path | None) -> list[Boundary]:
        """The boundaries that a part is scored on. They don't depend on a run's seed."""
        every = self.every(part)
        if points:
            return read_points(points, every, part)
        return sample(every, Random(0), self.per_utterance) if protocol == "sampled" else every

    def chances(self, part: str) -> list[float]:
        """For each of a part's boundaries, its chance of being sampled."""
        return chances(self.every(part), self.per_utterance)

    def lexicon_for(self, name: str) -> Lexicon:
        """A lexicon of training conversations that doesn't hold this one."""
        whole, without_each = self._lexicons
        return without_each.get(name, whole)

    @property
    def lexicon(self) -> Lexicon:
        """The lexicon of all the training conversations."""
        return self._lexicons[0]

    @cached_property
    def evidence(self) -> Evidence:
        """Whose talk each boundary is, in the order of the conversations."""
        part_of = {name: PARTS.index(part) for part, names in self.split.items() for name in names}
        numbers = {name: number for number, name in enumerate(self.conversations)}
        people: dict[str, int] = {}
        rows, words = [], []
        for name, talk in self.conversations.items():
            place = numbers[name], numbers[self.originals[name]], part_of.get(name, -1)
            for said in talk.utterances:
                rows.append((people.setdefault(talk.person(said.speaker), len(people)), *place))
                words.append(len(said.words))
        speaker, conversation, family, part = np.repeat(np.array(rows), words, axis=0).T
        return Evidence("boundaries", {"speakers": speaker}, conversation, family, part)

    def rows(self, examples: Iterable[Boundary]) -> Ints:
        """Find some boundaries' rows in `evidence`."""
        starts, total = {}, 0
        for name, talk in self.conversations.items():
            for said in talk.utterances:
                starts[name, said.number], total = total, total + len(said.words)
        return np.array([starts[b.conversation, b.utterance] + b.words - 1 for b in examples], int)

    def warnings(self, part: str, examples: Sequence[Boundary]) -> list[str]:
        """List the reasons to doubt the scores on some of a part's boundaries."""
        evidence = self.evidence
        words = evidence.amounts(np.flatnonzero(evidence.part >= 0), "speakers")
        switches = self.rows(boundary for boundary in examples if boundary.switch)
        learnt, scored = (
            set[str]().union(*(participants(self.conversations[name]) for name in self.split[own]))
            for own in ("train", part)
        )
        return [
            *people_warnings("speakers", "words", {"the corpus": words}),
            *interval_warnings(np.bincount(evidence.family[switches]), part),
            *evidence.copy_warnings(),
            *self.overlap_warnings,
            *known_people_warnings(learnt, scored, part),
        ]

    def about(self, corpus: str, part: str, examples: Sequence[Boundary], listed: bool) -> About:
        """Describe the corpus, and how a part's examples were chosen; `listed` if by a table."""
        holds = f"Its speakers switch between {' and '.join(map(language_title, self.languages))}."
        about = self.evidence.about(corpus, holds, "by conversation", self.rows(examples), part)
        every = self.every(part)
        scored, running = (fmean(bool(b.switch) for b in own) for own in (examples, every))
        shares = f"so {scored:.0%} are switches, against {running:.1%} in running speech."
        if len(examples) == len(every):
            chosen = "They are all the boundaries of those conversations."
        elif listed:
            chosen = f"They come from a fixed list, {shares}"
        else:
            chosen = (
                "They are a sample: every switch, and some other boundaries of utterances in one "
                f"language, {shares}"
            )
        figures = {
            "share of switches among those": scored,
            "share of switches in running speech": running,
        }
        return About(about.corpus, f"{about.text} {chosen}", {**about.figures, **figures})

    @cached_property
    def _lexicons(self) -> tuple[Lexicon, dict[str, Lexicon]]:
        return out_of_fold([self.conversations[n] for n in self.split["train"]], self.languages)


def _tagged_talk(conversations: Mapping[str, Conversation]) -> dict[str, Conversation]:
    """The conversations without their untagged utterances, which would pass for monolingual."""
    kept, untagged, utterances = {}, [], 0
    for name, talk in conversations.items():
        if tagged := tuple(said for said in talk.utterances if any(said.languages)):
            kept[name] = replace(talk, utterances=tagged)
            utterances += len(talk.utterances) - len(tagged)
        else:
            untagged.append(name)
    if untagged:
        log.warning(
            f"Left out {len(untagged):,} conversations with no language tags: {listed(untagged)}."
        )
    if utterances:
        log.warning(f"Left out {utterances:,} untagged utterances of tagged conversations.")
    if uniform := [name for name, talk in kept.items() if len(language_counts([talk])) == 1]:
        log.warning(f"{len(uniform):,} conversations count as monolingual: {listed(uniform)}.")
    return kept
