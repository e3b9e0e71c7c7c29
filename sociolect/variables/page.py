"""The page about a variable."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from sociolect.corpora.conversation import UNKNOWN
from sociolect.corpora.privacy import FEWEST_IN_A_GROUP
from sociolect.errors import listed, plural, printable
from sociolect.results.evidence import About
from sociolect.results.model_blocks import (
    MOST_ROWS,
    course_blocks,
    cut_short,
    left_out,
    model_blocks,
    people_charts,
)
from sociolect.results.page import MOST_LINES, Block, Concordance, Page, Searchable, line_place
from sociolect.results.timeline_chart import timeline_blocks
from sociolect.variables import tables

if TYPE_CHECKING:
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
_HEADINGS = ("speaker, utterance", "variant", "said", "before", "from the token", "excluded")


def variable_page(results: "VariableAnalysis") -> Page:
    """The page of a variable's shares, models, courses and tokens."""
    first, people = f"“{results.variants[0]}”", results.speakers
    shares = people[f"share_{results.variants[0]}"]
    axes = (f"{first}, %", plural(results.unit).capitalize())
    sections: dict[str, list[Block]] = {
        "Who uses which variant": [
            tables.corpus_table(results),
            *people_charts(f"use of {first}", results.attributes, shares, people["total"], axes),
            *((tables.levels_table(results), _POOLED) if len(results.levels) else ()),
            Searchable(tables.speakers_table(results, MOST_ROWS)),
            *cut_short("speakers", len(people)),
        ],
        "The model": list(_models(results, "model")),
        "Who the partner is, or how she talks?": [
            _MATCHING,
            *_models(results, "matching"),
            *tables.without_habit(results),
        ],
        "Over the conversation": [
            *timeline_blocks(results.timelines, results.variants, "variant"),
            *course_blocks(results.convergence, first),
        ],
        "Every token": list(_concordance(results)),
        "What was left out": left_out(results.notes, results.skipped),
    }
    title = f"{listed(f'“{name}”' for name in results.variants)} in {results.title}"
    return Page(title, About(results.title), results.findings, sections, results.warnings)


def _models(results: "VariableAnalysis", kind: str) -> Iterator[Block]:
    for named in tables.models(results, kind):
        yield from model_blocks(*named)


def _concordance(results: "VariableAnalysis") -> Iterator[Block]:
    shown = results.tokens[:MOST_LINES].fillna({"speaker": UNKNOWN, "exclude": ""})
    common = shown["word"].isin(shown["word"].value_counts().index[:50])
    lines = [
        (
            line_place(one.conversation, one.speaker, one.utterance),
            *(one.variant, one.word if often else "another", one.left),
            *(f"{one.word} {one.right}", one.exclude),
        )
        for one, often in zip(shown.itertuples(), common, strict=True)
    ]
    yield Concordance([list(map(printable, line)) for line in lines], _HEADINGS)
    yield "A slash ends an utterance. tokens.xlsx has these rows, to code and to correct."
    yield from cut_short("tokens", len(results.tokens), MOST_LINES)
