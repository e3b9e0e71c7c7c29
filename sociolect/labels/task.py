"""Prepare a corpus for a label model: its labelled examples, their split, and warnings."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np
from pandas import factorize

from sociolect.arrays import Ints
from sociolect.corpora import Conversation
from sociolect.corpora.duplicates import first_duplicate_ids
from sociolect.corpora.files import PARTS
from sociolect.errors import SociolectError, format_count, format_list
from sociolect.labels.items import OTHER, Classes, Item
from sociolect.labels.split import (
    RoleSplitter,
    SplitSettings,
    TrainedModel,
    conversations_by_speaker,
    role_name,
)
from sociolect.results.evidence import (
    PART_NAMES,
    DataDescription,
    RowSources,
    few_people_warnings,
    interval_warnings,
    speaker_overlap_warnings,
)
from sociolect.splits.given import names_by_part
from sociolect.splits.record import TrainingCorpusRecord

_CLUSTER_NOUNS = {
    "person": "speaker",
    "conversation": "conversation",
    "person and conversation": "unconnected group",
}


class LabelTask:
    """Hold a corpus's labelled utterances or words (items), split into train, val and test.

    Args:
        conversations: The corpus.
        items: All the items that have a label.
        classes: The classes of those labels.
        settings: How to split them. By default 60:20:20, by whole people where possible.
        model: The trained model that is being scored or trained further, if any.

    Attributes:
        items: The items that are in any of the three splits.
        parts: Each role's split. A role is one speaker in one conversation.
        split_method: How the roles were divided, in words such as "by person".
        clusters: The groups of roles that the bootstrap resamples, whatever the folds are and
            whatever is held out.
        overlap_warnings: A warning for each specified held-out split that has some of the model's
            training data.
        has_models_training: Whether the training split is the one that the model learns from.
    """

    def __init__(
        self,
        conversations: Mapping[str, Conversation],
        items: Sequence[Item],
        classes: Classes,
        settings: SplitSettings | None = None,
        model: TrainedModel | None = None,
    ) -> None:
        self.conversations = conversations
        self.classes = classes
        self._originals = first_duplicate_ids(conversations.values())
        splitter = RoleSplitter(
            conversations,
            label_counts=Counter(map(_item_role, items)),
            originals=self._originals,
            settings=settings or SplitSettings(),
        )
        self.clusters = splitter.choose_groups()
        split = splitter.split(model)
        self.parts = split.parts
        self.split_method = split.method
        self.overlap_warnings = split.overlap_warnings
        self.has_models_training = split.has_models_training
        self.items = [item for item in items if _item_role(item) in self.parts]

    def required_items_in(self, part: str) -> list[Item]:
        """Return the labelled utterances or words of `train`, `val` or `test`; raise if none."""
        items = self.items_in(part)
        if not items:
            raise SociolectError(
                f'data.label: the {PART_NAMES[part]} part has no label "{self.classes.label}". '
                "Add labels for more speakers, or check data.split and data.fold."
            )
        return items

    def items_in(self, part: str) -> list[Item]:
        """Return the labelled utterances or words of `train`, `val` or `test`, possibly none."""
        return [item for item in self.items if self.parts[_item_role(item)] == part]

    def cluster(self, item: Item) -> str:
        """Return the name of the bootstrap cluster, such as a speaker, that an item belongs to."""
        return self.clusters.group_of[_item_role(item)]

    @property
    def unit(self) -> str:
        """Return the noun that messages use for a bootstrap cluster, such as "speaker"."""
        return _CLUSTER_NOUNS[self.clusters.basis]

    def build_training_record(self, earlier: TrainingCorpusRecord) -> TrainingCorpusRecord:
        """Build a checkpoint's record of which speakers' utterances were in train, val and test.

        The training data in `earlier`, the record of a model being trained further, is kept too.
        """
        split = names_by_part(self.parts)
        return TrainingCorpusRecord.of(conversations_by_speaker(self.conversations), split, earlier)

    @cached_property
    def row_sources(self) -> RowSources:
        """Return the speaker, conversation and data split of each labelled utterance or word.

        They are integer codes, in the order of `items`. Reports count them to say how much data a
        score rests on.
        """
        conversation_ids = [item.conversation for item in self.items]
        people = _to_integer_codes(self._person(item) for item in self.items)
        conversations = _to_integer_codes(conversation_ids)
        originals = _to_integer_codes(self._originals[name] for name in conversation_ids)
        parts = np.array([PARTS.index(self.parts[_item_role(item)]) for item in self.items])
        row_noun = f"labelled {self.classes.unit}s"
        return RowSources(row_noun, {"speakers": people}, conversations, originals, parts)

    def rows(self, part: str) -> Ints:
        """Return the indices in `items`, the labelled examples, of the train, val or test split.

        They index the rows of `self.row_sources` too.
        """
        return np.flatnonzero(self.row_sources.part == PARTS.index(part))

    def warnings(self, part: str) -> list[str]:
        """List warnings about scores on `val` or `test`, such as few speakers or leaked data."""
        scored_items = self.items_in(part)
        training_items = self.items_in("train")
        labels_per_person = self.row_sources.rows_per_person(np.arange(len(self.items)), "speakers")
        labels_per_cluster = Counter(map(self.cluster, scored_items))
        cluster_sizes = np.array(list(labels_per_cluster.values()), int)
        training_people = set(map(self._person, training_items))
        scored_people = set(map(self._person, scored_items))
        warnings = [
            *few_people_warnings("speakers", "labels", {"the corpus": labels_per_person}),
            *interval_warnings(cluster_sizes, part, self.unit),
            *self.row_sources.duplicate_conversation_warnings(),
            *self.overlap_warnings,
            *speaker_overlap_warnings(training_people, scored_people, part),
        ]

        trained_classes: set[int | None] = set(range(len(self.classes.names)))
        if training_items and self.has_models_training:
            trained_classes &= {item.label for item in training_items}
        unseen_classes = {
            self.classes.name(item) for item in scored_items if item.label not in trained_classes
        }
        if unseen_classes:
            names = format_list(sorted(unseen_classes))
            warnings.append(f"The model learnt from no example of these classes: {names}.")
        return warnings

    def describe_data(self, corpus: str, part: str) -> DataDescription:
        """Describe the corpus, its classes and its split, for a report on `val` or `test`.

        `corpus` is the name to show, and `part` is the split that was scored.
        """
        classes = self.classes
        figures = {"classes": len(classes.names)}
        model_input = "only what came before it" if classes.of_words else "it, with its context"
        summary = (
            f"Each has one of {len(classes.names):,} classes of “{classes.label}”, and the model "
            f"reads {model_input}."
        )
        pooled_counts = Counter(item.value for item in self.items if classes.name(item) == OTHER)
        if pooled_counts:
            summary += (
                f" The class {OTHER} pools {format_count(len(pooled_counts), 'rare value')}, with "
                f"{format_count(pooled_counts.total(), 'label')} in all."
            )
            figures["pooled values"] = len(pooled_counts)
            figures["pooled labels"] = pooled_counts.total()
        about = self.row_sources.about(corpus, summary, self.split_method, self.rows(part), part)
        return about._replace(figures={**about.figures, **figures})

    def _person(self, item: Item) -> str:
        return self.conversations[item.conversation].person(item.speaker)


def _item_role(item: Item) -> str:
    return role_name(item.conversation, item.speaker)


def _to_integer_codes(names: Iterable[str]) -> Ints:
    """Replace each name with a number, from 0 in the order of first appearance."""
    numbers: Ints
    numbers, _ = factorize(np.array(list(names), object))
    return numbers
