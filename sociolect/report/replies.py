"""A generator's scores: the listener-identity paper's Tables 4 and 5, and each strength's."""

from collections.abc import Iterator, Mapping
from typing import Any

from sociolect.report.labels import CLASSIFIER_WORDS
from sociolect.report.tables import Cell, Table, figure, scaled
from sociolect.style.schemes import Style

_SETS = {"model": "", "human": "human_", "counterfactual": "counterfactual_"}
_TITLES = {
    "bleu": "BLEU",
    "dist_1": "DIST-1",
    "dist_2": "DIST-2",
    "acc": "ACC, %",
    "acc_2": "ACC-2, %",
    "acc_second": "ACC by {second}, %",
    "pwp": "PWP, %",
    "pwr": "PWR, %",
    "pwr_20": "PWR in 20 replies a style, %",
    "fluency": "fluency: a perplexity, so lower is better",
    "unseen": "replies with an unseen word, %",
    "length": "words in a reply",
}
_AT_STRENGTHS = {
    "acc": "ACC, %",
    "acc_second": "by {second}, %",
    "fluency": "fluency",
    "dist_2": "DIST-2",
    "unseen": "unseen, %",
    "length": "words",
}


def reply_tables(scores: Mapping[str, Any], by_style: Mapping[str, Any]) -> Iterator[Table]:
    """A generator's tables, from one command's scores and its `by_style.json`."""
    second = _second_judge(by_style)
    rows: list[tuple[Cell, ...]] = [
        (
            title.format(second=second),
            *(_cell(key, title, scores.get(p + key)) for p in _SETS.values()),
        )
        for key, title in _TITLES.items()
        if key in scores
    ]
    rows.append(("replies", *(sum(by_style[name]["replies"]) for name in _SETS)))
    title = (
        "The model's replies, the corpus's own, and the model's to the same posts in every style"
    )
    yield Table("scores", title, ("score", *_SETS), rows)

    styles, model = [str(Style(**style)) for style in by_style["styles"]], by_style["model"]
    rows = [
        (style, replies, *map(scaled, (pwp, *recalls)))
        for style, replies, pwp, recalls in zip(
            styles, model["replies"], model["pwp"], model["cross_pwr"], strict=True
        )
    ]
    title = "Each style's PWP, and its PWR of each style's pivots, in %"
    yield Table(
        "cross-style", title, ("replies in", "replies", "PWP", *by_style["pivots_of"]), rows
    )

    if fixed := model.get("cross_pwr_20"):
        rows = [(style, *map(scaled, own)) for style, own in zip(styles, fixed, strict=True)]
        title = "PWR of each style's pivots in 20 replies, in %"
        yield Table("cross-style-20", title, ("replies in", *by_style["pivots_of"]), rows)

    if by_style.get("strengths"):
        yield strengths_table(by_style)


def strengths_table(by_style: Mapping[str, Any]) -> Table:
    """The scores at each strength that a validation tried, and the people's."""
    people, second = by_style["people_at_strengths"], _second_judge(by_style)
    named = {f"{own['strength']:g}": own for own in by_style["strengths"]} | {"the people": people}
    rows = [
        (name, *(_cell(key, title, own[key]) for key, title in _AT_STRENGTHS.items()))
        for name, own in named.items()
    ]
    columns = ("strength", *(title.format(second=second) for title in _AT_STRENGTHS.values()))
    title = f"Each strength, on {people['replies']:,.0f} validation posts in their own styles"
    return Table("strengths", title, columns, rows)


def _second_judge(by_style: Mapping[str, Any]) -> str:
    return CLASSIFIER_WORDS.get(by_style.get("second_judge", ""), "a second classifier")


def _cell(key: str, title: str, value: float | None) -> Cell:
    return scaled(value) if title.endswith("%") else figure(value) if key == "fluency" else value
