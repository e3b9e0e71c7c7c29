"""Group the conversations that must share a split: duplicates, and those that share a person."""

from collections.abc import Iterable, Mapping

from scipy.cluster.hierarchy import DisjointSet

from sociolect.corpora import Conversation
from sociolect.corpora.files import PARTS
from sociolect.corpora.people import participants
from sociolect.splits.given import Split

MIN_GROUPS = 5  # for a 60:20:20 split
MAX_GROUP_SHARE = 1 / 3  # of the corpus


def name_groups(names: Iterable[str], group_of: Mapping[str, str] | DisjointSet) -> dict[str, str]:
    """Map each name to its group's id, which is the name in that group that sorts first."""
    members = list(names)
    first_member: dict[str, str] = {}
    for name in sorted(members):
        first_member.setdefault(group_of[name], name)
    return {name: first_member[group_of[name]] for name in members}


def connected_groups(
    conversations: Mapping[str, Conversation], originals: Mapping[str, str], min_groups: int = 0
) -> dict[str, str]:
    """Map each conversation to a group id, grouping duplicates and those that share a speaker.

    If that would leave too few groups to split, or too large a one, only duplicates are grouped.

    Args:
        conversations: The corpus.
        originals: The conversation that each one duplicates, or else its own name.
        min_groups: How many groups are needed, if that is more than `MIN_GROUPS`.
    """
    copy_groups = name_groups(conversations, originals)
    linked = DisjointSet(conversations)
    first_conversation_of: dict[str, str] = {}
    for name, conversation in conversations.items():
        linked.merge(name, copy_groups[name])
        for person in participants(conversation):
            linked.merge(name, first_conversation_of.setdefault(person, name))
    sizes = [len(group) for group in linked.subsets()]
    if len(sizes) < max(min_groups, MIN_GROUPS):
        return copy_groups
    if max(sizes) / len(conversations) > MAX_GROUP_SHARE:
        return copy_groups
    return name_groups(conversations, linked)


def previous_parts(group_of: Mapping[str, str], previous_split: Split) -> dict[str, str]:
    """Map each group to `train`, `val` or `test`, as its members were in a previous split.

    A group with no member there is left out. Where its members were in several, training comes
    before validation, and validation before test.
    """
    part_of_group: dict[str, str] = {}
    for part in PARTS:
        for name in previous_split.get(part, ()):
            if name in group_of:
                part_of_group.setdefault(group_of[name], part)
    return part_of_group
