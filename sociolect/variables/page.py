"""The page about a variable."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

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
    model_blocks,
    model_sentence,
    people_charts,
)
from sociolect.results.page import Block, Page, Personal, Searchable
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
_HABIT = (
    "A partner's habit is the log odds of the outcome in her conversations with other people, "
    "after Cohen Priva and Sanker."
)
_PLACES = ("just before the token", "as the token", "as the token, or just before it")
_HEADINGS = ("speaker, utterance", "variant", "said", "before", "from the token", "excluded")


def variable_page(results: "VariableAnalysis") -> Page:
    """The page of a variable's shares, models, courses and tokens."""
    first, people = f"“{results.variants[0]}”", results.speakers
    shares = people[f"share_{results.variants[0]}"]
    axes = (f"{first}, %", plural(results.unit).capitalize())
    sections: dict[str, list[Block]] = {
        "Who uses which variant": [
            tables.corpus_table(results),
            *people_charts(
                f"use of {first}",
                results.attributes,
                people["speaker"],
                shares,
                people["total"],
                axes,
            ),
            *((tables.levels_table(results), _POOLED) if len(results.levels) else ()),
            Personal(
                [
                    Searchable(tables.speakers_table(results, MOST_ROWS)),
                    *cut_short("speakers", len(people)),
                ]
            ),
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
        "Every token": [Personal([*_concordance(results)])],
        "What was left out": left_out(results.notes, results.skipped),
    }
    title = f"{listed(f'“{name}”' for name in results.variants)} in {results.title}"
    models = model_sentence(
        own for fits in results.fits.values() for own in (fits.model, fits.matching)
    )
    size, habit = (
        results.findings[0].partition(". ")[0].removesuffix("."),
        _HABIT * (results.verdict != "unknown"),
    )
    methods = f"{size}. The outcome is {first}. {habit} {models} {software(installed('gpboost'))}"
    names = {*people["speaker"], *results.around}
    return Page(
        title,
        About(results.title),
        results.findings,
        sections,
        results.warnings,
        methods,
        names=names,
    )


def _models(results: "VariableAnalysis", kind: str) -> Iterator[Block]:
    for named in tables.models(results, kind):
        yield from model_blocks(*named)


def _concordance(results: "VariableAnalysis") -> Iterator[Block]:
    shown = results.tokens[:MOST_LINES].fillna({"speaker": UNKNOWN, "exclude": ""})
    common = shown["word"].isin(shown["word"].value_counts().index[:50])
    said, right = shown["word"].where(common, "another"), shown["word"] + " " + shown["right"]
    shown = shown.assign(previous="", said=said, right=right)
    columns = [*Line._fields[:4], "variant", "said", "left", "right", "exclude"]
    yield Concordance.of(
        shown[columns].to_numpy(object).tolist(), _HEADINGS, _PLACES, results.around
    )
    yield (
        "A slash ends an utterance. Choose a line to see the talk around it. tokens.xlsx has these "
        "rows, to code and to correct."
    )
    yield from cut_short("tokens", len(results.tokens), MOST_LINES)
