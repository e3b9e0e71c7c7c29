"""Record what a model was trained on, and recognise it later by its words, under any name."""

import logging
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
import torch

from sociolect.corpora import Conversation
from sociolect.corpora.duplicates import Sketches, conversation_signatures, duplicate_groups
from sociolect.corpora.files import PARTS
from sociolect.corpora.languages import language_counts, languages_used
from sociolect.errors import SociolectError, format_count, format_list
from sociolect.results.evidence import overlap_warning
from sociolect.splits.given import HELD_OUT, Split, names_by_part, parts_by_name

log = logging.getLogger(__name__)

_MIN_LANGUAGE_SHARE = 0.05  # of the tagged training words, for a language to count as known


class CorpusOverlap(NamedTuple):
    """Hold the conversations that a corpus shares with a model's corpus, by their present names.

    Attributes:
        split: Which of them were in the model's `train`, `val` and `test`.
        trained_on: Those that the model was trained on, and their duplicates. What the model's
            split held out is not among them, even where training has the same words, such as "Oh."
    """

    split: Split
    trained_on: set[str]

    def exclude_training_data(self, split: Split, unit: str, given_parts: Collection[str]) -> Split:
        """Return a split with the model's training data moved from val and test to train.

        Args:
            split: The names in each of `train`, `val` and `test`.
            unit: The word for what is named, such as `conversation`.
            given_parts: The held-out splits that the user or the corpus specifies, which stay as
                they are.
        """
        assigned_parts = [part for part in HELD_OUT if part not in given_parts]
        moved = [name for part in assigned_parts for name in split[part] if name in self.trained_on]
        if not moved:
            return split
        if split["test"] and set(split["test"]) <= set(moved):
            raise SociolectError(
                f"every {unit} of the test part is one that the model was trained on. Use the "
                "run's own config.yaml, or apply the model with predict."
            )
        log.warning(
            f"The model was trained on {format_count(len(moved), f'held-out {unit}')}, which won't "
            f"be scored: {format_list(moved)}."
        )
        return names_by_part(parts_by_name(split) | dict.fromkeys(moved, "train"))

    def overlap_warnings(self, split: Split, unit: str) -> list[str]:
        """Return a warning for each of val and test that has some of the model's training data.

        `unit` is the word for what the split names, such as `conversation`.
        """
        warnings = []
        for part in HELD_OUT:
            n_trained_on = len(self.trained_on.intersection(split[part]))
            if n_trained_on:
                warnings.append(overlap_warning(n_trained_on, len(split[part]), part, unit))
        return warnings


@dataclass(frozen=True)
class TrainingCorpusRecord:
    """A checkpoint keeps this record of its corpus, by which the corpus is recognised later.

    Attributes:
        names: The names in `train`, `val` and `test`. An exported model has none.
        content: Each split's content hashes, from `conversation_signatures`. Those of `train`
            include any earlier model's. Without any, conversations are known only by name.
        languages: The languages that have at least 5% of the tagged training words.
        lists_only_training: Whether `names` lacks the validation and test splits, which must then
            be found again from the corpus.
    """

    names: Split = field(default_factory=dict)
    content: Mapping[str, Sketches] = field(default_factory=dict)
    languages: Sequence[str] = ()
    lists_only_training: bool = False

    @classmethod
    def of(
        cls,
        conversations: Mapping[str, Conversation],
        split: Split,
        earlier: "TrainingCorpusRecord",
    ) -> Self:
        """Record a corpus's split, its conversations' content hashes and its training languages.

        The training hashes of `earlier`, the record of a model being trained further, are kept too.
        """
        content = {
            part: conversation_signatures(conversations[name] for name in split[part])
            for part in PARTS
        }
        if earlier.content:
            content["train"] = np.concatenate([content["train"], earlier.content["train"]])
        # Sorted, so that their order tells nothing of the names.
        content = {part: np.unique(rows, axis=0) for part, rows in content.items()}
        tag_counts = language_counts(conversations[name] for name in split["train"])
        min_count = _MIN_LANGUAGE_SHARE * tag_counts.total()
        common = Counter({tag: count for tag, count in tag_counts.items() if count >= min_count})
        return cls(split, content, languages_used(common))

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """Read the record in a DataModule's state."""
        content = {part: rows.numpy() for part, rows in state["content"].items()}
        return cls(
            names=state["split"],
            content=content,
            languages=state["languages_heard"],
            lists_only_training=state["lists_only_training"],
        )

    def to_state(self) -> dict[str, Any]:
        """Serialise this record of a training corpus, as entries of a DataModule's `state_dict`.

        `split` has the names in each split, `content` has each split's content hashes, and
        `languages_heard` has the training languages. `lists_only_training` is true if `split` lacks
        the validation and test names.
        """
        return {
            "split": self.names,
            "content": {part: torch.from_numpy(rows) for part, rows in self.content.items()},
            "languages_heard": list(self.languages),
            "lists_only_training": self.lists_only_training,
        }

    def recognise(self, conversations: Mapping[str, Conversation]) -> CorpusOverlap:
        """Find which of a corpus's conversations were in the recorded corpus, and in which split.

        They are matched by their words, and by name where several have the same words.
        """
        if not self.content:
            return CorpusOverlap(self.names, set(self.names.get("train", ())))
        family_of, parts_of_family = self._group_duplicates(conversations)
        same_name = {}
        for part, names in self.names.items():
            for name in names:
                if name in conversations and part in parts_of_family[family_of[name]]:
                    same_name[name] = part
        claimed_families = {family_of[name] for name in same_name}
        renamed = {
            name: parts_of_family[family][0]
            for name, family in family_of.items()
            if family not in claimed_families and parts_of_family[family]
        }
        part_of = same_name | renamed
        trained_on = {
            name
            for name, family in family_of.items()
            if "train" in parts_of_family[family] and same_name.get(name, "train") == "train"
        }
        split = {part: [name for name in part_of if part_of[name] == part] for part in PARTS}
        return CorpusOverlap(split, trained_on)

    def _group_duplicates(
        self, conversations: Mapping[str, Conversation]
    ) -> tuple[dict[str, int], dict[int, list[str]]]:
        """Cluster these conversations and the recorded ones into groups of duplicates.

        Returns:
            Each conversation's group number, and the splits of each group's recorded members.
        """
        recorded_parts = [part for part in PARTS for _ in self.content[part]]
        recorded_signatures = [self.content[part] for part in PARTS]
        all_signatures = np.concatenate(
            [*recorded_signatures, conversation_signatures(conversations.values())]
        )
        group_numbers = duplicate_groups(all_signatures).tolist()
        parts_of_group: dict[int, list[str]] = defaultdict(list)
        for group, part in zip(group_numbers, recorded_parts, strict=False):
            parts_of_group[group].append(part)
        group_of = dict(zip(conversations, group_numbers[len(recorded_parts) :], strict=True))
        return group_of, parts_of_group
