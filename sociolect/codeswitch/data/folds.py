"""Deal a corpus's conversations into folds, each of which is the test once."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sociolect.codeswitch.data.heard import Split
from sociolect.codeswitch.data.splits import circles_of, named_split
from sociolect.corpora import Conversation
from sociolect.corpora.files import PARTS
from sociolect.errors import SociolectError, check_at_least

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Fold:
    """One of a `count` of folds, by its `number` from 0."""

    count: int
    number: int

    def __post_init__(self) -> None:
        check_at_least("data.folds", self.count, len(PARTS))
        if not 0 <= self.number < self.count:
            raise SociolectError(
                f"data.fold is {self.number}, and must be from 0 to {self.count - 1}."
            )

    def split(
        self,
        conversations: Mapping[str, Conversation],
        sizes: Mapping[str, int],
        originals: Mapping[str, str],
        named: Mapping[str, Sequence[str]] | None,
    ) -> Split:
        """Test on this fold, validate on the next, and train on the rest.

        Copies stay together, and so do a person's conversations where the corpus allows. No seed
        is involved.

        Args:
            conversations: The corpus.
            sizes: How much each conversation counts, such as its switches.
            originals: What each is a copy of.
            named: Any lists of a split. If they have `train`, only what they name is dealt.
        """
        if named and "train" in named:
            listed = {name for own in named_split(conversations, named).values() for name in own}
            conversations = {name: own for name, own in conversations.items() if name in listed}
        elif named:
            log.info("The folds take the place of data.split.")
        firsts: dict[str, str] = {}
        copies = {name: firsts.setdefault(originals[name], name) for name in conversations}
        groups = defaultdict(list)
        for name, first in circles_of(conversations, copies, self.count).items():
            groups[first].append(name)
        weights = {first: sum(map(sizes.__getitem__, own)) for first, own in groups.items()}
        if (usable := sum(map(bool, weights.values()))) < self.count:
            raise SociolectError(
                f"data.folds is {self.count}, and only {usable} different conversations have "
                "anything to predict. Use fewer folds."
            )

        part_of = {n: part for first, part in self.deal(weights).items() for n in groups[first]}
        return {part: [n for n in conversations if part_of[n] == part] for part in PARTS}

    def deal(self, weights: Mapping[str, int]) -> dict[str, str]:
        """Give each group its part. From the largest, each joins the fold that has least so far."""
        parts = {self.number: "test", (self.number + 1) % self.count: "val"}
        held, found = [(0, 0)] * self.count, {}  # each fold's weight, and its number of groups
        for name in sorted(weights, key=lambda name: (-weights[name], name)):
            least = held.index(min(held))
            held[least] = held[least][0] + weights[name], held[least][1] + 1
            found[name] = parts.get(least, "train")
        return found
