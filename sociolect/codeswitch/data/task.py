"""Prepare a corpus for the switch task: its language pair, its split and its examples."""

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
from sociolect.codeswitch.data.lexicon import Lexicon, build_out_of_fold_lexicons
from sociolect.codeswitch.data.protocols import (
    NON_SWITCHES_PER_UTTERANCE,
    read_listed_boundaries,
    sample_boundaries,
    sampling_probabilities,
)
from sociolect.codeswitch.data.splits import ConversationSplitter
from sociolect.corpora import Conversation
from sociolect.corpora.duplicates import first_duplicate_ids
from sociolect.corpora.files import PARTS
from sociolect.corpora.languages import choose_languages, language_counts
from sociolect.corpora.people import participants
from sociolect.errors import SociolectError, format_list
from sociolect.results.evidence import (
    DataDescription,
    RowSources,
    few_people_warnings,
    interval_warnings,
    language_title,
    speaker_overlap_warnings,
)
from sociolect.splits.assignment import Fold
from sociolect.splits.given import SplitLists
from sociolect.splits.record import TrainingCorpusRecord
from sociolect.tagging.tag_origins import without_false_header_tags

log = logging.getLogger(__name__)

EvaluationProtocol = Literal["sampled", "every"]

_NO_PART = -1  # in `RowSources.part`, for a conversation that the split leaves out


