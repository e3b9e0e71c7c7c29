"""Describe the data behind a task's scores, and warn where it is too small or has duplicates."""

import logging
from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sociolect.arrays import Floats, Ints, count_distinct_by_group
from sociolect.corpora.conversation import UNKNOWN, Conversation
from sociolect.corpora.duplicates import first_duplicate_ids
from sociolect.corpora.files import corpus_name
from sociolect.corpora.languages import language_code
from sociolect.corpora.snapshots import is_snapshot
from sociolect.errors import format_count, format_list
from sociolect.packaged import locate
from sociolect.statistics import MIN_CLUSTERS_FOR_INTERVAL, MIN_PEOPLE_FOR_FINDING
from sociolect.statistics.intervals import (
    MIN_EFFECTIVE_CLUSTERS,
    effective_sample_size,
    supports_an_interval,
)

if TYPE_CHECKING:
    from sociolect.corpora.word_table import WordTable

log = logging.getLogger(__name__)

MADE_UP = "the made-up sample"
NO_INTERVAL_NOTE = (
    "An interval is n/a where a score comes from too few conversations, where the score is 0 or 1, "
    "or "
    "where an earlier release of sociolect made it: score again to get one."
)
PART_NAMES = {"train": "training", "val": "validation", "test": "test"}
_SAMPLE = Path(__file__).parents[1] / "corpora" / "sample"
_N_TOP_PEOPLE = 3  # it is a warning if so few people give over half of the rows
_MAX_DUPLICATE_SHARE = 0.01  # of the conversations; more duplicates give a warning


class DataDescription(NamedTuple):
    """A report's description of its data: the corpus's title, a paragraph, and named counts."""

    corpus: str
    text: str = ""
    figures: Mapping[str, float] = {}

    @property
    def opening(self) -> str:
        """Return the sentence that names the corpus."""
        if self.corpus == MADE_UP:
            return (
                f"The data is {MADE_UP}: no real person said any of it, and it shows nothing about "
                "how people speak."
            )
        return f"The data is {self.corpus}."

    @property
    def paragraph(self) -> str:
        """Return a report's paragraph on its data: the sentence naming the corpus, then `text`."""
        return f"{self.opening} {self.text}".strip()


def corpus_title(corpus: object) -> str:
    """Return a phrase that names a corpus in a report, without revealing its folder path."""
    if not isinstance(corpus, str | PathLike) or is_snapshot(Path(corpus)):
        return "a corpus that was given in Python"
    path = locate(Path(corpus)).resolve()
    if path.is_relative_to(_SAMPLE.resolve()):
        return MADE_UP
    is_named_after_home = Path.home() in (path, path.parent) and corpus_name(path) == corpus_name(
        Path.home()
    )
    return "a corpus with no name" if is_named_after_home else f"the corpus “{corpus_name(path)}”"


def language_name(tag: str) -> str:
    """Return a language's English name, as `Spanish`, or the tag itself if it is unknown."""
    import langcodes  # slow to import

    code = language_code(tag)
    if not (len(code) <= 3 and langcodes.tag_is_valid(code)):
        return tag
    return str(langcodes.Language.get(code).display_name())


def language_title(tag: str) -> str:
    """Return a language's name with its tag, as `Spanish (spa)`, if the two differ."""
    name = language_name(tag)
    return name if name.lower() == tag.lower() else f"{name} ({tag})"


def few_people_warnings(role: str, row_noun: str, counts: Mapping[str, Sequence[int]]) -> list[str]:
    """Return warnings if a group has too few people, or a few of them give most of its examples.

    Args:
        role: `speakers` or `listeners`.
        row_noun: What is counted, such as `replies`.
        counts: For each group, such as a style, each person's number of rows.
    """
    small_groups = []
    dominated_groups = []
    for group, rows_per_person in counts.items():
        if len(rows_per_person) < MIN_PEOPLE_FOR_FINDING:
            small_groups.append(f"{group} has {len(rows_per_person)}")
            continue
        sorted_counts = np.sort(rows_per_person)
        top_share = sorted_counts[-_N_TOP_PEOPLE:].sum() / sorted_counts.sum()
        if top_share > 0.5:
            dominated_groups.append(f"{top_share:.0%} in {group}")

    problems = []
    if small_groups:
        problems.append(
            f"Too few {role}: {format_list(small_groups, 4)}, but {MIN_PEOPLE_FOR_FINDING} are "
            "needed."
        )
    if dominated_groups:
        problems.append(
            f"{_N_TOP_PEOPLE} {role} account for most of the {row_noun}: "
            f"{format_list(dominated_groups, 4)}."
        )
    return [f"{text} The results may describe those people, and nobody else." for text in problems]


