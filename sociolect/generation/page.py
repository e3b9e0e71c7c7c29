"""Build the report page of a generator's run."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from zlib import crc32

from sociolect.corpora.tables import read_output_table
from sociolect.generation.report import (
    REPLY_SET_PREFIXES,
    ScoresByStyle,
    generator_summary,
    generator_tables,
    perplexity_finding,
    reply_findings,
    strengths_table,
)
from sociolect.results.charts import Bar, Chart, bar_chart, heat_map, path_chart
from sociolect.results.disclosure import PrivateValues
from sociolect.results.evidence import DataDescription
from sociolect.results.page import Block, Choice, Page, Personal
from sociolect.results.scores import SCORES
from sociolect.results.tables import Table, percent_cell
from sociolect.runs.folder import PREDICTIONS_FILE
from sociolect.style.schemes import PWR_AXES, STYLE_DESCRIPTIONS

_MAX_POSTS = 20
_MAX_POST_CHARACTERS = 50  # in the menu of posts
_METHODS = (
    "Style recognition (ACC) is the accuracy, on pooled generated replies, of a fastText "
    "classifier that was trained on the corpus's own replies."
)
_MODEL = "the model"
_CORPUS = "the corpus's replies"
_SCORE_HEADINGS = {
    score.heading: score.heading.replace(score.title, f"{score.plain_title} ({score.title})")
    for score in SCORES["generator"].values()
    if score.plain_title
}
_DISPLAY_NAMES = {
    **STYLE_DESCRIPTIONS,
    "model": _MODEL,
    "human": _CORPUS,
    "the people": _CORPUS,
    "counterfactual": "the model, each post in every style",
    **_SCORE_HEADINGS,
}


def generator_page(folder: Path, about: DataDescription, scores: Mapping[str, float]) -> Page:
    """Build a reply generator's HTML report page from an evaluation's outputs in `folder`.

    It shows the scores, the use of the words that mark each style, and example replies.
    """
    tables = {table.name: _with_display_names(table) for table in generator_tables(scores, folder)}
    findings = [perplexity_finding(scores)]
    sections: dict[str, list[Block]] = {"Scores": [tables["fit"]]}
    chart = _perplexity_chart(scores)
    by_style = ScoresByStyle.read(folder)
    if by_style:
        n_styles = len(by_style.styles)
        findings = [*reply_findings(scores, n_styles), *findings]
        chart = _style_accuracy_chart(scores, n_styles) or chart
        sections = {
            "Scores": _scores_section(tables, n_styles),
            "Strength": _strength_section(folder),
            "Pivots and lengths": [*_pivot_heat_maps(tables), _length_chart(by_style)],
        }
    caution = "The replies imitate one corpus. They are no evidence of how any group speaks."
    examples = _example_posts_menu(folder / PREDICTIONS_FILE)
    sections["One post in each style"] = [Personal([caution, examples])]
    return Page(
        title="Generating replies in the styles found",
        about=about,
        findings=findings,
        sections=sections,
        methods=_METHODS,
        private=by_style.private if by_style else PrivateValues(),
        summary=generator_summary(folder, scores),
        chart=chart,
    )


def _with_display_names(table: Table) -> Table:
    """Return a table with readable names for the codes in its headings and first column."""
    return table.relabelled(_DISPLAY_NAMES, table.columns[0])


def _style_accuracy_chart(scores: Mapping[str, float], n_styles: int) -> Chart | None:
    """Draw a bar chart of a style classifier's accuracy on generated and on human replies.

    A last bar shows chance. Return None if `scores` has no accuracy.
    """
    values = [
        Bar(_DISPLAY_NAMES[reply_set], "", 100 * scores[f"{prefix}acc"])
        for reply_set, prefix in REPLY_SET_PREFIXES.items()
        if scores[f"{prefix}acc"] is not None
    ]
    if not values:
        return None
    values.append(Bar("baseline: guessing", "", 100 / n_styles))
    return bar_chart(
        "recognised", "How often the style is recognised", ("Documents, %", ""), values
    )


def _perplexity_chart(scores: Mapping[str, float]) -> Chart:
    """Draw a bar chart of the human replies' perplexity, given the true post or a random one."""
    values = [
        Bar("after their own posts", "", scores["perplexity"]),
        Bar("after the wrong posts", "", scores["shuffled_perplexity"]),
    ]
    title = "The perplexity of the corpus's replies"
    return bar_chart("perplexity", title, ("Perplexity", ""), values)


