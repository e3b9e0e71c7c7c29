"""The data behind some scores, and the reasons to doubt them. Every task shares these."""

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
from sociolect.statistics import FEWEST_FOR_AN_INTERVAL, FEWEST_PEOPLE
from sociolect.statistics.intervals import FEWEST_EFFECTIVE, effective_number, supports_an_interval

if TYPE_CHECKING:
    from sociolect.corpora.word_table import WordTable

log = logging.getLogger(__name__)

MADE_UP = "the made-up sample"
NO_INTERVAL = (
    "An interval is n/a where too few conversations carry a score, where the score is 0 or 1, or "
    "where an earlier release of sociolect made it: score again to get one."
)
PART_NAMES = {"train": "training", "val": "validation", "test": "test"}
_SAMPLE = Path(__file__).parents[1] / "corpora" / "sample"
_A_FEW = 3  # people, who shouldn't give over half of anything
_MANY_COPIES = 0.01


class About(NamedTuple):
    """A corpus's title, a paragraph on it and on the scored rows, and that paragraph's figures."""

    corpus: str
    text: str = ""
    figures: Mapping[str, float] = {}

    @property
    def opening(self) -> str:
        """A sentence that names the corpus."""
        if self.corpus == MADE_UP:
            return (
                f"The data is {MADE_UP}: no real person said any of it, and it shows nothing about "
                "how people speak."
            )
        return f"The data is {self.corpus}."

    @property
    def paragraph(self) -> str:
        """The text, after that sentence."""
        return f"{self.opening} {self.text}".strip()


def corpus_title(corpus: object) -> str:
    """Name a corpus for a sentence, without any of the folders that it is in."""
    if not isinstance(corpus, str | PathLike) or is_snapshot(Path(corpus)):
        return "a corpus that was given in Python"
    path = locate(Path(corpus)).resolve()
    if path.is_relative_to(_SAMPLE.resolve()):
        return MADE_UP
    at_home = Path.home() in (path, path.parent) and corpus_name(path) == corpus_name(Path.home())
    return "a corpus with no name" if at_home else f"the corpus “{corpus_name(path)}”"


def language_name(tag: str) -> str:
    """A language's name, as `Spanish`, or the tag itself if it names none."""
    import langcodes  # slow to import

    code = language_code(tag)
    if not (len(code) <= 3 and langcodes.tag_is_valid(code)):
        return tag
    return str(langcodes.Language.get(code).display_name())


def language_title(tag: str) -> str:
    """A language's name with its tag, as `Spanish (spa)`, where the two differ."""
    return name if (name := language_name(tag)).lower() == tag.lower() else f"{name} ({tag})"


def people_warnings(role: str, things: str, amounts: Mapping[str, Sequence[int]]) -> list[str]:
    """Say where a result may describe some individuals, and not a group.

    Args:
        role: `speakers` or `listeners`.
        things: What is counted, such as `replies`.
        amounts: For each subject, such as a style, how many of the things each person has.
    """
    few, dominated = [], []
    for subject, own in amounts.items():
        counts = np.sort(own)
        if len(counts) < FEWEST_PEOPLE:
            few.append(f"{subject} has {len(counts)}")
        elif (share := counts[-_A_FEW:].sum() / counts.sum()) > 0.5:
            dominated.append(f"{share:.0%} in {subject}")
    found = []
    if few:
        found.append(f"Too few {role}: {format_list(few, 4)}, where it takes {FEWEST_PEOPLE}.")
    if dominated:
        found.append(
            f"{_A_FEW} {role} account for most of the {things}: {format_list(dominated, 4)}."
        )
    return [f"{text} The scores may describe those people, and nobody else." for text in found]


def people_notes(talk: "WordTable") -> list[str]:
    """Say who was joined across conversations, and which codes weren't."""
    roles = talk.roles[talk.roles["code"] != UNKNOWN]
    meetings = roles.loc[roles["speaker"] != roles["code"], "speaker"].value_counts()
    people = roles.groupby("code")["speaker"].nunique()
    notes = []
    if joined := [f"{person} ({count})" for person, count in meetings.items() if count > 1]:
        notes.append(f"These count as one person in several conversations: {format_list(joined)}.")
    if apart := list(people.index[people > 1]):
        notes.append(
            "These codes stand for different people in different conversations: "
            f"{format_list(apart)}. If that is wrong, give the speaker table a person column."
        )
    return notes


def copy_warnings(talks: Collection[Conversation]) -> list[str]:
    """Say so if many of a corpus's conversations repeat another."""
    copies = [name for name, original in first_duplicate_ids(talks).items() if name != original]
    if len(copies) <= _MANY_COPIES * len(talks):
        return []
    return [
        f"{len(copies):,} of {len(talks):,} conversations are copies or near copies of another "
        f"({format_list(copies, 3)}). Their talk counts more than once, so intervals are too "
        "narrow."
    ]


def interval_warnings(sizes: Ints | Floats, part: str, unit: str = "conversation") -> list[str]:
    """Say so if a part's conversations, or speakers, of these sizes can't support an interval."""
    if supports_an_interval(sizes):
        return []
    count = int(np.count_nonzero(sizes))
    opening = f"The {PART_NAMES[part]} scores rest on {format_count(count, unit)}"
    if count < FEWEST_FOR_AN_INTERVAL:
        return [
            f"{opening}, and may not hold for others. They have no interval, which takes "
            f"{FEWEST_FOR_AN_INTERVAL}."
        ]
    return [
        f"{opening}, but so unequally that they count as {effective_number(sizes):.1f}. They have "
        f"no interval, which takes {FEWEST_EFFECTIVE}."
    ]


