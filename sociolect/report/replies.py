"""A generator's scores as the listener-identity paper's Tables 4 and 5."""

from collections.abc import Iterator, Mapping
from typing import Any

from sociolect.report.tables import Table, scaled
from sociolect.style.schemes import Style

_SETS = {"model": "", "human": "human_", "counterfactual": "counterfactual_"}
_TITLES = {
    "bleu": "BLEU",
    "dist_1": "DIST-1",
    "dist_2": "DIST-2",
    "acc": "ACC, %",
    "acc_2": "ACC-2, %",
    "pwp": "PWP, %",
    "pwr": "PWR, %",
    "length": "words in a reply",
}


def reply_tables(scores: Mapping[str, Any], by_style: Mapping[str, Any]) -> Iterator[Table]:
    """A generator's tables, from one command's scores and its `by_style.json`."""
    rows: list[tuple[Any, ...]] = []
    for key, title in _TITLES.items():
        found = [scores.get(prefix + key) for prefix in _SETS.values()]
        rows.append((title, *(map(scaled, found) if title.endswith("%") else found)))
    rows.append(("replies", *(sum(by_style[name]["replies"]) for name in _SETS)))
    title = "Table 4: in the real styles; the people's replies; the same posts in every style"
    yield Table("scores", title, ("score", *_SETS), rows)

    styles, model = [Style(**style) for style in by_style["styles"]], by_style["model"]
    rows = [
        (str(style), replies, *(scaled(share) for share in (pwp, *recalls)))
        for style, replies, pwp, recalls in zip(
            styles, model["replies"], model["pwp"], model["cross_pwr"], strict=True
        )
    ]
    title = "Table 5, in %: each style's PWP, and its PWR of each style's pivots"
    columns = ("replies in", "replies", "PWP", *by_style["pivots_of"])
    yield Table("cross-style", title, columns, rows)
