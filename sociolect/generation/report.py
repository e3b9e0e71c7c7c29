"""Put a reply generator's scores into sentences and tables.

They include Tables 4 and 5 of Chen, Zheng and Du (2020).
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NotRequired, Self, TypedDict

from sociolect.folders import read_json
from sociolect.results.disclosure import PrivateValues, private_range_ends
from sociolect.results.scores import Score, find_score
from sociolect.results.summary import Summary
from sociolect.results.tables import Cell, Table, percent_cell
from sociolect.runs.folder import BY_STYLE_FILE
from sociolect.style.schemes import Style
from sociolect.style.settings import CLASSIFIER_TITLES

# The three sets of replies, and the prefix of each one's scores.
REPLY_SET_PREFIXES = {"model": "", "human": "human_", "counterfactual": "counterfactual_"}
_QUESTION = "Can a model reply in the style that it is asked for?"
_REPLY_SCORES = (
    "bleu",
    "dist_1",
    "dist_2",
    "acc",
    "acc_2",
    "acc_second",
    "pwp",
    "pwr",
    "pwr_20",
    "fluency",
    "unseen",
    "length",
    "replies",
)
_STRENGTH_SCORES = ("acc", "acc_second", "fluency", "dist_2", "unseen", "length")
_LIKELIHOOD_SCORES = ("perplexity", "shuffled_perplexity", "style_gain", "natural_strength")


class StyleScores(TypedDict):
    """The per-style scores of a set of generated or human replies, as lists in label order.

    A pivot word is one that the bag-of-words classifier needs in order to recognise a style.

    Attributes:
        replies: The number of replies.
        pwp: Pivot word precision: the fraction of the replies' words that are their style's pivots.
        length: The mean reply length in words.
        cross_pwr: Pivot word recall: the fraction of each style's pivots that the replies use.
        cross_pwr_20: The expected value of that recall in a sample of 20 replies.
    """

    replies: list[int]
    pwp: list[float]
    length: list[float | None]
    cross_pwr: list[list[float]]
    cross_pwr_20: NotRequired[list[list[float]]]


@dataclass
class ScoresByStyle:
    """A generator's scores for each style and each strength, as stored in `by_style.json`.

    Strength scales the style's effect on the logits: 0 is no style, and 1 is as trained. ACC is a
    style classifier's accuracy on the replies.

    Attributes:
        pivots_of: The codes of the styles whose pivot words the columns of `cross_pwr` count.
        second_judge: The name of the second style classifier, if there is one.
        strengths: The scores at each style strength. Only a validation tries other strengths.
        people_at_strengths: The scores of the corpus's own replies to the same posts.
        natural_strength: The strength at which the model's ACC equals the corpus's.
    """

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
        """Read `by_style.json` from an evaluation's folder, or return None if it has none."""
        path = folder / BY_STYLE_FILE
        return cls(**read_json(path)) if path.exists() else None

    @property
    def private(self) -> PrivateValues:
        """Return anonymised labels for the numeric ranges in the styles' names.

        The outer end of an age range such as "39..97" may be one person's age, so output for
        sharing says "39 or more".
        """
        return private_range_ends(style["code"] for style in self.styles)

    def heading(self, score: Score) -> str:
        """Return a score's table heading, with the second style classifier's real name filled in.

        The name replaces the placeholder "a second classifier".
        """
        name = CLASSIFIER_TITLES.get(self.second_judge, "a second classifier")
        return score.heading.replace("a second classifier", name)


def generator_summary(folder: Path, scores: Mapping[str, float]) -> Summary:
    """Summarise how well a classifier recognises the styles of a generator's replies.

    If the evaluation in `folder` has no such scores, summarise the model's perplexity instead.
    """
    by_style = ScoresByStyle.read(folder)
    lines = list(reply_findings(scores, len(by_style.styles))) if by_style else []
    return Summary(_QUESTION, lines or [perplexity_finding(scores)])


def perplexity_finding(scores: Mapping[str, float]) -> str:
    """State the perplexity of the human replies, given their own posts and given random ones."""
    return (
        f"To the model, the corpus's own replies have a perplexity of {scores['perplexity']:.1f}, "
        f"or {scores['shuffled_perplexity']:.1f} if it is shown the wrong posts."
    )