def _scores_section(tables: Mapping[str, Table], n_styles: int) -> list[Block]:
    """Build the report's section of reply scores, with a chance baseline, and perplexities."""
    chance = percent_cell(1 / n_styles)
    guessing = ("baseline: guessing the style, %", chance, chance, chance)
    reply_scores = replace(tables["scores"], rows=[*tables["scores"].rows, guessing])
    note = (
        "An ACC above that of the corpus's replies means an exaggerated style. A post hints at "
        "who wrote it, so compare only the last column with guessing."
    )
    return [reply_scores, note, tables["fit"]]


def _pivot_heat_maps(tables: Mapping[str, Table]) -> Iterator[Block]:
    """Yield heat maps of how much each style's replies use each style's pivot words.

    A pivot word is one that the bag-of-words classifier needs in order to recognise a style.
    """
    cross_style = replace(tables["cross-style"], title="Whose pivots each style's replies use")
    n_leading_columns = 3  # the style, its number of replies and its PWP
    yield heat_map(cross_style, PWR_AXES, ".0f", n_label_columns=n_leading_columns)
    if "cross-style-20" in tables:
        yield heat_map(tables["cross-style-20"], PWR_AXES, ".0f")


def _length_chart(by_style: ScoresByStyle) -> Chart:
    """Draw the mean length of the model's replies and of the corpus's, in each style."""
    values = []
    for series, scores in ((_MODEL, by_style.model), (_CORPUS, by_style.human)):
        for style, length in zip(by_style.styles, scores["length"], strict=True):
            if length is not None:
                values.append(Bar(style["description"], series, length))
    return bar_chart("lengths", "Reply lengths", ("Mean words in a reply", "Style"), values)


def _strength_section(folder: Path) -> list[Block]:
    """Build the report section that scores replies at each style strength.

    Strength scales the style's effect on the logits: 0 is no style, and 1 is as trained. Only
    validation tries several, so the report of a test uses the validation's scores.
    """
    by_style = ScoresByStyle.read(folder)
    if not (by_style and by_style.strengths):
        by_style = ScoresByStyle.read(folder / "validate")
    if not (by_style and by_style.strengths):
        return []

    blocks: list[Block] = []
    all_scores = [*by_style.strengths, by_style.people_at_strengths]
    if all(scores["acc"] is not None and scores["fluency"] for scores in all_scores):
        blocks.append(_strength_chart(by_style))
    blocks.append(_with_display_names(strengths_table(by_style)))
    if by_style.natural_strength is not None:
        blocks.append(
            "The natural strength, at which ACC meets the corpus's, is about "
            f"{by_style.natural_strength:.1f}."
        )
    return blocks


def _strength_chart(by_style: ScoresByStyle) -> Chart:
    """Plot the generated replies' style accuracy against their perplexity, by style strength.

    Style accuracy is how often a classifier recognises the intended style. Strength scales the
    style's effect on the logits: 0 is no style, and 1 is as trained. One more point shows the
    corpus's human replies.
    """
    points = {
        f"{scores['strength']:g}": (scores["fluency"], 100 * scores["acc"])
        for scores in by_style.strengths
    }
    human = by_style.people_at_strengths
    corpus_point = ("the corpus", (human["fluency"], 100 * human["acc"]))
    axes = ("Fluency: a perplexity, so lower is better", "Style recognised (ACC), %")
    chart = path_chart(
        "strengths", "ACC against fluency, at each strength", axes, points, corpus_point
    )
    return chart.with_key(
        "Each dot is labelled with its strength. The diamond is the corpus's own replies."
    )


def _example_posts_menu(predictions_file: Path) -> Choice:
    """Build a report's drop-down menu of example posts, each with its generated replies.

    The posts that were answered in the most styles are chosen.
    """
    predictions = read_output_table(predictions_file)
    posts = [list(replies) for _, replies in groupby(predictions, key=lambda row: row["id"])]
    # A hash breaks the ties, so that no post is picked for its looks.
    posts.sort(key=lambda replies: (-len(replies), crc32(replies[0]["id"].encode())))
    options = {}
    for number, replies in enumerate(posts[:_MAX_POSTS], start=1):
        post = replies[0]["post"]
        options[f"{number}. {post[:_MAX_POST_CHARACTERS]}"] = [_replies_table(replies)]
    return Choice("Post", options)


def _replies_table(predictions: Sequence[Mapping[str, str]]) -> Table:
    """Tabulate the model's replies to one post, and the corpus's own reply."""
    first = predictions[0]
    replies = [("the model", row["style"], row["reply"]) for row in predictions]
    replies.append(("the corpus", first["human_style"], first["human_reply"]))
    rows = [(author, STYLE_DESCRIPTIONS.get(code, code), text) for author, code, text in replies]
    turns = [turn for turn in (first.get("earlier"), first["post"]) if turn]
    return Table("replies", f"“{' / '.join(turns)}”", ("by", "style", "reply"), rows, names=2)
