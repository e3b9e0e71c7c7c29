"""Divide a labelled corpus into training, validation and test, by whole people where possible.

What is divided is *roles*: one speaker in one conversation. Every utterance stays as context.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from scipy.cluster.hierarchy import DisjointSet

from sociolect.corpora import Conversation
from sociolect.corpora.files import PARTS
from sociolect.corpora.people import participants
from sociolect.errors import SociolectError
from sociolect.splits.assignment import Fold
from sociolect.splits.given import (
    Split,
    SplitLists,
    by_part,
    corpus_split,
    named_split,
    parts_by_name,
    with_every_part,
)
from sociolect.splits.groups import MAX_GROUP_SHARE, MIN_GROUPS
from sociolect.splits.record import Recognised, TrainingCorpusRecord

_MAX_PERSON_SHARE = 1 / 2  # of the labels
_MIN_DISTINCTIVE_WORDS = 15


def role(conversation: str, speaker: str) -> str:
    """Name one speaker in one conversation."""
    return f"{conversation}/{speaker}"


def monologues(conversations: Mapping[str, Conversation]) -> dict[str, Conversation]:
    """Collect each role's utterances, by which a model recognises it under any name."""
    by_role = {}
    for name, conversation in conversations.items():
        for speaker in _speakers(conversation):
            utterances = tuple(said for said in conversation.utterances if said.speaker == speaker)
            by_role[role(name, speaker)] = replace(conversation, utterances=utterances)
    return by_role


def recognise_roles(
    record: TrainingCorpusRecord, conversations: Mapping[str, Conversation]
) -> Recognised:
    """Find the roles that a model's corpus had.

    Anyone may say "Oh.", so a short role counts only if most of its conversation is recognised too.
    """
    by_role = monologues(conversations)
    recognised = record.recognise(by_role)
    word_counts = {
        name: sum(len(utterance.words) for utterance in monologue.utterances)
        for name, monologue in by_role.items()
    }
    conversation_sizes: Counter[str] = Counter()
    for name, monologue in by_role.items():
        conversation_sizes[monologue.id] += word_counts[name]

    def certain_of(names: set[str]) -> set[str]:
        matched_words: Counter[str] = Counter()
        for name in names:
            matched_words[by_role[name].id] += word_counts[name]
        return {
            name
            for name in names
            if word_counts[name] >= _MIN_DISTINCTIVE_WORDS
            or 2 * matched_words[by_role[name].id] >= conversation_sizes[by_role[name].id]
        }

    certain = certain_of(recognised.learnt.union(*recognised.split.values()))
    split = {
        part: [name for name in names if name in certain]
        for part, names in recognised.split.items()
    }
    named_in_training = recognised.learnt.intersection(record.names.get("train", ()))
    return Recognised(split, certain_of(recognised.learnt) | (named_in_training & certain))


def _speakers(conversation: Conversation) -> Iterable[str]:
    return dict.fromkeys(utterance.speaker for utterance in conversation.utterances)


class Groups(NamedTuple):
    """Roles that stay in one part.

    Attributes:
        by: What no two groups share, in words.
        of: Each role's group, which is named after one of its people or conversations.
        sizes: Each group's number of labels.
    """

    by: str
    of: Mapping[str, str]
    sizes: Counter[str]

    @property
    def labelled_count(self) -> int:
        """How many of the groups have any label."""
        return sum(size > 0 for size in self.sizes.values())

    def can_fill(self, fold_count: int, max_share: float = 1) -> bool:
        """Whether enough groups have labels, and none has more than `max_share` of them all."""
        if self.labelled_count < fold_count:
            return False
        return max(self.sizes.values()) <= max_share * self.sizes.total()