def speaker_identity_notes(word_table: "WordTable") -> list[str]:
    """Return notes on how the transcripts' speaker codes were matched to people.

    They list who counts as one person across conversations, and which codes stand for different
    people in different conversations.
    """
    roles = word_table.roles[word_table.roles["code"] != UNKNOWN]
    n_conversations = roles.loc[roles["speaker"] != roles["code"], "speaker"].value_counts()
    joined_people = [
        f"{person} ({count})" for person, count in n_conversations.items() if count > 1
    ]
    n_people = roles.groupby("code")["speaker"].nunique()
    reused_codes = list(n_people.index[n_people > 1])

    notes = []
    if joined_people:
        notes.append(
            f"These count as one person in several conversations: {format_list(joined_people)}."
        )
    if reused_codes:
        notes.append(
            "These codes stand for different people in different conversations: "
            f"{format_list(reused_codes)}. If that is wrong, give the speaker table a person "
            "column."
        )
    return notes


def duplicate_warnings(conversations: Collection[Conversation]) -> list[str]:
    """Return a warning if over 1% of a corpus's conversations are duplicates, or else []."""
    originals = first_duplicate_ids(conversations)
    copies = [name for name, original in originals.items() if name != original]
    if len(copies) <= _MAX_DUPLICATE_SHARE * len(conversations):
        return []
    return [
        f"{len(copies):,} of {len(conversations):,} conversations are copies or near copies of "
        f"another ({format_list(copies, 3)}). They count more than once, so intervals are "
        "too narrow."
    ]


def interval_warnings(sizes: Ints | Floats, part: str, unit: str = "conversation") -> list[str]:
    """Warn if a validation or test split has too few clusters for a confidence interval.

    It also warns if their `sizes` are too unequal. `part` names the split, and `unit` the kind of
    cluster.
    """
    if supports_an_interval(sizes):
        return []
    count = int(np.count_nonzero(sizes))
    opening = f"The {PART_NAMES[part]} scores rest on {format_count(count, unit)}"
    if count < MIN_CLUSTERS_FOR_INTERVAL:
        return [
            f"{opening}, and may not hold for others. They have no interval, which takes "
            f"{MIN_CLUSTERS_FOR_INTERVAL}."
        ]
    return [
        f"{opening}, but so unequally that they count as {effective_sample_size(sizes):.1f}. They "
        f"have no interval, which takes {MIN_EFFECTIVE_CLUSTERS}."
    ]


def speaker_overlap_warnings(
    train_people: Set[str], scored_people: Set[str], part: str
) -> list[str]:
    """Warn if speakers in a validation or test split are also in training, and log their names.

    The warning gives no total number of speakers, since `scored_people` may lack bystanders (people
    who hardly speak), whom a report counts.
    """
    overlap = sorted(train_people & scored_people)
    if not overlap:
        return []
    log.info(f"In both training and {PART_NAMES[part]}: {format_list(overlap)}.")
    return [
        f"Training has {len(overlap):,} of the {PART_NAMES[part]} speakers too, "
        "so the scores may be lower for new people."
    ]


def overlap_warning(learnt_count: int, held_out_count: int, part: str, unit: str) -> str:
    """Return a warning that a user-supplied validation or test split overlaps the training data.

    The model was trained on `learnt_count` of the split's `held_out_count` items. `part` names the
    split, and `unit` the kind of item.
    """
    return (
        f"The model was trained on {learnt_count:,} of the {held_out_count:,} {PART_NAMES[part]} "
        f"{unit}s, or on copies of them. The split is used as given, so the scores are too high."
    )


def speakers_and_conversations_text(counts: Mapping[str, float]) -> str:
    """Write the counts `speakers` and `conversations` as "12 speakers in 5 conversations"."""
    speakers = format_count(int(counts["speakers"]), "speaker")
    conversations = format_count(int(counts["conversations"]), "conversation")
    return f"{speakers} in {conversations}"