def known_people_warnings(learnt: Set[str], scored: Set[str], part: str) -> list[str]:
    """Say how many of a held-out part's people are in training too. Only the log names them.

    It gives no total, since `scored` may leave out the bystanders whom a report counts.
    """
    if not (both := sorted(learnt & scored)):
        return []
    log.info(f"In both training and {PART_NAMES[part]}: {format_list(both)}.")
    return [
        f"Training has {len(both):,} of the {PART_NAMES[part]} speakers too, "
        "so the scores may be lower for new people."
    ]


def overlap_warning(learnt_count: int, held_out_count: int, part: str, unit: str) -> str:
    """Say that a given part is scored as it is, though a model was trained on some of it."""
    return (
        f"The model was trained on {learnt_count:,} of the {held_out_count:,} {PART_NAMES[part]} "
        f"{unit}s, or on copies of them. The split is used as given, so the scores are too high."
    )


def people_and_conversations(counts: Mapping[str, float]) -> str:
    """Put the `speakers` and `conversations` among some scores into words."""
    return " in ".join(format_count(int(counts[f"{n}s"]), n) for n in ("speaker", "conversation"))


@dataclass(frozen=True)
class Evidence:
    """Whose talk each of a task's rows is. People and conversations are given as numbers.

    Attributes:
        things: The rows' name, such as `replies`.
        people: Each row's person, for each role: `speakers` and perhaps `listeners`.
        conversation: Each row's conversation.
        family: One number for a conversation and all its copies.
        part: A place in `PARTS`, or -1 for a row that isn't used.
    """

    things: str
    people: Mapping[str, Ints]
    conversation: Ints
    family: Ints
    part: Ints

    def without_copies(self, rows: Ints) -> Ints:
        """Drop the rows of duplicate conversations, keeping the first copy."""
        first = np.full(self.family.max() + 1, np.iinfo(np.int32).max, np.int32)
        np.minimum.at(first, self.family[rows], self.conversation[rows])
        return np.extract(self.conversation[rows] == first[self.family[rows]], rows)

    def support(self, rows: Ints) -> dict[str, int]:
        """Count the people and the conversations behind some rows. Copies count once."""
        rows = self.without_copies(rows)
        columns = {**self.people, "conversations": self.conversation}
        return {name: len(np.unique(column[rows])) for name, column in columns.items()}

    def amounts(self, rows: Ints, role: str) -> list[int]:
        """Count the rows of each person in a role. Copies count once."""
        people = self.people[role][self.without_copies(rows)]
        return list(np.unique(people, return_counts=True)[1])

    @property
    def copies(self) -> int:
        """How many conversations repeat another."""
        return len(np.unique(self.conversation)) - len(np.unique(self.family))

    def copy_warnings(self) -> list[str]:
        """Say so if many conversations repeat another, or if copies are in different parts."""
        copies, talks, used = self.copies, len(np.unique(self.conversation)), self.part >= 0
        found = f"{copies:,} of {talks:,} conversations are copies or near copies of another"
        repeated = count_distinct_by_group(self.family[used], self.conversation[used]) > 1
        if (repeated & (count_distinct_by_group(self.family[used], self.part[used]) > 1)).any():
            return [
                f"{found}, and some are in different parts of the split. The scores are too high."
            ]
        if copies > _MANY_COPIES * talks:
            return [
                f"{found}. No two are in different parts, but their talk counts more than once."
            ]
        return []

    def about(self, corpus: str, holds: str, divided: str, scored: Ints, part: str) -> About:
        """Describe the corpus, its split, and the scored rows of one part.

        Args:
            corpus: The setting that names it.
            holds: A sentence on what the task takes from it.
            divided: How it was divided, as "by speaker".
            scored: The rows that were scored.
            part: `val` or `test`.
        """
        used = np.flatnonzero(self.part >= 0)
        whole, own = self.support(used), self.support(scored)
        sizes = np.bincount(self.part[used], minlength=len(PART_NAMES)).tolist()
        talks = count_distinct_by_group(
            self.part[used], self.conversation[used], len(PART_NAMES)
        ).tolist()
        text = (
            f"It has {len(used):,} {self.things}, from {people_and_conversations(whole)}. {holds} "
            f"It was divided {divided}, into {sizes[0]:,} {self.things} for training, "
            f"{sizes[1]:,} for validation and {sizes[2]:,} for the test. The scores are for "
            f"{len(scored):,} {PART_NAMES[part]} {self.things}, from "
            f"{people_and_conversations(own)}."
        )
        figures = {self.things: len(used), **whole}
        for name, size, count in zip(PART_NAMES.values(), sizes, talks, strict=True):
            figures |= {f"{name} {self.things}": size, f"{name} conversations": count}
        figures[f"scored {self.things}"] = len(scored)
        figures |= {f"scored {unit}": count for unit, count in own.items()}
        return About(corpus_title(corpus), text, figures)