class RoleSplitter:
    """Groups a corpus's roles, and chooses each one's part. Copies are always in one group.

    Args:
        conversations: The corpus.
        label_counts: How many labels each role has.
        originals: What each conversation is a copy of.
        lists: The value of `data.split`.

    Attributes:
        given: The roles in each part, if the lists or the corpus itself give the parts.
    """

    def __init__(
        self,
        conversations: Mapping[str, Conversation],
        label_counts: Counter[str],
        originals: Mapping[str, str],
        lists: SplitLists | None,
    ) -> None:
        self._conversations = conversations
        self._originals = originals
        self.given = self._given_split(lists)
        if self.given:
            used_roles = parts_by_name(self.given)
            label_counts = Counter({name: label_counts[name] for name in used_roles})
        self._label_counts = label_counts
        self._by_both = self._linked("person and conversation", people=True, conversations=True)
        self._by_person = self._linked("person", people=True, conversations=False)
        self._by_conversation = self._linked("conversation", people=False, conversations=True)

    def groups(self, fold_count: int | None = None, people: bool = True) -> Groups:
        """Choose the grouping that keeps most apart, of those that can fill the folds.

        Args:
            fold_count: The number of folds, if there are any.
            people: Whether to keep each person in one part, where the corpus allows.
        """
        preferred_count = max(fold_count or 0, MIN_GROUPS)
        if people and self._by_both.can_fill(preferred_count, MAX_GROUP_SHARE):
            return self._by_both
        if people and self._by_person.can_fill(preferred_count, _MAX_PERSON_SHARE):
            return self._by_person
        needed_count = fold_count or len(PARTS)
        if self._by_conversation.can_fill(needed_count):
            return self._by_conversation
        return self._by_person if self._by_person.can_fill(needed_count) else self._by_conversation

    def completed_given_split(self) -> Split:
        """The given split, with a fifth of training for each held-out part that it lacks."""
        assert self.given is not None
        groups = self.groups(people=False)

        def divide(roles: list[str]) -> Split:
            sizes = {groups.of[name]: groups.sizes[groups.of[name]] for name in roles}
            part_of_group = _default_fold(len(sizes)).assign(sizes)
            return by_part({name: part_of_group[groups.of[name]] for name in roles})

        return with_every_part(self.given, divide)

    def assigned(self, groups: Groups, fold: Fold | None, known: Split) -> Split:
        """Assign groups of roles. One that has a part in `known` keeps the earliest."""
        part_of_group: dict[str, str] = {}
        for part in PARTS:
            for name in known.get(part, ()):
                part_of_group.setdefault(groups.of[name], part)
        needed_count = fold.count if fold else len(PARTS)
        if groups.labelled_count < needed_count and not part_of_group:
            raise SociolectError(
                f"{'data.folds' if fold else 'data.label'}: dividing the labels takes "
                f"{needed_count} different speakers or conversations that have some, and there are "
                f"{groups.labelled_count}."
            )
        new_sizes = {name: size for name, size in groups.sizes.items() if name not in part_of_group}
        part_of_group |= (fold or _default_fold(groups.labelled_count)).assign(new_sizes)
        return by_part({name: part_of_group[groups.of[name]] for name in self._used_roles()})

    def stored(self, known: Split, scored_part: str, is_own_corpus: bool) -> Split:
        """Keep the parts in `known`, and put the other roles into the part that is scored.

        In the model's own corpus, a new role takes the part that it is given, if any.
        """
        part_of = dict.fromkeys(self._used_roles(), scored_part)
        if is_own_corpus and self.given:
            part_of = parts_by_name(self.given)
        known_parts = parts_by_name(known)
        return by_part({name: known_parts.get(name, part) for name, part in part_of.items()})

    def _used_roles(self) -> Iterable[str]:
        return parts_by_name(self.given) if self.given else self._by_conversation.of

    def _given_split(self, lists: SplitLists | None) -> Split | None:
        conversations = self._conversations
        split = named_split(conversations, lists) if lists else corpus_split(conversations)
        if not split:
            return None
        return {
            part: [role(name, code) for name in names for code in _speakers(conversations[name])]
            for part, names in split.items()
        }

    def _linked(self, by: str, people: bool, conversations: bool) -> Groups:
        """Group the roles that share a person, a conversation, or either."""
        linked = DisjointSet()
        first_role_of: dict[tuple[str, str], str] = {}
        titles = {}
        copy_counts = Counter(self._originals.values())
        for name, conversation in self._conversations.items():
            original = self._originals[name]
            # A bystander would join conversations that have nobody else in common.
            main_people = participants(conversation) if people and conversations else None
            for speaker in _speakers(conversation):
                member = role(name, speaker)
                person = conversation.person(speaker)
                linked.add(member)
                titles[member] = name if conversations else person
                if people and (main_people is None or person in main_people):
                    linked.merge(member, first_role_of.setdefault(("person", person), member))
                if conversations or copy_counts[original] > 1:
                    linked.merge(member, first_role_of.setdefault(("copy", original), member))
        group_of: dict[str, str] = {}
        sizes: Counter[str] = Counter()
        for members in linked.subsets():
            title = min(titles[member] for member in members)
            group_of.update(dict.fromkeys(members, title))
            sizes[title] += sum(self._label_counts[member] for member in members)
        return Groups(by, group_of, sizes)


def _default_fold(group_count: int) -> Fold:
    """The fold of a 60:20:20 split. The first folds get the largest groups, and they train."""
    fold_count = min(max(group_count, len(PARTS)), MIN_GROUPS)
    return Fold(fold_count, fold_count - 2)
