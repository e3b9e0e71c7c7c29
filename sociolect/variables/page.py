"""The page about a variable."""

from collections.abc import Iterator

from sociolect.corpora.conversation import UNKNOWN
from sociolect.corpora.privacy import FEWEST_IN_A_GROUP
from sociolect.errors import listed, plural
from sociolect.results.concordance import MOST_LINES, Concordance, Line
from sociolect.results.evidence import About
from sociolect.results.methods import installed, software
from sociolect.results.model_blocks import (
    MOST_ROWS,
    course_blocks,
    cut_short,
    left_out,
    methods_text,
    model_blocks,
    people_charts,
)
from sociolect.results.page import Block, Page, Personal, Searchable
from sociolect.results.timeline_chart import timeline_blocks
from sociolect.variables import tables
from sociolect.variables.models import HABIT
from sociolect.variables.results import VariableAnalysis

_POOLED = (
    "A level's tokens are pooled, so those who say most count most. The model below allows for "
    f"that. An attribute's level with under {FEWEST_IN_A_GROUP} people isn't shown."
)
_MATCHING = (
    "People may adapt to who their partner is (audience design), or to how she talks (matching). "
    "Her tokens in the same conversation can't tell these apart, since both speakers share a "
    "topic. Her habit can: the log odds of the variant in her conversations with other people. "
    "Without a habit, the model asks whether her last token predicts more than its neighbours do."
)
_HABIT = (
    "A partner's habit is the log odds of the outcome in her conversations with other people, "
    "after Cohen Priva and Sanker."
)
_PLACES = ("just before the token", "as the token", "as the token, or just before it")
_HEADINGS = ("speaker, utterance", "variant", "said", "before", "from the token", "excluded")


def variable_page(analysis: VariableAnalysis) -> Page:
    """Make the page of a variable's shares, models, courses and tokens."""
    outcome = f"“{analysis.variants[0]}”"
    matching = _model_blocks(analysis, "matching", "same_rows")
    sections: dict[str, list[Block]] = {
        "Who uses which variant": list(_count_blocks(analysis)),
        "The model": _model_blocks(analysis, "model"),
        "Who the partner is, or how she talks?": [_MATCHING, *matching] if matching else [],
        "Over the conversation": [
            *timeline_blocks(analysis.timelines, analysis.variants, "variant"),
            *course_blocks(analysis.convergence, outcome),
        ],
        "Every token": [Personal(list(_concordance(analysis)))],
        "What was left out": left_out(analysis.notes, analysis.skipped),
    }
    findings = analysis.findings
    return Page(
        title=f"{listed(f'“{name}”' for name in analysis.variants)} in {analysis.title}",
        about=About(analysis.title),
        findings=findings,
        sections=sections,
        warnings=analysis.warnings,
        methods=f"{findings[0]} {_methods(analysis)}",
        names={*analysis.speakers["speaker"], *analysis.around},
    )


def _methods(analysis: VariableAnalysis) -> str:
    models = tables.named_models(analysis)
    texts = [methods_text(models), software(installed())]
    if any(HABIT in named.model.factors for named in models):
        texts.insert(0, _HABIT)
    return " ".join(filter(None, texts))


def _count_blocks(analysis: VariableAnalysis) -> Iterator[Block]:
    first = analysis.variants[0]
    people = analysis.speakers
    yield tables.corpus_table(analysis)
    yield from people_charts(
        noun=f"use of “{first}”",
        attributes=analysis.attributes,
        names=people["speaker"],
        shares=people[f"share_{first}"],
        sizes=people["total"],
        axes=(f"“{first}”, %", plural(analysis.unit).capitalize()),
    )
    if len(analysis.levels):
        yield tables.levels_table(analysis)
        yield _POOLED
    speakers = Searchable(tables.speakers_table(analysis, MOST_ROWS))
    yield Personal([speakers, *cut_short("speakers", len(people))])


def _model_blocks(analysis: VariableAnalysis, *kinds: str) -> list[Block]:
    models = tables.named_models(analysis, *kinds)
    return [block for named in models for block in model_blocks(named)]


def _concordance(analysis: VariableAnalysis) -> Iterator[Block]:
    lines = analysis.tokens[:MOST_LINES].fillna({"speaker": UNKNOWN, "exclude": ""})
    is_common = lines["word"].isin(lines["word"].value_counts().index[:50])
    lines = lines.assign(
        previous="",
        said=lines["word"].where(is_common, "another"),
        right=lines["word"] + " " + lines["right"],
    )
    columns = [*Line._fields[:4], "variant", "said", "left", "right", "exclude"]
    cells = lines[columns].to_numpy(object).tolist()
    yield Concordance.of(cells, _HEADINGS, _PLACES, analysis.around)
    yield (
        "A slash ends an utterance. Choose a line to see the talk around it. tokens.xlsx has these "
        "rows, to code and to correct."
    )
    yield from cut_short("tokens", len(analysis.tokens), MOST_LINES)