class SwitchTask:
    """Hold the data for switch prediction: two languages, a split, and labelled word boundaries.

    Args:
        conversations: The corpus. Utterances without language tags are left out, with a warning.
        languages: The pair; by default, the two most used.
        split: The names of the conversations in any of `train`, `val` and `test`.
        split_is_inherited: Whether `split` came with a trained model, and not from the user.
        per_utterance: How many non-switches to draw from an utterance, when boundaries are sampled.
        stored: The record of a run's corpus, if the run is being evaluated or resumed.
        earlier: The record of the corpus of the model that a new fit starts from, if any.
        fold: The fold to test on, in place of the split.

    Attributes:
        originals: For each conversation, the first that it duplicates, or else itself.
    """

    def __init__(
        self,
        conversations: Mapping[str, Conversation],
        languages: Sequence[str] | None = None,
        split: SplitLists | None = None,
        *,
        split_is_inherited: bool = False,
        per_utterance: int = NON_SWITCHES_PER_UTTERANCE,
        stored: TrainingCorpusRecord | None = None,
        earlier: TrainingCorpusRecord | None = None,
        fold: Fold | None = None,
    ) -> None:
        """Choose the two languages, drop untagged utterances, and split into train, val and test.

        Raise `SociolectError` if the corpus is tagged with fewer than two languages. The class's
        docstring describes the arguments.
        """
        self.per_utterance = per_utterance
        tag_counts = language_counts(conversations.values())
        self.languages = choose_languages(tag_counts, languages, "data.languages")
        if len(self.languages) < 2:
            raise SociolectError(
                "data.corpus has no switches to learn from: its words are tagged "
                f"{''.join(self.languages) or 'with no language'} only. "
                "sociolect tag gives each word a language; or mark them, as casa@s:spa."
            )
        self.conversations = _drop_untagged(
            without_false_header_tags(conversations, self.languages)
        )
        self.originals = first_duplicate_ids(self.conversations.values())

        # Lists may name an untagged conversation. An assigned split must not count on one.
        conversations_to_split = conversations if split or stored else self.conversations
        splitter = ConversationSplitter(
            conversations_to_split, self.languages, self.originals, stored=stored, earlier=earlier
        )
        parts = splitter.fold(fold, split) if fold else splitter.split(split, split_is_inherited)
        self.split = {
            part: [name for name in names if name in self.conversations]
            for part, names in parts.items()
        }
        self.overlap_warnings = splitter.overlap.overlap_warnings(self.split, "conversation")

    def all_boundaries(self, part: str) -> list[Boundary]:
        """Return all word boundaries of `train`, `val` or `test`; raise if none is a switch."""
        names = self.split[part]
        if not names:
            raise SociolectError(
                f"data.split: the {part} split is empty. Each of train, val and test needs a "
                f"tagged conversation, and the corpus has {len(self.conversations)}."
            )
        all_boundaries = []
        for name in names:
            all_boundaries += boundaries(self.conversations[name], self.languages)
        if not any(boundary.switch for boundary in all_boundaries):
            raise SociolectError(
                f"data.corpus has no switches between {' and '.join(self.languages)} in its "
                f"{part} split. Check data.languages and data.split."
            )
        return all_boundaries

    def scored_boundaries(
        self, part: str, protocol: EvaluationProtocol, points: Path | None
    ) -> list[Boundary]:
        """Return the word boundaries on which the train, val or test split is scored.

        They are those that the table `points` lists, if it is given. Otherwise the protocol
        `sampled` takes every switch and a sample of the non-switches, and `every` takes them all.
        None of this depends on a run's seed.
        """
        all_boundaries = self.all_boundaries(part)
        if points:
            return read_listed_boundaries(points, all_boundaries, part)
        if protocol == "sampled":
            return sample_boundaries(all_boundaries, Random(0), self.per_utterance)
        return all_boundaries

    def sampling_probabilities(self, part: str) -> list[float]:
        """Return the probability that each word boundary of `train`, `val` or `test` is sampled.

        The sample has every switch, and some non-switches from monolingual utterances.
        """
        return sampling_probabilities(self.all_boundaries(part), self.per_utterance)

    def lexicon_for(self, name: str) -> Lexicon:
        """Return the training data's word and n-gram counts, without the named conversation's.

        For a training conversation these are out-of-fold counts, so that its own labels can't leak
        into its features. Any other conversation gets the full lexicon.
        """
        full_lexicon, out_of_fold_lexicons = self._lexicons
        return out_of_fold_lexicons.get(name, full_lexicon)

    @property
    def lexicon(self) -> Lexicon:
        """Return the training data's counts of words' languages and of what follows n-grams."""
        full_lexicon, _ = self._lexicons
        return full_lexicon

    @cached_property
    def row_sources(self) -> RowSources:
        """Return each word boundary's speaker, conversation and data split, in corpus order.

        Reports use these to say how many people and conversations a score rests on.
        """
        part_numbers = {
            name: PARTS.index(part) for part, names in self.split.items() for name in names
        }
        conversation_numbers = {name: number for number, name in enumerate(self.conversations)}
        person_numbers: dict[str, int] = {}
        utterance_rows = []
        word_counts = []
        for name, conversation in self.conversations.items():
            conversation_number = conversation_numbers[name]
            original_number = conversation_numbers[self.originals[name]]
            part_number = part_numbers.get(name, _NO_PART)
            for utterance in conversation.utterances:
                person = conversation.person(utterance.speaker)
                person_number = person_numbers.setdefault(person, len(person_numbers))
                utterance_rows.append(
                    (person_number, conversation_number, original_number, part_number)
                )
                word_counts.append(len(utterance.words))
        boundary_rows = np.repeat(np.array(utterance_rows), word_counts, axis=0)
        people, conversations, originals, parts = boundary_rows.T
        return RowSources("boundaries", {"speakers": people}, conversations, originals, parts)

    def rows(self, examples: Iterable[Boundary]) -> Ints:
        """Return each given word boundary's index among all the corpus's boundaries, in order.

        These are the row numbers in `self.row_sources`, which has each boundary's speaker,
        conversation and split.
        """
        first_row_of = {}
        n_rows = 0
        for name, conversation in self.conversations.items():
            for utterance in conversation.utterances:
                first_row_of[name, utterance.number] = n_rows
                n_rows += len(utterance.words)
        rows = [
            first_row_of[boundary.conversation, boundary.utterance] + boundary.words - 1
            for boundary in examples
        ]
        return np.array(rows, int)

    def warnings(self, part: str, examples: Sequence[Boundary]) -> list[str]:
        """List warnings about the scores on `examples`, such as too few speakers or leaked data.

        `part` is the split that the examples come from: `train`, `val` or `test`.
        """
        evidence = self.row_sources
        used_rows = np.flatnonzero(evidence.part != _NO_PART)
        words_per_person = evidence.rows_per_person(used_rows, "speakers")
        switch_rows = self.rows(boundary for boundary in examples if boundary.switch)
        switches_per_cluster = np.bincount(evidence.duplicate_group[switch_rows])
        return [
            *few_people_warnings("speakers", "words", {"the corpus": words_per_person}),
            *interval_warnings(switches_per_cluster, part),
            *evidence.duplicate_conversation_warnings(),
            *self.overlap_warnings,
            *speaker_overlap_warnings(self._people_in("train"), self._people_in(part), part),
        ]

    def describe_data(
        self, corpus: str, part: str, examples: Sequence[Boundary], listed: bool
    ) -> DataDescription:
        """Return a report's description of the corpus and of the examples that were scored.

        An example is a point after a word (a boundary) at which a code-switch is predicted. The
        result has the corpus's title, a paragraph that says how the examples were chosen, and
        named figures, such as the proportion that are switches.

        Args:
            corpus: The corpus's name.
            part: The split that is scored, such as `test`.
            examples: The boundaries that it is scored on.
            listed: Whether the examples were read from a table file, instead of being sampled.
        """
        language_names = " and ".join(map(language_title, self.languages))
        summary = f"Its speakers switch between {language_names}."
        about = self.row_sources.about(
            corpus, summary, "by conversation", self.rows(examples), part
        )

        all_boundaries = self.all_boundaries(part)
        example_rate = _switch_rate(examples)
        overall_rate = _switch_rate(all_boundaries)
        rates = f"so {example_rate:.0%} are switches, against {overall_rate:.1%} in running speech."
        if len(examples) == len(all_boundaries):
            selection = "They are all the boundaries of those conversations."
        elif listed:
            selection = f"They come from a fixed list, {rates}"
        else:
            selection = (
                "They are a sample: every switch, and some other boundaries of utterances in one "
                f"language, {rates}"
            )
        figures = {
            **about.figures,
            "share of switches among those": example_rate,
            "share of switches in running speech": overall_rate,
        }
        return DataDescription(about.corpus, f"{about.text} {selection}", figures)

    def _people_in(self, part: str) -> set[str]:
        people: set[str] = set()
        for name in self.split[part]:
            people.update(participants(self.conversations[name]))
        return people

    @cached_property
    def _lexicons(self) -> tuple[Lexicon, dict[str, Lexicon]]:
        """Return the full training lexicon, and the out-of-fold lexicons by conversation id.

        A lexicon holds counts of each word's languages, and of what follows each n-gram.
        """
        training_conversations = [self.conversations[name] for name in self.split["train"]]
        return build_out_of_fold_lexicons(training_conversations, self.languages)


