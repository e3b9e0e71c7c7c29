"""Split a labelled corpus into train, val and test, keeping each person in one where possible.

The unit that is divided is a *role*: one speaker in one conversation. Only a role's labels go into
its split. Every utterance stays in the corpus, as context.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from scipy.cluster.hierarchy import DisjointSet

from sociolect.corpora import Conversation
from sociolect.corpora.files import PARTS
from sociolect.corpora.people import participants
from sociolect.errors import SociolectError
from sociolect.splits.assignment import Fold
from sociolect.splits.given import (
    HELD_OUT,
    Split,
    SplitLists,
    complete_split,
    corpus_split,
    names_by_part,
    parts_by_name,
    split_from_lists,
)
from sociolect.splits.groups import MAX_GROUP_SHARE, MIN_GROUPS, previous_parts
from sociolect.splits.record import CorpusOverlap, TrainingCorpusRecord

_MAX_PERSON_SHARE = 1 / 2  # of the labels; with a more dominant person, people aren't held out
_MIN_DISTINCTIVE_WORDS = 15  # a role with so many words can be recognised by those alone
_ROLE_IN_MESSAGES = "conversation side"


@dataclass(frozen=True)
class SplitSettings:
    """Hold the settings that say how to split a labelled corpus.

    Attributes:
        lists: The value of `data.split`: the names of the conversations in any of `train`, `val`
            and `test`.
        lists_are_inherited: Whether those came with a trained model, and not from the user.
        fold: The cross-validation fold to test on. With one, `lists` only limit which conversations
            are used, and only if they include `train`.
        hold_out_people: Whether to keep each person in one split, where the corpus allows.
    """

    lists: SplitLists | None = None
    lists_are_inherited: bool = False
    fold: Fold | None = None
    hold_out_people: bool = True


@dataclass(frozen=True)
class TrainedModel:
    """Describe a trained model, so that a new split can avoid testing on its training data.

    The model is being scored or trained further.

    Attributes:
        record: The record of the corpus that it was trained on.
        fold: The fold that it was trained for, if any.
        scored_part: `val` or `test` if it is only being scored, and None if it is trained further.
    """

    record: TrainingCorpusRecord
    fold: Fold | None = None
    scored_part: str | None = None


class RoleSplit(NamedTuple):
    """Hold a corpus's train/val/test split, and its overlap with a model's training data.

    The unit that is assigned to a split is a role: one speaker in one conversation.

    Attributes:
        parts: Each role's split: `train`, `val` or `test`.
        method: How the roles were divided, in words such as "by person".
        overlap_warnings: A warning for each specified held-out split that has some of the model's
            training data.
        has_models_training: Whether the training split is the one that the model learns from. It
            may not be when a model is scored on another corpus.
    """

    parts: dict[str, str]
    method: str
    overlap_warnings: list[str]
    has_models_training: bool


class RoleGroups(NamedTuple):
    """Hold groups of roles, each of which must stay whole in train, validation or test.

    A role is one speaker in one conversation.

    Attributes:
        basis: What no two groups share: "person", "conversation", or "person and conversation".
        group_of: Each role's group, which is named after one of its people or conversations.
        sizes: Each group's number of labels.
    """

    basis: str
    group_of: Mapping[str, str]
    sizes: Counter[str]

    @property
    def n_labelled_groups(self) -> int:
        """Count the groups of speakers or conversations that have at least one labelled example."""
        return sum(size > 0 for size in self.sizes.values())

    def can_fill_folds(self, n_folds: int, max_share: float = 1) -> bool:
        """Return whether each of `n_folds` folds can get a labelled group, with none too large.

        A group is a set of speakers or conversations that must stay in one fold. None may have more
        than the proportion `max_share` of all the labels.
        """
        if self.n_labelled_groups < n_folds:
            return False
        return max(self.sizes.values()) <= max_share * self.sizes.total()


class _Proposal(NamedTuple):
    """Hold a draft train/val/test split, before earlier training data leaves val and test.

    That data is what an already trained model learnt from. `split` lists the "conversation/speaker"
    ids in each split.

    Attributes:
        method: How the corpus was divided, in words.
        given_parts: Those of `val` and `test` that the user or the corpus specified, which must
            stay exactly as they are.
    """

    split: Split
    method: str
    given_parts: tuple[str, ...] = ()


def role_name(conversation: str, speaker: str) -> str:
    """Return "conversation/speaker", the id of one speaker in one conversation (a role)."""
    return f"{conversation}/{speaker}"


def conversations_by_speaker(conversations: Mapping[str, Conversation]) -> dict[str, Conversation]:
    """Return each speaker's utterances in each conversation as a conversation of their own.

    The keys are "conversation/speaker". A model's training data is recorded in this form, so that
    it can be recognised later by its words, even if it has been renamed.
    """
    by_role = {}
    for name, conversation in conversations.items():
        for speaker in _speaker_codes(conversation):
            utterances = tuple(
                utterance for utterance in conversation.utterances if utterance.speaker == speaker
            )
            by_role[role_name(name, speaker)] = replace(conversation, utterances=utterances)
    return by_role


def recognise_roles(
    record: TrainingCorpusRecord, conversations: Mapping[str, Conversation]
) -> CorpusOverlap:
    """Find the roles (one speaker in one conversation) that were also in a model's own corpus.

    `record` identifies that corpus. The result lists the matching roles by the split that they were
    in, and says which the model was trained on. Anyone may say "Oh.", so a role with few words
    matches only if most of its conversation does too.
    """
    monologue_of = conversations_by_speaker(conversations)
    matches = record.recognise(monologue_of)
    role_lengths = {}
    conversation_lengths: Counter[str] = Counter()
    for name, monologue in monologue_of.items():
        role_lengths[name] = sum(len(utterance.words) for utterance in monologue.utterances)
        conversation_lengths[monologue.id] += role_lengths[name]

    def drop_coincidences(matched_roles: set[str]) -> set[str]:
        matched_lengths: Counter[str] = Counter()
        for name in matched_roles:
            matched_lengths[monologue_of[name].id] += role_lengths[name]
        mostly_matched_conversations = {
            conversation_id
            for conversation_id, length in matched_lengths.items()
            if 2 * length >= conversation_lengths[conversation_id]
        }
        return {
            name
            for name in matched_roles
            if role_lengths[name] >= _MIN_DISTINCTIVE_WORDS
            or monologue_of[name].id in mostly_matched_conversations
        }

    recognised_roles = drop_coincidences(matches.trained_on.union(*matches.split.values()))
    split = {
        part: [name for name in names if name in recognised_roles]
        for part, names in matches.split.items()
    }
    # A short role that keeps its training name needs only the support of matches in any part.
    with_training_names = matches.trained_on.intersection(record.names.get("train", ()))
    trained_on = drop_coincidences(matches.trained_on) | (with_training_names & recognised_roles)
    return CorpusOverlap(split, trained_on)


class RoleSplitter:
    """Assign each role (one speaker in one conversation) to training, validation or test.

    Roles are assigned in groups. Those of duplicate conversations are always in one group.

    Args:
        conversations: The corpus.
        label_counts: How many labels each role has.
        originals: For each conversation, the first that it duplicates, or else itself.
        settings: The user's settings for the split.
    """

    def __init__(
        self,
        conversations: Mapping[str, Conversation],
        label_counts: Counter[str],
        originals: Mapping[str, str],
        settings: SplitSettings,
    ) -> None:
        if settings.fold and "train" not in (settings.lists or ()):
            settings = replace(settings, lists=None)  # the folds take their place
        self._conversations = conversations
        self._originals = originals
        self._settings = settings
        self._given_split = self._read_given_split()
        if self._given_split:
            used_roles = parts_by_name(self._given_split)
            label_counts = Counter({name: label_counts[name] for name in used_roles})
        self._label_counts = label_counts
        self._by_both = self._group_roles(
            "person and conversation", by_person=True, by_conversation=True
        )
        self._by_person = self._group_roles("person", by_person=True, by_conversation=False)
        self._by_conversation = self._group_roles(
            "conversation", by_person=False, by_conversation=True
        )

    def choose_groups(self, n_folds: int | None = None, hold_out_people: bool = True) -> RoleGroups:
        """Choose whether to split by person and conversation, by person, or by conversation.

        Return the strictest of those groupings that has enough groups, none of which is too large.

        Args:
            n_folds: The number of cross-validation folds, if there are any.
            hold_out_people: Whether to keep each person in one split, where the corpus allows.
        """
        if hold_out_people:
            n_preferred = max(n_folds or 0, MIN_GROUPS)
            if self._by_both.can_fill_folds(n_preferred, MAX_GROUP_SHARE):
                return self._by_both
            if self._by_person.can_fill_folds(n_preferred, _MAX_PERSON_SHARE):
                return self._by_person
        n_needed = n_folds or len(PARTS)
        if not self._by_conversation.can_fill_folds(n_needed) and self._by_person.can_fill_folds(
            n_needed
        ):
            return self._by_person
        return self._by_conversation

    def split(self, model: TrainedModel | None = None) -> RoleSplit:
        """Assign each speaker in each conversation to training, validation or test.

        What `model` was trained on is kept out of validation and test, except where the user or the
        corpus specifies that split.
        """
        overlap = CorpusOverlap({}, set())
        if model:
            overlap = recognise_roles(model.record, self._conversations)
        proposal = self._propose_split(model, overlap)
        split = overlap.exclude_training_data(
            proposal.split, _ROLE_IN_MESSAGES, proposal.given_parts
        )

        has_models_training = True
        if model and model.scored_part:
            has_same_size = len(split["train"]) == len(model.record.names.get("train", ()))
            has_models_training = has_same_size and set(split["train"]) == set(
                overlap.split["train"]
            )
        return RoleSplit(
            parts=parts_by_name(split),
            method=proposal.method,
            overlap_warnings=overlap.overlap_warnings(split, _ROLE_IN_MESSAGES),
            has_models_training=has_models_training,
        )

    def _propose_split(self, model: TrainedModel | None, overlap: CorpusOverlap) -> _Proposal:
        """Draft a train/val/test split of the roles (each is one speaker in one conversation).

        `overlap` has the roles that were also in the corpus of `model`, an already trained model.
        The caller then removes its training data from val and test. The first rule that applies is
        used:

        1. When a trained model is evaluated, keep the split that it was trained with, unless the
           user lists the splits' members or asks for another cross-validation fold.
        2. Without cross-validation, use any split that the user lists or the corpus comes with.
        3. Make a new split, or new folds, keeping each group of roles together. A group shares a
           person or a conversation.
        """
        settings = self._settings
        fold = settings.fold
        has_another_fold = bool(model and fold and fold != model.fold)
        has_users_lists = bool(settings.lists) and not settings.lists_are_inherited and not fold
        if model and model.scored_part and not has_another_fold and not has_users_lists:
            return self._split_for_scoring(model.record, model.scored_part, overlap)
        if self._given_split and not fold:
            return self._use_given_split(self._given_split)
        previous_split = {} if has_another_fold else overlap.split
        return _Proposal(self._assign_groups(previous_split), self._describe_split_method())

    def _split_for_scoring(
        self, record: TrainingCorpusRecord, scored_part: str, overlap: CorpusOverlap
    ) -> _Proposal:
        """Draft the train/val/test split on which to evaluate an already trained model.

        What is split is roles: one speaker in one conversation. A different corpus from the model's
        own keeps its predefined split, if that includes `scored_part`. Otherwise, roles that were
        in the model's corpus keep the split that they had there. The rest follow the predefined
        split if this is the model's corpus and it has one, and else go to `scored_part`.

        Args:
            record: Identifies the corpus that the model was trained on.
            scored_part: The split to evaluate, `val` or `test`.
            overlap: The roles that are in both corpora, by their split in the model's.
        """
        is_models_corpus = any(
            set(overlap.split.get(part, ())) & set(record.names.get(part, ())) for part in HELD_OUT
        )
        given_split = self._given_split
        if not is_models_corpus and given_split and given_split.get(scored_part):
            return self._use_given_split(given_split)

        if is_models_corpus and given_split:
            default_parts = parts_by_name(given_split)
        else:
            default_parts = dict.fromkeys(self._used_roles(), scored_part)
        models_parts = parts_by_name(overlap.split)
        part_of = {name: models_parts.get(name, part) for name, part in default_parts.items()}
        method = (
            self._describe_split_method()
            if is_models_corpus
            else "by what the model has met before"
        )
        return _Proposal(names_by_part(part_of), method)

    def _use_given_split(self, given_split: Split) -> _Proposal:
        """Use the user's or the corpus's split, filling an empty val or test from training.

        Each empty one takes a fifth of the training data.
        """
        groups = self.choose_groups(hold_out_people=False)

        def divide(roles: list[str]) -> Split:
            group_of = {name: groups.group_of[name] for name in roles}
            sizes = {group: groups.sizes[group] for group in group_of.values()}
            part_of_group = _default_fold(len(sizes)).assign(sizes)
            return names_by_part({name: part_of_group[group] for name, group in group_of.items()})

        given_parts = tuple(part for part in HELD_OUT if given_split[part])
        if self._settings.lists and self._settings.lists_are_inherited:
            given_parts = ()  # the user didn't ask for these lists, so they must not leak
        return _Proposal(complete_split(given_split, divide), "by conversation", given_parts)

    def _assign_groups(self, previous_split: Split) -> Split:
        """Assign whole groups of roles (speakers in conversations) to train, val and test.

        A group stays where `previous_split` had it.
        """
        fold = self._settings.fold
        groups = self._groups_for_settings()
        part_of_group = previous_parts(groups.group_of, previous_split)
        n_needed = fold.count if fold else len(PARTS)
        if groups.n_labelled_groups < n_needed and not part_of_group:
            setting = "data.folds" if fold else "data.label"
            raise SociolectError(
                f"{setting}: splitting takes {n_needed} different speakers or conversations that "
                f"have labels, and the corpus has {groups.n_labelled_groups}."
            )
        new_group_sizes = {
            group: size for group, size in groups.sizes.items() if group not in part_of_group
        }
        part_of_group |= (fold or _default_fold(groups.n_labelled_groups)).assign(new_group_sizes)
        part_of = {name: part_of_group[groups.group_of[name]] for name in self._used_roles()}
        return names_by_part(part_of)

    def _groups_for_settings(self) -> RoleGroups:
        fold = self._settings.fold
        return self.choose_groups(fold.count if fold else None, self._settings.hold_out_people)

    def _describe_split_method(self) -> str:
        """Return a label for how the train/val/test split is made, such as "by person"."""
        if self._given_split and not self._settings.fold:
            return "by conversation"
        return f"by {self._groups_for_settings().basis}"

    def _used_roles(self) -> Iterable[str]:
        """List the "conversation/speaker" ids, without any that a specified split leaves out."""
        if self._given_split:
            return parts_by_name(self._given_split)
        return self._by_conversation.group_of

    def _read_given_split(self) -> Split | None:
        """Return the split that `data.split` or else the corpus specifies, or None if neither.

        It lists the "conversation/speaker" ids in each of `train`, `val` and `test`.
        """
        conversations = self._conversations
        lists = self._settings.lists
        split = split_from_lists(conversations, lists) if lists else corpus_split(conversations)
        if not split:
            return None
        return {
            part: [
                role_name(name, code)
                for name in names
                for code in _speaker_codes(conversations[name])
            ]
            for part, names in split.items()
        }

    def _group_roles(self, basis: str, by_person: bool, by_conversation: bool) -> RoleGroups:
        """Group the roles (speakers in conversations) that share a person or a conversation.

        `by_person` and `by_conversation` say which of the two links count, and `basis` names that
        choice.
        """
        linked_roles = DisjointSet()
        first_role_of_person: dict[str, str] = {}
        first_role_of_original: dict[str, str] = {}
        group_name_candidates = {}
        n_copies = Counter(self._originals.values())
        for name, conversation in self._conversations.items():
            original = self._originals[name]
            # A bystander would join conversations that have nobody else in common.
            main_people = participants(conversation) if by_person and by_conversation else None
            for speaker in _speaker_codes(conversation):
                member = role_name(name, speaker)
                person = conversation.person(speaker)
                linked_roles.add(member)
                group_name_candidates[member] = name if by_conversation else person
                if by_person and (main_people is None or person in main_people):
                    linked_roles.merge(member, first_role_of_person.setdefault(person, member))
                if by_conversation or n_copies[original] > 1:
                    linked_roles.merge(member, first_role_of_original.setdefault(original, member))

        group_of: dict[str, str] = {}
        sizes: Counter[str] = Counter()
        for members in linked_roles.subsets():
            group = min(group_name_candidates[member] for member in members)
            group_of.update(dict.fromkeys(members, group))
            sizes[group] += sum(self._label_counts[member] for member in members)
        return RoleGroups(basis, group_of, sizes)


def _speaker_codes(conversation: Conversation) -> Iterable[str]:
    """List the codes of those who speak in a conversation, in the order that they first do."""
    return dict.fromkeys(utterance.speaker for utterance in conversation.utterances)


def _default_fold(n_groups: int) -> Fold:
    """Return the cross-validation fold that gives a 60:20:20 train/val/test split.

    `n_groups` counts the groups of speakers or conversations that can't be divided. With under
    five, the proportions are the nearest possible. The first folds get the largest groups, so the
    last two are the ones held out.
    """
    n_folds = min(max(n_groups, len(PARTS)), MIN_GROUPS)
    return Fold(count=n_folds, number=n_folds - 2)