@dataclass(frozen=True)
class RowSources:
    """The people, conversation and data split of each of a task's examples, as integer codes.

    Attributes:
        row_noun: The rows' name, such as `replies`.
        people: Each row's person, for each role: `speakers` and perhaps `listeners`.
        conversation: Each row's conversation.
        duplicate_group: Each row's duplicate group, which is the same for a conversation and its
            duplicates.
        part: Each row's split (train, validation or test) as an index in `PARTS`, or -1 if unused.
    """

    row_noun: str
    people: Mapping[str, Ints]
    conversation: Ints
    duplicate_group: Ints
    part: Ints

    def without_duplicates(self, rows: Ints) -> Ints:
        """Filter row indices to keep only the first of each set of duplicate conversations."""
        first_copy = np.full(self.duplicate_group.max() + 1, np.iinfo(np.int32).max, np.int32)
        np.minimum.at(first_copy, self.duplicate_group[rows], self.conversation[rows])
        return np.extract(self.conversation[rows] == first_copy[self.duplicate_group[rows]], rows)

    def support(self, rows: Ints) -> dict[str, int]:
        """Count the distinct speakers, any listeners, and conversations in the given rows.

        Duplicate conversations count once.
        """
        rows = self.without_duplicates(rows)
        columns = {**self.people, "conversations": self.conversation}
        return {name: len(np.unique(column[rows])) for name, column in columns.items()}

    def rows_per_person(self, rows: Ints, role: str) -> list[int]:
        """Count how many of `rows` each person has, where `role` is `speakers` or `listeners`.

        Duplicate conversations count once.
        """
        people = self.people[role][self.without_duplicates(rows)]
        return list(np.unique(people, return_counts=True)[1])

    @property
    def n_duplicate_conversations(self) -> int:
        """Count the conversations that are duplicates of another."""
        return len(np.unique(self.conversation)) - len(np.unique(self.duplicate_group))

    def duplicate_conversation_warnings(self) -> list[str]:
        """Return a warning if duplicate conversations span data splits or exceed 1%, or else []."""
        n_copies = self.n_duplicate_conversations
        n_conversations = len(np.unique(self.conversation))
        opening = (
            f"{n_copies:,} of {n_conversations:,} conversations are copies or near copies of "
            "another"
        )
        is_used = self.part >= 0
        families = self.duplicate_group[is_used]
        has_copies = count_distinct_by_group(families, self.conversation[is_used]) > 1
        spans_parts = count_distinct_by_group(families, self.part[is_used]) > 1
        if (has_copies & spans_parts).any():
            return [
                f"{opening}, and some are in different parts of the split. The scores are too high."
            ]
        if n_copies > _MAX_DUPLICATE_SHARE * n_conversations:
            return [f"{opening}. No two are in different parts, but they count more than once."]
        return []

    def about(
        self, corpus: str, task_summary: str, split_method: str, scored_rows: Ints, part: str
    ) -> DataDescription:
        """Describe a task's data for its report: the corpus, the split sizes and the scored rows.

        Args:
            corpus: The setting that names the corpus.
            task_summary: A sentence on what the task takes from the corpus.
            split_method: How it was split, as "by speaker".
            scored_rows: The rows that were scored.
            part: The split that was scored, `val` or `test`.
        """
        used_rows = np.flatnonzero(self.part >= 0)
        total_support = self.support(used_rows)
        scored_support = self.support(scored_rows)
        parts = self.part[used_rows]
        rows_per_part = np.bincount(parts, minlength=len(PART_NAMES)).tolist()
        conversations_per_part = count_distinct_by_group(
            parts, self.conversation[used_rows], len(PART_NAMES)
        ).tolist()

        n_train, n_val, n_test = rows_per_part
        text = (
            f"It has {len(used_rows):,} {self.row_noun}, from "
            f"{speakers_and_conversations_text(total_support)}. {task_summary} "
            f"It was divided {split_method}, into {n_train:,} {self.row_noun} for training, "
            f"{n_val:,} for validation and {n_test:,} for the test. The scores are for "
            f"{len(scored_rows):,} {PART_NAMES[part]} {self.row_noun}, from "
            f"{speakers_and_conversations_text(scored_support)}."
        )
        figures = {self.row_noun: len(used_rows), **total_support}
        for index, name in enumerate(PART_NAMES.values()):
            figures[f"{name} {self.row_noun}"] = rows_per_part[index]
            figures[f"{name} conversations"] = conversations_per_part[index]
        figures[f"scored {self.row_noun}"] = len(scored_rows)
        figures |= {f"scored {unit}": count for unit, count in scored_support.items()}
        return DataDescription(corpus_title(corpus), text, figures)
