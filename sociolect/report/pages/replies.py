"""The page of a generator's run."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any
from zlib import crc32

from sociolect.corpora.tables import read_written
from sociolect.folders import read_json
from sociolect.report.charts import Bar, bars, heat_map, path
from sociolect.report.page import Block, Choice, Page
from sociolect.report.replies import reply_tables, strengths_table
from sociolect.report.tables import Table
from sociolect.style.schemes import Style

_POSTS = 20
_ABOUT_SCORES = (
    "ACC is how often a classifier recognises the style of some pooled replies, and an ACC above "
    "the people's means an exaggerated style. Fluency is the replies' perplexity under another "
    "language model. An unseen word is one that no training reply has."
)


def generator_page(folder: Path, split: str, scores: Mapping[str, Any]) -> Page:
    """The page of a generator's scores, replies and pivots, from an evaluation's folder."""
    sections: dict[str, list[Block]] = {}
    findings = [
        f"On {split} posts, the real replies have a perplexity of {scores['perplexity']:.1f}, or "
        f"{scores['shuffled_perplexity']:.1f} with the posts shuffled."
    ]
    names: dict[str, str] = {}
    if (folder / "by_style.json").exists():
        by_style = read_json(folder / "by_style.json")
        names = {style["code"]: str(Style(**style)) for style in by_style["styles"]}
        findings = [*_recognition(scores, len(names)), *findings]
        tables = {table.name: table for table in reply_tables(scores, by_style)}
        lengths = [
            Bar(style, series, length)
            for series, key in (("the model", "model"), ("the people", "human"))
            for style, length in zip(names.values(), by_style[key]["length"], strict=True)
            if length is not None
        ]
        sections["Scores"] = [tables["scores"], _ABOUT_SCORES]
        sections["Strength"] = list(_strengths(folder))
        fixed = tables.get("cross-style-20")
        sections["Pivots and lengths"] = [
            heat_map(
                replace(tables["cross-style"], title="Cross-style PWR, in %"),
                ("Pivots of", "Replies in"),
                ".0f",
                skip=3,
            ),
            *([heat_map(fixed, ("Pivots of", "Replies in"), ".0f")] if fixed else []),
            bars("lengths", "Reply lengths", ("Mean words in a reply", "Style"), lengths),
        ]
    sections["One post in each style"] = [
        "The replies imitate one corpus. They are no evidence of how any group speaks.",
        _posts(folder / "predictions.csv", names),
    ]
    return Page("Replies in a style", findings, sections)


def _recognition(scores: Mapping[str, Any], styles: int) -> Iterator[str]:
    if scores["acc"] is not None:
        yield (
            f"A classifier recognises the style of the model's pooled replies {scores['acc']:.0%} "
            f"of the time, and the people's {scores['human_acc']:.0%}."
        )
    if (share := scores["counterfactual_acc"]) is not None:
        yield (
            f"With the same posts answered in every style, it recognises {share:.0%}, "
            f"where chance is {1 / styles:.0%}."
        )
    if scores.get("fluency") and scores.get("human_fluency"):
        yield (
            f"To another language model, its replies have a perplexity of {scores['fluency']:.0f}, "
            f"and the people's {scores['human_fluency']:.0f}; lower is more fluent."
        )
    if (gain := scores.get("style_gain")) is not None:
        yield (
            f"Its style gain is {gain:.2f}: by so much a real reply's log-likelihood is higher "
            "in its true style than in the others."
        )


def _strengths(folder: Path) -> Iterator[Block]:
    """What the run's latest validation found. A test's page shows that too."""
    files = (place / "by_style.json" for place in (folder, folder / "validate"))
    found = (read_json(file) for file in files if file.exists())
    if not (details := next((own for own in found if own.get("strengths")), None)):
        return
    tried, people = details["strengths"], details["people_at_strengths"]
    if all(own["acc"] is not None and own["fluency"] for own in (*tried, people)):
        steps = {f"{own['strength']:g}": (own["fluency"], 100 * own["acc"]) for own in tried}
        axes = ("Fluency: a perplexity, so lower is better", "ACC, %")
        mark = ("the people", (people["fluency"], 100 * people["acc"]))
        yield path("strengths", "ACC against fluency, at each strength", axes, steps, mark)
    yield strengths_table(details)
    if (natural := details["natural_strength"]) is not None:
        yield f"The natural strength, at which ACC meets the people's, is about {natural:.1f}."


def _posts(predictions: Path, names: Mapping[str, str]) -> Choice:
    """A sample of the posts with the most replies, which isn't picked for its looks."""
    posts = [list(rows) for _, rows in groupby(read_written(predictions), lambda row: row["id"])]
    posts.sort(key=lambda rows: (-len(rows), crc32(rows[0]["id"].encode())))
    options = {}
    for number, (first, *rest) in enumerate(posts[:_POSTS], start=1):
        said = [("the model", row["style"], row["reply"]) for row in (first, *rest)]
        said.append(("a person", first["human_style"], first["human_reply"]))
        rows = [(who, names.get(code, code), reply) for who, code, reply in said]
        turns = " / ".join(filter(None, (first.get("earlier"), first["post"])))
        table = Table("replies", f"“{turns}”", ("by", "style", "reply"), rows)
        options[f"{number}. {first['post'][:50]}"] = [table]
    return Choice("Post", options)
