"""A generator's scores: the listener-identity paper's Tables 4 and 5, and each strength's."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NotRequired, Self, TypedDict

from sociolect.folders import read_json
from sociolect.results.scores import Score, find_score
from sociolect.results.tables import Cell, Table, scaled
from sociolect.runs.folder import BY_STYLE_FILE
from sociolect.style.schemes import Style
from sociolect.style.settings import CLASSIFIER_TITLES

# The three sets of replies, and the prefix of each one's scores.
SETS = {"model": "", "human": "human_", "counterfactual": "counterfactual_"}
SCORED = "bleu dist_1 dist_2 acc acc_2 acc_second pwp pwr pwr_20 fluency unseen length replies"
_AT_STRENGTHS = "acc acc_second fluency dist_2 unseen length"
_OF_THE_FIT = "perplexity shuffled_perplexity style_gain natural_strength"


class StyleScores(TypedDict):
    """The scores of one set of replies, with an entry for each style."""

    replies: list[int]
    pwp: list[float]
    length: list[float | None]
    cross_pwr: list[list[float]]
    cross_pwr_20: NotRequired[list[list[float]]]


@dataclass
class ByStyle:
    """The content of `by_style.json`. Only a validation tries other strengths."""

    styles: list[dict[str, str]]
    pivots_of: list[str]
    model: StyleScores
    human: StyleScores
    counterfactual: StyleScores
    second_judge: str = ""
    strengths: list[dict[str, float]] = field(default_factory=list)
    people_at_strengths: dict[str, float] = field(default_factory=dict)
    natural_strength: float | None = None

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        """Read an evaluation's file, if it has one."""
        return cls(**read_json(path)) if (path := folder / BY_STYLE_FILE).exists() else None

    def heading(self, score: Score) -> str:
        """Head a score's row or column, with the name of the second judge."""
        name = CLASSIFIER_TITLES.get(self.second_judge, "a second classifier")
        return score.heading.replace("a second classifier", name)


def generator_scores(keys: str) -> list[Score]:
    """Look up some of a generator's scores, by their keys between spaces."""
    return [find_score(key, "generator") for key in keys.split()]


def generator_tables(scores: Mapping[str, float], folder: Path) -> Iterator[Table]:
    """Lay out one evaluation's scores, and whatever its folder has of each style and strength."""
    if by_style := ByStyle.read(folder):
        yield from _reply_tables(scores, by_style)
    rows = [(s.title, scores[s.key]) for s in generator_scores(_OF_THE_FIT) if s.key in scores]
    note = "A perplexity starts from 1, and lower is better. Style gain is a natural logarithm."
    title = "How well the model expects the corpus's replies"
    yield Table("fit", title, ("score", "value"), rows, notes=[note])


def _reply_tables(scores: Mapping[str, float], by_style: ByStyle) -> Iterator[Table]:
    rows: list[tuple[Cell, ...]] = [
        (by_style.heading(own), *(own.cell(scores.get(p + own.key)) for p in SETS.values()))
        for own in generator_scores(SCORED)
        if own.key in scores
    ]
    title = (
        "The model's replies, the corpus's own, and the model's to the same posts in every style"
    )
    yield Table("scores", title, ("score", *SETS), rows)

    styles, model = [str(Style(**style)) for style in by_style.styles], by_style.model
    rows = [
        (style, replies, *map(scaled, (pwp, *recalls)))
        for style, replies, pwp, recalls in zip(
            styles, model["replies"], model["pwp"], model["cross_pwr"], strict=True
        )
    ]
    title = "Each style's PWP, and its PWR of each style's pivots, in %"
    yield Table("cross-style", title, ("replies in", "replies", "PWP", *by_style.pivots_of), rows)
    if fixed := model.get("cross_pwr_20"):
        rows = [(style, *map(scaled, own)) for style, own in zip(styles, fixed, strict=True)]
        title = "PWR of each style's pivots in 20 replies, in %"
        yield Table("cross-style-20", title, ("replies in", *by_style.pivots_of), rows)
    if by_style.strengths:
        yield strengths_table(by_style)


def strengths_table(by_style: ByStyle) -> Table:
    """The scores at each strength that a validation tried, and the people's."""
    people, shown = by_style.people_at_strengths, generator_scores(_AT_STRENGTHS)
    named = {f"{own['strength']:g}": own for own in by_style.strengths} | {"the people": people}
    rows = [(name, *(s.cell(own[s.key]) for s in shown)) for name, own in named.items()]
    title = f"Each strength, on {people['replies']:,.0f} validation posts in their own styles"
    return Table("strengths", title, ("strength", *map(by_style.heading, shown)), rows)
