"""The page of a generator's run."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from zlib import crc32

from sociolect.corpora.tables import read_output_table
from sociolect.generation.report import SETS, ByStyle, generator_tables, strengths_table
from sociolect.results.charts import Bar, Chart, bars, heat_map, path
from sociolect.results.evidence import About
from sociolect.results.page import Block, Choice, Page, Personal
from sociolect.results.scores import SCORES
from sociolect.results.summary import Summary
from sociolect.results.tables import Table, scaled
from sociolect.runs.folder import PREDICTIONS_FILE
from sociolect.style.schemes import PWR_AXES, STYLE_DESCRIPTIONS

_POSTS = 20
_METHODS = (
    "A style's recognition is the accuracy of a fastText classifier, trained on the corpus's own "
    "replies, on pooled generated ones."
)
_MODEL, _CORPUS = "the model", "the corpus's replies"
_LABELS = STYLE_DESCRIPTIONS | {
    "model": _MODEL,
    "human": _CORPUS,
    "the people": _CORPUS,
    "counterfactual": "the model, each post in every style",
    **{
        score.heading: score.heading.replace(score.title, f"{score.plain} ({score.title})")
        for score in SCORES["generator"].values()
        if score.plain
    },
}


def generator_page(folder: Path, about: About, scores: Mapping[str, float]) -> Page:
    """The page of a generator's scores, replies and pivots, from an evaluation's folder."""
    findings = [
        f"To the model, the corpus's own replies have a perplexity of {scores['perplexity']:.1f}, "
        f"or {scores['shuffled_perplexity']:.1f} if it is shown the wrong posts."
    ]
    tables = {table.name: _plain(table) for table in generator_tables(scores, folder)}
    sections: dict[str, list[Block]] = {"Scores": [tables["fit"]]}
    chart = _perplexity_chart(scores)
    recognition = []
    if by_style := ByStyle.read(folder):
        names = [style["description"] for style in by_style.styles]
        recognition = list(_recognition(scores, len(names)))
        findings = [*recognition, *findings]
        chart = _recognition_chart(scores, len(names)) or chart
        guess = ("baseline: guessing the style, %", *[scaled(1 / len(names))] * 3)
        lengths = [
            Bar(style, series, length)
            for series, own in ((_MODEL, by_style.model), (_CORPUS, by_style.human))
            for style, length in zip(names, own["length"], strict=True)
            if length is not None
        ]
        sections["Scores"] = [
            replace(tables["scores"], rows=[*tables["scores"].rows, guess]),
            "An ACC above that of the corpus's replies means an exaggerated style. A post hints at "
            "who wrote it, so only the last column is to be set beside guessing.",
            tables["fit"],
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
        Personal(
            [
                "The replies imitate one corpus. They are no evidence of how any group speaks.",
                _posts(folder / PREDICTIONS_FILE),
            ]
        )
    ]
    return Page(
        title="Generating replies in the styles found",
        about=about,
        findings=findings,
        sections=sections,
        methods=_METHODS,
        summary=Summary(
            "Can a model reply in the style that it is asked for?", recognition or findings
        ),
        chart=chart,
    )


def _recognition_chart(scores: Mapping[str, float], n_styles: int) -> Chart | None:
    values = [
        Bar(_LABELS[replies], "", 100 * scores[f"{prefix}acc"])
        for replies, prefix in SETS.items()
        if scores[f"{prefix}acc"] is not None
    ]
    if not values:
        return None
    values.append(Bar("baseline: guessing", "", 100 / n_styles))
    return bars("recognised", "How often the style is recognised", ("Documents, %", ""), values)


def _perplexity_chart(scores: Mapping[str, float]) -> Chart:
    values = [
        Bar("after their own posts", "", scores["perplexity"]),
        Bar("after the wrong posts", "", scores["shuffled_perplexity"]),
    ]
    title = "The perplexity of the corpus's replies"
    return bars("perplexity", title, ("Perplexity", ""), values)


def _plain(table: Table) -> Table:
    return table.relabelled(_LABELS, table.columns[0])


def _recognition(scores: Mapping[str, float], styles: int) -> Iterator[str]:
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
    """Show the strengths of the run's latest validation. A test's page shows that too."""
    found = map(ByStyle.read, (folder, folder / "validate"))
    if not (details := next((own for own in found if own and own.strengths), None)):
        return
    tried, people = details.strengths, details.people_at_strengths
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
    if (natural := details.natural_strength) is not None:
        yield f"The natural strength, at which ACC meets the corpus's, is about {natural:.1f}."


def _posts(predictions: Path) -> Choice:
    """A sample of the posts with the most replies, which isn't picked for its looks."""
    posts = [
        list(rows) for _, rows in groupby(read_output_table(predictions), lambda row: row["id"])
    ]
    posts.sort(key=lambda rows: (-len(rows), crc32(rows[0]["id"].encode())))
    options = {}
    for number, (first, *rest) in enumerate(posts[:_POSTS], start=1):
        said = [("the model", row["style"], row["reply"]) for row in (first, *rest)]
        said.append(("the corpus", first["human_style"], first["human_reply"]))
        rows = [(who, STYLE_DESCRIPTIONS.get(code, code), reply) for who, code, reply in said]
        turns = " / ".join(filter(None, (first.get("earlier"), first["post"])))
        table = Table("replies", f"“{turns}”", ("by", "style", "reply"), rows, names=2)
        options[f"{number}. {first['post'][:50]}"] = [table]
    return Choice("Post", options)
