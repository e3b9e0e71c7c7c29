"""Divide a switch corpus's conversations into training, validation and test."""

import logging
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from math import isqrt

import numpy as np

from sociolect.codeswitch.data.boundaries import boundaries
from sociolect.corpora import Conversation
from sociolect.corpora.files import PARTS
from sociolect.corpora.languages import language_counts, match_language, switch_labels
from sociolect.errors import SociolectError, format_list
from sociolect.mixing.measures import m_index
from sociolect.splits.assignment import Fold, assign_groups
from sociolect.splits.given import (
    HELD_OUT,
    Split,
    SplitLists,
    complete_split,
    corpus_split,
    names_any_conversation,
    names_by_part,
    parts_by_name,
    split_from_lists,
)
from sociolect.splits.groups import connected_groups, previous_parts
from sociolect.splits.record import TrainingCorpusRecord

log = logging.getLogger(__name__)

_SIXTY_TWENTY_TWENTY = ("train", "val", "test", "train", "train")


class ConversationSplitter:
    """Assign each conversation to the training, validation or test split.

    No seed is involved, so runs of any seed share a split.

    Args:
        conversations: The corpus.
        languages: The two languages that the switches are between.
        originals: The conversation that each one duplicates. An assigned split keeps duplicates
            together.
        stored: The record of the corpus of the run that is being evaluated or resumed, if any.
        earlier: The record of the corpus of the model that a new fit starts from, if any.

    Attributes:
        overlap: The conversations that were in either of those models' corpora.
    """

    def __init__(
        self,
        conversations: Mapping[str, Conversation],
        languages: Sequence[str],
        originals: Mapping[str, str],
        stored: TrainingCorpusRecord | None = None,
        earlier: TrainingCorpusRecord | None = None,
    ) -> None:
        self._conversations = conversations
        self._languages = languages
        self._originals = {name: originals.get(name, name) for name in conversations}
        self._stored = stored
        record = stored or earlier or TrainingCorpusRecord()
        self.overlap = record.recognise(conversations)

    def split(self, lists: SplitLists | None, lists_are_inherited: bool = False) -> Split:
        """Divide the corpus into training, validation and test, by the first rule that applies.

        1. `lists` of conversations, unless they only repeat an evaluated or resumed run's split.
        2. That run's stored split, if this is its corpus.
        3. The split that the corpus comes with.
        4. A stratified 60:20:20 assignment.

        Args:
            lists: The value of `data.split`. Training has the rest, unless it is listed too.
            lists_are_inherited: Whether they came with a trained model, and not from the user.
        """
        if lists and not self._lists_match_stored_split(lists):
            split = split_from_lists(self._conversations, lists)
            fixed_parts = () if lists_are_inherited else HELD_OUT
            return self._exclude_training_data(split, fixed_parts)
        if self._stored and self._is_the_runs_corpus(self._stored):
            if self._stored.lists_only_training:
                return self._split_that_trains_on(self._stored.names["train"])
            return self._stored_split(self._stored.names)
        if self._stored:
            log.warning("This has none of the run's held-out conversations: it is another corpus.")
        corpus_parts = corpus_split(self._conversations)
        if corpus_parts and (corpus_parts["train"] or self._stored):
            split = complete_split(corpus_parts, self._assign)
            return self._exclude_training_data(
                split, [part for part in HELD_OUT if corpus_parts[part]]
            )
        return self._exclude_training_data(self._assign(self._conversations, self.overlap.split))

    def fold(self, fold: Fold, lists: SplitLists | None) -> Split:
        """Return a cross-validation split: test on `fold`, validate on the next, train on the rest.

        The folds have about equally many switches. `lists` is the setting `data.split`, which names
        conversations by split. If it has `train`, only the conversations that it names are used.
        """
        conversations = self._conversations
        if lists and "train" in lists:
            listed_names = parts_by_name(split_from_lists(conversations, lists))
            conversations = {name: conversations[name] for name in listed_names}
        elif lists:
            log.info("The folds take the place of data.split.")
        group_of = connected_groups(conversations, self._originals, min_groups=fold.count)
        switch_counts: Counter[str] = Counter()
        for name, group in group_of.items():
            labels = switch_labels(conversations[name], self._languages)
            switch_counts[group] += sum(map(bool, labels))
        n_groups_with_switches = sum(count > 0 for count in switch_counts.values())
        if n_groups_with_switches < fold.count:
            raise SociolectError(
                f"data.folds is {fold.count}, and only {n_groups_with_switches} different "
                "conversations have anything to predict. Use fewer folds."
            )
        part_of_group = fold.assign(switch_counts)
        split = names_by_part({name: part_of_group[group] for name, group in group_of.items()})
        return self._exclude_training_data(split)

    def _exclude_training_data(self, split: Split, given_parts: Collection[str] = ()) -> Split:
        """Move conversations that a loaded model was trained on from val and test to train.

        The splits named in `given_parts` are left as they are.
        """
        return self.overlap.exclude_training_data(split, "conversation", given_parts)

    def _lists_match_stored_split(self, lists: SplitLists) -> bool:
        """Check whether the given train, val or test lists only repeat the run's stored split."""
        if not self._stored:
            return False
        stored_names = self._stored.names
        return all(set(names) == set(stored_names.get(part, ())) for part, names in lists.items())

    def _is_the_runs_corpus(self, record: TrainingCorpusRecord) -> bool:
        """Check whether the corpus has any of a trained run's validation or test conversations.

        For a run that recorded only its training split, any conversation of that split will do.
        """
        parts = ("train",) if record.lists_only_training else HELD_OUT
        names = {part: self.overlap.split.get(part, []) for part in parts}
        return names_any_conversation(names, self._conversations)

    def _assign(self, names: Collection[str], previous_split: Split | None = None) -> Split:
        """Assign conversations to train, val and test, keeping linked ones together.

        Duplicates are linked, and so are conversations that share a speaker, where the corpus
        allows. A linked group stays where `previous_split` had it.
        """
        conversations = {name: self._conversations[name] for name in names}
        group_of = connected_groups(conversations, self._originals)
        if len(set(group_of.values())) < len(PARTS):  # too few to divide in any other way
            group_of = {name: name for name in names}
        part_of_group = previous_parts(group_of, previous_split or {})
        new_groups = set(group_of.values()) - part_of_group.keys()
        first_members = {name: conversations[name] for name in new_groups}
        part_of_group |= assign_stratified_splits(first_members, self._languages)
        return names_by_part({name: part_of_group[group] for name, group in group_of.items()})

    def _stored_split(self, stored_names: Split) -> Split:
        """Return the train/val/test split that a trained run saved, applied to the current corpus.

        `stored_names` has each split's conversation names. Warn of conversations that the corpus
        has gained or lost since.
        """
        run_split = self.overlap.split
        names_in_run = parts_by_name(run_split)
        new_names = [name for name in self._conversations if name not in names_in_run]
        if new_names:
            log.warning(
                f"Left out {len(new_names):,} conversations that the run's split lacks: "
                f"{format_list(new_names)}."
            )
        split = {
            part: [name for name in run_split[part] if name in self._conversations]
            for part in PARTS
        }
        for part, names in split.items():
            lost_count = len(stored_names[part]) - len(names)
            if lost_count > 0:
                lost = format_list(sorted(set(stored_names[part]) - set(names)))
                log.warning(f"The corpus has lost {lost_count:,} {part} conversations: {lost}.")
        return split

    def _split_that_trains_on(self, training_names: Sequence[str]) -> Split:
        """Recompute the train/val/test split of an old run that stored only its training names.

        Raise an error if the recomputed training split differs from `training_names`.
        """
        part_of = assign_stratified_splits(self._conversations, self._languages)
        split = {
            part: [name for name in self._conversations if part_of[name] == part] for part in PARTS
        }
        if split["train"] != training_names:
            raise SociolectError(
                "the corpus has changed since this run was trained, and the run is too old to hold "
                "its split. Give its corpus as it was, or list val and test in data.split."
            )
        return split