def reply_findings(scores: Mapping[str, float], n_styles: int) -> Iterator[str]:
    """Yield sentences on how recognisable and how fluent the generated replies are."""
    if scores["acc"] is not None:
        yield (
            f"A classifier recognises the style of the model's pooled replies {scores['acc']:.0%} "
            f"of the time, and that of the corpus's own {scores['human_acc']:.0%}."
        )
    if scores["counterfactual_acc"] is not None:
        yield (
            "With the same posts answered in every style, it recognises "
            f"{scores['counterfactual_acc']:.0%}, where guessing gives {1 / n_styles:.0%}."
        )
    if scores.get("fluency") and scores.get("human_fluency"):
        yield (
            f"To another language model, its replies have a perplexity of {scores['fluency']:.0f}, "
            f"and the corpus's {scores['human_fluency']:.0f}; lower is more fluent."
        )


def generator_tables(scores: Mapping[str, float], folder: Path) -> Iterator[Table]:
    """Yield the score tables of a reply generator: overall, by style and by style strength.

    `folder` holds the evaluation's outputs. Strength scales the style's effect on the logits.
    """
    by_style = ScoresByStyle.read(folder)
    if by_style:
        yield _reply_score_table(scores, by_style)
        for table in _cross_style_tables(by_style):
            yield replace(table, private=by_style.private)
        if by_style.strengths:
            yield strengths_table(by_style)
    yield _likelihood_table(scores)


def _likelihood_table(scores: Mapping[str, float]) -> Table:
    """Tabulate the model's perplexity on the corpus's replies, and related scores."""
    rows = [
        (find_score(key, "generator").title, scores[key])
        for key in _LIKELIHOOD_SCORES
        if key in scores
    ]
    title = "How well the model predicts the corpus's replies"
    note = "A perplexity starts from 1, and lower is better. Style gain is a natural logarithm."
    return Table("fit", title, ("score", "value"), rows, notes=[note])


def _reply_score_table(scores: Mapping[str, float], by_style: ScoresByStyle) -> Table:
    """Tabulate each score for the generated, the human and the counterfactual replies.

    Counterfactual replies are generated for the same posts in every style.
    """
    rows: list[list[Cell]] = []
    for key in _REPLY_SCORES:
        if key in scores:
            score = find_score(key, "generator")
            cells = [score.cell(scores.get(prefix + key)) for prefix in REPLY_SET_PREFIXES.values()]
            rows.append([by_style.heading(score), *cells])
    title = (
        "The model's replies, the corpus's own, and the model's to the same posts in every style"
    )
    return Table("scores", title, ("score", *REPLY_SET_PREFIXES), rows)


def _cross_style_tables(by_style: ScoresByStyle) -> Iterator[Table]:
    """Yield the tables of how much the replies in each style use each style's pivot words.

    A pivot word is one that the bag-of-words classifier needs in order to recognise a style.
    """
    style_names = [str(Style(**style)) for style in by_style.styles]
    model = by_style.model
    rows: list[list[Cell]] = []
    for index, name in enumerate(style_names):
        recalls = map(percent_cell, model["cross_pwr"][index])
        rows.append([name, model["replies"][index], percent_cell(model["pwp"][index]), *recalls])
    title = "Each style's PWP, and its PWR of each style's pivots, in %"
    yield Table("cross-style", title, ("replies in", "replies", "PWP", *by_style.pivots_of), rows)

    recalls_in_20 = model.get("cross_pwr_20")
    if recalls_in_20:
        rows = [
            [name, *map(percent_cell, recalls)]
            for name, recalls in zip(style_names, recalls_in_20, strict=True)
        ]
        title = "PWR of each style's pivots in 20 replies, in %"
        yield Table("cross-style-20", title, ("replies in", *by_style.pivots_of), rows)


def strengths_table(by_style: ScoresByStyle) -> Table:
    """Tabulate the scores at each style strength, and those of the corpus's own replies.

    Strength scales the style's effect on the logits: 0 is no style, and 1 is as trained.
    """
    human_values = by_style.people_at_strengths
    values_by_row = {f"{values['strength']:g}": values for values in by_style.strengths}
    values_by_row["the people"] = human_values
    scores = [find_score(key, "generator") for key in _STRENGTH_SCORES]
    rows: list[list[Cell]] = []
    for name, values in values_by_row.items():
        cells = [score.cell(values[score.key]) for score in scores]
        rows.append([name, *cells])
    title = f"Each strength, on {human_values['replies']:,.0f} validation posts in their own styles"
    return Table("strengths", title, ("strength", *map(by_style.heading, scores)), rows)