def _switch_rate(examples: Iterable[Boundary]) -> float:
    return fmean(bool(boundary.switch) for boundary in examples)


def _drop_untagged(conversations: Mapping[str, Conversation]) -> dict[str, Conversation]:
    """Drop the utterances that have no language tags, because they would pass for monolingual."""
    tagged_conversations = {}
    untagged_names = []
    n_dropped_utterances = 0
    for name, conversation in conversations.items():
        tagged_utterances = tuple(
            utterance for utterance in conversation.utterances if any(utterance.languages)
        )
        if tagged_utterances:
            tagged_conversations[name] = replace(conversation, utterances=tagged_utterances)
            n_dropped_utterances += len(conversation.utterances) - len(tagged_utterances)
        else:
            untagged_names.append(name)
    monolingual_names = [
        name
        for name, conversation in tagged_conversations.items()
        if len(language_counts([conversation])) == 1
    ]

    if untagged_names:
        log.warning(
            f"Left out {len(untagged_names):,} conversations with no language tags: "
            f"{format_list(untagged_names)}."
        )
    if n_dropped_utterances:
        log.warning(
            f"Left out {n_dropped_utterances:,} untagged utterances of tagged conversations."
        )
    if monolingual_names:
        log.warning(
            f"{len(monolingual_names):,} conversations count as monolingual: "
            f"{format_list(monolingual_names)}."
        )
    return tagged_conversations