def assign_stratified_splits(
    conversations: Mapping[str, Conversation], languages: Sequence[str]
) -> dict[str, str]:
    """Map each conversation's name to `train`, `val` or `test`, in the ratio 60:20:20.

    The split is stratified on switch rate within bands of M-index, which measures how evenly the
    two languages are used.
    """
    names = sorted(
        conversations, key=lambda name: (-_m_index(conversations[name], languages), name)
    )
    fold_count = len(_SIXTY_TWENTY_TWENTY)
    band_size = fold_count * max(1, isqrt(len(names) // fold_count))
    ranks = np.arange(len(names))
    bands = ranks // band_size
    rates = np.array([_switch_rate(conversations[name], languages) for name in names])
    # The bands alternate in direction, so that no part always gets the higher rate.
    signed_rates = np.where(bands % 2 == 0, -rates, rates)
    parts = assign_groups(_SIXTY_TWENTY_TWENTY, sort_keys=[bands, signed_rates, ranks])
    return dict(zip(names, parts.tolist(), strict=True))


def _switch_rate(conversation: Conversation, languages: Sequence[str]) -> float:
    all_boundaries = boundaries(conversation, languages)
    return sum(bool(boundary.switch) for boundary in all_boundaries) / len(all_boundaries)


def _m_index(conversation: Conversation, languages: Sequence[str]) -> float:
    """Compute a conversation's M-index, which is 0 for one language and 1 for an even mix."""
    word_counts: Counter[str | None] = Counter()
    for tag, count in language_counts([conversation]).items():
        word_counts[match_language(tag, tuple(languages))] += count
    counts = np.array([[word_counts[language] for language in languages]])
    return float(m_index(counts / counts.sum())[0]) if counts.any() else 0.0
