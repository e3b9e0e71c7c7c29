"""A corpus's labels, divided into parts, with the reasons to doubt their scores."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
from pandas import factorize

from sociolect.arrays import Ints
from sociolect.corpora import Conversation
from sociolect.corpora.copies import originals_of
from sociolect.corpora.files import PARTS
from sociolect.errors import SociolectError, counted, listed
from sociolect.labels.items import OTHER, Classes, Item
from sociolect.labels.split import RoleSplitter, monologues, recognise_roles, role
from sociolect.results.evidence import (
    PART_NAMES,
    About,
    Evidence,
    interval_warnings,
    known_people_warnings,
    people_warnings,
)
from sociolect.splits.assignment import Fold
from sociolect.splits.given import HELD_OUT, SplitLists, by_part, parts_by_name
from sociolect.splits.record import Recognised, TrainingCorpusRecord

_ROLE = "conversation side"  # what messages call one speaker in one conversation
_UNITS = {"person": "speaker", "conversation": "conversation"}


class LabelTask:
    """The labelled items of each part.

    Args:
        conversations: The corpus.
        items: All that have a label.
        classes: The classes of those labels.
        named: The names of the conversations in some parts.
        split_is_inherited: Whether those came with a trained model, and not from the user.
        fold: The fold to test on. With it, `named` can only say which conversations are used.
        people: Whether to hold out whole people, where the corpus allows.
        record: The corpus of the model that is being scored, or that a new fit starts from.
        keep_parts: Whether what that model has met keeps its part.
        scored_part: If that model is only being scored, the part for all that it hasn't met.

    Attributes:
        parts: Each role's part.
        divided: How they were divided, as "by person".
        clusters: The groups of roles that an interval resamples. No setting changes them.
        overlap_warnings: A sentence for each given part that the model was trained on some of.
        has_models_training: Whether its training part is the one that the model learnt from.
    """

    def __init__(
        self,
        conversations: Mapping[str, Conversation],
        items: Sequence[Item],
        classes: Classes,
        *,
        named: SplitLists | None = None,
        split_is_inherited: bool = False,
        fold: Fold | None = None,
        people: bool = True,
        record: TrainingCorpusRecord | None = None,
        keep_parts: bool = True,
        scored_part: str | None = None,
    ) -> None:
        self.conversations = conversations
        self.classes = classes
        self._originals = originals_of(conversations.values())
        if fold and "train" not in (named or ()):
            named = None
        splitter = RoleSplitter(conversations, Counter(map(_role, items)), self._originals, named)
        self.clusters = splitter.groups()
        recognised = recognise_roles(record, conversations) if record else Recognised({}, set())

        trained_split = record.names if record else {}
        is_own_corpus = any(
            set(recognised.split.get(part, ())) & set(trained_split.get(part, ()))
            for part in HELD_OUT
        )
        has_users_lists = bool(named) and not split_is_inherited and not fold
        keeps_stored_parts = bool(scored_part) and keep_parts and not has_users_lists
        uses_given = bool(splitter.given) and not fold
        if keeps_stored_parts:
            uses_given = not is_own_corpus and bool((splitter.given or {}).get(scored_part or ""))

        given_parts: list[str] = []
        groups = splitter.groups(fold.count if fold else None, people)
        self.divided = "by conversation" if splitter.given and not fold else f"by {groups.by}"
        if splitter.given and uses_given:
            split = splitter.completed_given_split()
            if not (named and split_is_inherited):
                given_parts = [part for part in HELD_OUT if splitter.given[part]]
        elif scored_part and keeps_stored_parts:
            split = splitter.stored(recognised.split, scored_part, is_own_corpus)
            if not is_own_corpus:
                self.divided = "by what the model has met before"
        else:
            split = splitter.assigned(groups, fold, recognised.split if keep_parts else {})
        split = recognised.without_learnt(split, _ROLE, given_parts)
        self.overlap_warnings = recognised.overlap_warnings(split, _ROLE)
        self.parts = parts_by_name(split)
        self.has_models_training = not scored_part or (
            len(split["train"]) == len(trained_split.get("train", ()))
            and set(split["train"]) == set(recognised.split["train"])
        )
        self.items = [item for item in items if _role(item) in self.parts]

    def part(self, part: str) -> list[Item]:
        """The items of `train`, `val` or `test`. A part with none is refused."""
        if not (found := self.any_in(part)):
            raise SociolectError(
                f"data.label: the {PART_NAMES[part]} part has no {self.classes.label}. Label more "
                "speakers' talk, or check data.split and data.fold."
            )
        return found

    def any_in(self, part: str) -> list[Item]:
        """The items of a part, if it has any."""
        return [item for item in self.items if self.parts[_role(item)] == part]

    def cluster(self, item: Item) -> str:
        """Name the group that an item is resampled with."""
        return self.clusters.of[_role(item)]

    @property
    def unit(self) -> str:
        """The word for such a group."""
        return _UNITS.get(self.clusters.by, "unconnected group")

    def record(self, earlier: TrainingCorpusRecord) -> TrainingCorpusRecord:
        """Record each part's talk, for a checkpoint."""
        return TrainingCorpusRecord.of(monologues(self.conversations), by_part(self.parts), earlier)

    @cached_property
    def evidence(self) -> Evidence:
        """Whose talk each item is."""
        talks = [item.conversation for item in self.items]
        people = [self.conversations[item.conversation].person(item.speaker) for item in self.items]
        speaker, conversation, family = (
            factorize(np.array(own, object))[0]
            for own in (people, talks, [self._originals[name] for name in talks])
        )
        part = np.array([PARTS.index(self.parts[_role(item)]) for item in self.items])
        things = f"labelled {self.classes.unit}s"
        return Evidence(things, {"speakers": speaker}, conversation, family, part)

    def rows(self, part: str) -> Ints:
        """Find a part's rows in `evidence`."""
        return np.flatnonzero(self.evidence.part == PARTS.index(part))

    def warnings(self, part: str) -> list[str]:
        """List the reasons to doubt a part's scores."""
        evidence, scored, training = self.evidence, self.any_in(part), self.any_in("train")
        labels = evidence.amounts(np.arange(len(self.items)), "speakers")
        sizes = np.array([*Counter(map(self.cluster, scored)).values()], int)
        learnt, held_out = (
            {self.conversations[item.conversation].person(item.speaker) for item in own}
            for own in (training, scored)
        )
        found = [
            *people_warnings("speakers", "labels", {"the corpus": labels}),
            *interval_warnings(sizes, part, self.unit),
            *evidence.copy_warnings(),
            *self.overlap_warnings,
            *known_people_warnings(learnt, held_out, part),
        ]
        taught: set[int | None] = set(range(len(self.classes.names)))
        if training and self.has_models_training:
            taught &= {item.label for item in training}
        if new := sorted({self.classes.name(one) for one in scored if one.label not in taught}):
            found.append(f"The model learnt from no example of these classes: {listed(new)}.")
        return found

    def about(self, corpus: str, part: str) -> About:
        """Describe the corpus, its classes and its split."""
        classes, figures = self.classes, {"classes": len(self.classes.names)}
        reads = "only what came before it" if classes.of_words else "it, and the talk before it"
        holds = (
            f"Each has one of {len(classes.names):,} classes of “{classes.label}”, and the model "
            f"reads {reads}."
        )
        if rare := Counter(one.value for one in self.items if classes.name(one) == OTHER):
            holds += (
                f" The class {OTHER} pools {counted(len(rare), 'rare value')}, with "
                f"{counted(rare.total(), 'label')} in all."
            )
            figures |= {"pooled values": len(rare), "pooled labels": rare.total()}
        about = self.evidence.about(corpus, holds, self.divided, self.rows(part), part)
        return about._replace(figures={**about.figures, **figures})


def _role(item: Item) -> str:
    return role(item.conversation, item.speaker)
