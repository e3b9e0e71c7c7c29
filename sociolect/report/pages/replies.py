"""The page of a generator's run."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any
from zlib import crc32

from sociolect.about import About
from sociolect.corpora.tables import read_written
from sociolect.folders import read_json
from sociolect.report.charts import Bar, bars, heat_map, path
from sociolect.report.labels import PWR_AXES, STYLE_WORDS
from sociolect.report.page import Block, Choice, Page
from sociolect.report.replies import reply_tables, strengths_table
from sociolect.report.tables import Cell, Table, scaled
from sociolect.runs.predictions import PREDICTIONS_FILE

_POSTS = 20
_MODEL, _CORPUS = "the model", "the corpus's replies"
_LABELS = STYLE_WORDS | {
    "model": _MODEL,
    "human": _CORPUS,
    "the people": _CORPUS,
    "counterfactual": "the model, each post in every style",
    "ACC, %": "style recognised (ACC), %",
    "ACC-2, %": "speaker recognised (ACC-2), %",
    "BLEU": "likeness to the corpus's reply (BLEU)",
    "DIST-1": "distinct words (DIST-1)",
    "DIST-2": "distinct word pairs (DIST-2)",
    "PWP, %": "words that are pivots (PWP), %",
    "PWR, %": "pivots used (PWR), %",
}


def generator_page(folder: Path, about: About, scores: Mapping[str, Any]) -> Page:
    """The page of a generator's scores, replies and pivots, from an evaluation's folder."""
    findings = [
        f"To the model, the corpus's own replies have a perplexity of {scores['perplexity']:.1f}, "
        f"or {scores['shuffled_perplexity']:.1f} if it is shown the wrong posts."
    ]
    rows: list[tuple[str, Cell]] = [
        ("perplexity after their own posts", scores["perplexity"]),
        ("perplexity after shuffled posts", scores["shuffled_perplexity"]),
        *[("style gain", scores.get("style_gain"))] * ("style_gain" in scores),
    ]
    fit = Table("fit", "How well the model expects the corpus's replies", ("score", "value"), rows)
    sections: dict[str, list[Block]] = {"Scores": [fit]}
    if (folder / "by_style.json").exists():
        by_style = read_json(folder / "by_style.json")
        names = [style["description"] for style in by_style["styles"]]
        findings = [*_recognition(scores, len(names)), *findings]
        tables = {table.name: _plain(table) for table in reply_tables(scores, by_style)}
        guess = ("baseline: guessing the style, %", *[scaled(1 / len(names))] * 3)
        lengths = [
            Bar(style, series, length)
            for series, key in ((_MODEL, "model"), (_CORPUS, "human"))
            for style, length in zip(names, by_style[key]["length"], strict=True)
            if length is not None
        ]
        sections["Scores"] = [
            replace(tables["scores"], rows=[*tables["scores"].rows, guess]),
            "An ACC above that of the corpus's replies means an exaggerated style. A post hints at "
            "who wrote it, so only the last column is to be set beside guessing.",
            fit,
        ]
        sections["Strength"] = list(_strengths(folder))
        crossed = replace(tables["cross-style"], title="Whose pivots each style's replies use")
        fixed = tables.get("cross-style-20")
        sections["Pivots and lengths"] = [
            heat_map(crossed, PWR_AXES, ".0f", skip=3),
            *([heat_map(fixed, PWR_AXES, ".0f")] if fixed else []),
            bars("lengths", "Reply lengths", ("Mean words in a reply", "Style"), lengths),
        ]
    sections["One post in each style"] = [
        "The replies imitate one corpus. They are no evidence of how any group speaks.",
        _posts(folder / PREDICTIONS_FILE),
    ]
    return Page("Generating replies in the styles found", about, findings, sections)


def _plain(table: Table) -> Table:
    return table.relabelled(_LABELS, table.columns[0])


def _recognition(scores: Mapping[str, Any], styles: int) -> Iterator[str]:
    if scores["acc"] is not None:
        yield (
            f"A classifier recognises the style of the model's pooled replies {scores['acc']:.0%} "
            f"of the time, and that of the corpus's own {scores['human_acc']:.0%}."
        )
    if (share := scores["counterfactual_acc"]) is not None:
        yield (
            f"With the same posts answered in every style, it recognises {share:.0%}, "
            f"where guessing gives {1 / styles:.0%}."
        )
    if scores.get("fluency") and scores.get("human_fluency"):
        yield (
            f"To another language model, its replies have a perplexity of {scores['fluency']:.0f}, "
            f"and the corpus's {scores['human_fluency']:.0f}; lower is more fluent."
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
        axes = ("Fluency: a perplexity, so lower is better", "Style recognised (ACC), %")
        mark = ("the corpus", (people["fluency"], 100 * people["acc"]))
        yield path(
            "strengths", "ACC against fluency, at each strength", axes, steps, mark
        ).with_key(
            "Each dot is labelled with its strength. The diamond is the corpus's own replies."
        )
    yield _plain(strengths_table(details))
    if (natural := details["natural_strength"]) is not None:
        yield f"The natural strength, at which ACC meets the corpus's, is about {natural:.1f}."


def _posts(predictions: Path) -> Choice:
    """A sample of the posts with the most replies, which isn't picked for its looks."""
    posts = [list(rows) for _, rows in groupby(read_written(predictions), lambda row: row["id"])]
    posts.sort(key=lambda rows: (-len(rows), crc32(rows[0]["id"].encode())))
    options = {}
    for number, (first, *rest) in enumerate(posts[:_POSTS], start=1):
        said = [("the model", row["style"], row["reply"]) for row in (first, *rest)]
        said.append(("the corpus", first["human_style"], first["human_reply"]))
        rows = [(who, STYLE_WORDS.get(code, code), reply) for who, code, reply in said]
        turns = " / ".join(filter(None, (first.get("earlier"), first["post"])))
        table = Table("replies", f"“{turns}”", ("by", "style", "reply"), rows, names=2)
        options[f"{number}. {first['post'][:50]}"] = [table]
    return Choice("Post", options)
