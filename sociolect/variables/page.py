"""The page about a variable."""

from collections.abc import Iterator, Sequence

from sociolect.corpora.conversation import UNKNOWN
from sociolect.corpora.privacy import FEWEST_IN_A_GROUP
from sociolect.errors import format_list, plural
from sociolect.results.charts import Bar, Chart, bars, dots
from sociolect.results.concordance import MOST_LINES, Concordance, Line
from sociolect.results.evidence import About
from sociolect.results.methods import installed, software
from sociolect.results.model_blocks import (
    MOST_ROWS,
    course_blocks,
    cut_short,
    left_out,
    main_effects_chart,
    methods_text,
    model_blocks,
    people_charts,
)
from sociolect.results.model_tables import NamedModel
from sociolect.results.page import Block, Choice, Page, Personal, Searchable
from sociolect.results.timeline_chart import timeline_blocks
from sociolect.variables import tables
from sociolect.variables.model_checks import comparison_tables, crosstab_grids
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
_CROSSTABS = (
    "An empty cell has no token, and a knockout has one outcome throughout. Where there are many, "
    "two factors overlap, and their effects are hard to tell apart. --collapse joins levels."
)
_MOST_CHARTED = 60  # levels
_PLACES = ("just before the token", "as the token", "as the token, or just before it")
_HEADINGS = ("speaker, utterance", "variant", "said", "before", "from the token", "excluded")


def variable_page(analysis: VariableAnalysis) -> Page:
    """Make the page of a variable's shares, models, courses and tokens."""
    models = tables.named_models(analysis, "model")
    others = tables.formula_models(analysis)
    grids = {name: [grid] for name, grid in crosstab_grids(analysis).items()}
    counts_heading = "Who uses which variant" if analysis.variants else "The measurements"
    sections: dict[str, list[Block]] = {
        "The table for a paper": list(tables.weights_tables(models)),
        counts_heading: list(_count_blocks(analysis)),
        "Cross-tabulations": [Choice("Factors", grids), _CROSSTABS] if grids else [],
        "The model": _model_blocks(models),
        "The formulas compared": [
            *comparison_tables(analysis),
            *_model_blocks(others),
        ],
    }
    if not analysis.outcome:
        sections |= _transcript_sections(analysis)
    sections["What was left out"] = left_out(analysis.notes, analysis.skipped)
    findings = analysis.findings
    names = analysis.variants or [analysis.first_outcome]
    return Page(
        title=f"{format_list(f'“{name}”' for name in names)} in {analysis.title}",
        about=About(analysis.title),
        findings=findings,
        sections=sections,
        warnings=analysis.warnings,
        methods=f"{findings[0]} {_methods(analysis)}",
        private=analysis.private,
        summary=analysis.summary,
        chart=main_effects_chart(models[0]) or _shares_chart(analysis),
    )


def _shares_chart(analysis: VariableAnalysis) -> Chart | None:
    shares = [
        Bar(variant, "", 100 * analysis.corpus[f"share_{variant}"].item())
        for variant in analysis.variants
    ]
    axis = f"{plural(analysis.unit).capitalize()}, %"
    return bars("variants", "The share of each variant", (axis, ""), shares) if shares else None


def _transcript_sections(analysis: VariableAnalysis) -> dict[str, list[Block]]:
    matching = _model_blocks(tables.named_models(analysis, "matching", "same_rows"))
    return {
        "Who the partner is, or how she talks?": [_MATCHING, *matching] if matching else [],
        "Over the conversation": [
            *timeline_blocks(analysis.timelines, analysis.variants, "variant"),
            *course_blocks(analysis.convergence, f"“{analysis.first_outcome}”"),
        ],
        "Every token": [Personal(list(_concordance(analysis)))],
    }


def _methods(analysis: VariableAnalysis) -> str:
    models = tables.all_models(analysis)
    texts = [methods_text(models), software(installed())]
    if any(HABIT in named.model.factors for named in models):
        texts.insert(0, _HABIT)
    return " ".join(filter(None, texts))


def _count_blocks(analysis: VariableAnalysis) -> Iterator[Block]:
    first = analysis.first_outcome
    people = analysis.speakers
    column = tables.main_column(analysis)
    are_shares = bool(analysis.variants)
    scale = 100 if are_shares else 1
    axis = f"“{first}”, %" if are_shares else f"Mean “{first}”"
    yield tables.corpus_table(analysis)

    charted = analysis.levels[analysis.levels["factor"].isin(analysis.factors)][:_MOST_CHARTED]
    if len(charted):
        heights = [
            Bar(label=f"{factor}: {level}", series="", value=scale * height)
            for factor, level, height in charted[["factor", "level", column]].to_numpy()
        ]
        yield dots("by-factor", f"“{first}” by each factor", axis, heights, from_zero=are_shares)
    if len(analysis.levels):
        yield tables.levels_table(analysis)
        yield _POOLED
    yield from people_charts(
        noun=f"use of “{first}”" if are_shares else f"“{first}”",
        attributes=analysis.attributes,
        names=people["speaker"],
        heights=scale * people[column],
        sizes=people["total"],
        axes=(axis, plural(analysis.unit).capitalize()),
        from_zero=are_shares,
    )
    speakers = Searchable(tables.speakers_table(analysis, MOST_ROWS))
    yield Personal([speakers, *cut_short("speakers", len(people))])


def _model_blocks(models: Sequence[NamedModel]) -> list[Block]:
    return [block for named in models for block in model_blocks(named)]


def _concordance(analysis: VariableAnalysis) -> Iterator[Block]:
    lines = analysis.tokens[:MOST_LINES].fillna({"speaker": UNKNOWN, "exclude": ""})
    is_common = lines["word"].isin(lines["word"].value_counts().index[:50])
    lines = lines.assign(
        previous="",
        said=lines["word"].where(is_common, "another"),
        left=analysis.quotations["left"],
        right=analysis.quotations["word"] + " " + analysis.quotations["right"],
    )
    columns = [*Line._fields[:4], "variant", "said", "left", "right", "exclude"]
    cells = lines[columns].to_numpy(object).tolist()
    yield Concordance.of(cells, _HEADINGS, _PLACES, analysis.around, is_of_tokens=True)
    yield (
        "A slash ends an utterance, and xxx is unintelligible or untranscribed. Choose a line to "
        "see the talk around it. tokens.xlsx has these rows, to code and to correct."
    )
    yield from cut_short("tokens", len(analysis.tokens), MOST_LINES)
