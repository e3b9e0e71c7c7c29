"""Use the split that a user lists in `data.split`, or that a corpus comes with."""

import logging
from collections.abc import Callable, Collection, Mapping, Sequence

from sociolect.corpora import Conversation
from sociolect.corpora.files import PARTS
from sociolect.errors import SociolectError, closest_match

log = logging.getLogger(__name__)

HELD_OUT = ("val", "test")
Split = dict[str, list[str]]  # the names of the conversations in each part
SplitLists = Mapping[str, Sequence[str]]  # as `data.split` gives them; any part may be absent


def split_from_lists(conversations: Collection[str], lists: SplitLists) -> Split:
    """Build the train/val/test split from a user's lists of conversation names.

    Unlisted conversations go to training, unless `train` is listed too. Then they are left out.
    """
    part_of: dict[str, str] = {}
    for part, names in lists.items():
        if part not in PARTS:
            raise SociolectError(f'data.split has "{part}". Its keys are {", ".join(PARTS)}.')
        for name in names:
            if name not in conversations:
                raise SociolectError(
                    f'data.split.{part}: the corpus has no conversation "{name}". '
                    f'Closest: "{closest_match(name, conversations)}".\n'
                    "Correct the list, or pass --data.split=null for a 60:20:20 split."
                )
            if part_of.setdefault(name, part) != part:
                raise SociolectError(f'data.split: "{name}" is in both {part_of[name]} and {part}.')
    unlisted = [name for name in conversations if name not in part_of]
    if "train" not in lists:
        part_of.update(dict.fromkeys(unlisted, "train"))
    elif unlisted:
        log.warning(
            f"{len(unlisted)} conversations are in no list of data.split, and are not used."
        )
    return names_by_part(part_of)


def corpus_split(conversations: Mapping[str, Conversation]) -> Split | None:
    """Return the train/val/test split that a corpus comes with, or None if it holds nothing out.

    A conversation that names no split is in training.
    """
    part_of = {name: conversation.part or "train" for name, conversation in conversations.items()}
    if set(HELD_OUT).isdisjoint(part_of.values()):
        return None
    unused_count = sum(part not in PARTS for part in part_of.values())
    if unused_count:
        log.warning(
            f"Left out {unused_count:,} conversations in parts other than train, val and test."
        )
    return names_by_part(part_of)


def complete_split(split: Split, divide: Callable[[list[str]], Split]) -> Split:
    """Fill an empty validation or test split with names moved from the training split.

    Args:
        split: The names in each of `train`, `val` and `test`.
        divide: Splits the training names. Its `val` or `test` fills the empty one.
    """
    missing = [part for part in HELD_OUT if not split[part]]
    if not (missing and split["train"]):
        return split
    divided = divide(split["train"])
    part_of = parts_by_name(split)
    for part in missing:
        log.warning(
            f"The corpus has no {part} part, so a fifth of its training part serves as one."
        )
        part_of.update(dict.fromkeys(divided[part], part))
    return names_by_part(part_of)


def names_by_part(part_of: Mapping[str, str]) -> Split:
    """Turn a map from name to `train`, `val` or `test` into a list of names for each split.

    The lists are sorted, so that the order of the files changes nothing.
    """
    return {part: sorted(name for name in part_of if part_of[name] == part) for part in PARTS}


def parts_by_name(split: SplitLists) -> dict[str, str]:
    """Map each listed name to the split that lists it: `train`, `val` or `test`."""
    return {name: part for part, names in split.items() for name in names}


def names_any_conversation(lists: SplitLists, conversations: Collection[str]) -> bool:
    """Check whether a split's lists name any of these conversations."""
    return any(name in conversations for names in lists.values() for name in names)
