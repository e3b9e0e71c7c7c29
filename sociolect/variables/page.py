"""Assemble the HTML report of a variable's analysis from its findings, tables and charts."""

from collections.abc import Iterator, Sequence

from sociolect.corpora.conversation import UNKNOWN
from sociolect.corpora.privacy import MIN_PEOPLE_PER_VALUE
from sociolect.errors import format_list, plural
from sociolect.results.charts import Bar, Chart, bar_chart, dot_chart
from sociolect.results.concordance import MAX_CONCORDANCE_LINES, Concordance
from sociolect.results.evidence import DataDescription
from sociolect.results.methods import installed_versions, software_sentences
from sociolect.results.model_blocks import (
    MAX_PAGE_ROWS,
    convergence_blocks,
    main_effects_chart,
    methods_text,
    model_blocks,
    omission_blocks,
    people_charts,
    truncation_note,
)
from sociolect.results.model_tables import NamedModel
from sociolect.results.page import Block, Choice, Page, Personal, Searchable
from sociolect.results.timeline_chart import timeline_blocks
from sociolect.variables import tables
from sociolect.variables.model_checks import comparison_tables, crosstab_grids
from sociolect.variables.models import HABIT
from sociolect.variables.results import VariableAnalysis

_POOLING_NOTE = (
    "Each level pools its speakers' tokens, so speakers with more tokens count more. The model "
    "below allows for that. An attribute's level isn't shown if fewer than "
    f"{MIN_PEOPLE_PER_VALUE} people have it."
)
_MATCHING_NOTE = (
    "People may adapt to who their partner is (audience design), or to how she talks (matching). "
    "Her tokens in the same conversation can't tell these apart, since both speakers share a "
    "topic. Her habit can: the log odds of the variant in her conversations with other people. "
    "If too few partners have other conversations, the model asks instead whether her last token "
    "predicts the variant better than the tokens around it do."
)
_HABIT_METHOD = (
    "A partner's habit is the log odds of the outcome in her conversations with other people, "
    "after Cohen Priva and Sanker."
)
_CROSSTABS_NOTE = (
    "An empty cell has no tokens, and in a knockout every token has the same outcome. Where there "
    "are many, two factors overlap, and their effects are hard to separate. To merge levels, use "
    "--collapse."
)
_CONCORDANCE_NOTE = (
    "A slash ends an utterance, and xxx is unintelligible or untranscribed. Choose a line to see "
    "its context. tokens.xlsx has the same rows, for you to code and correct."
)
_MAX_CHARTED_LEVELS = 60
_MAX_WORDS_IN_MENU = 50  # by which the concordance can be filtered
_SEARCH_POSITIONS = ("just before the token", "as the token", "as the token, or just before it")
_CONCORDANCE_HEADINGS = (
    "speaker, utterance",
    "variant",
    "word",
    "left context",
    "token and right context",
    "excluded",
)


def variable_page(analysis: VariableAnalysis) -> Page:
    """Build the HTML report of a linguistic variable: variant shares, regressions, concordance."""
    models = tables.main_models(analysis)
    grids = {name: [grid] for name, grid in crosstab_grids(analysis).items()}
    weights_heading = "Factor weights" if analysis.variants else "Estimates by level"
    counts_heading = "Who uses which variant" if analysis.variants else "The measurements"
    sections: dict[str, list[Block]] = {
        weights_heading: list(tables.weights_tables(models)),
        counts_heading: list(_variant_count_blocks(analysis)),
        "Cross-tabulations": [Choice("Factors", grids), _CROSSTABS_NOTE] if grids else [],
        "The model": _model_blocks(models),
        "Model comparison": [
            *comparison_tables(analysis),
            *_model_blocks(tables.comparison_models(analysis)),
        ],
    }
    if not analysis.outcome:
        sections |= _transcript_sections(analysis)
    sections["What was left out"] = omission_blocks(analysis.notes, analysis.skipped)

    findings = analysis.findings
    quoted_names = [f"“{name}”" for name in analysis.variants or [analysis.first_outcome]]
    return Page(
        title=f"{format_list(quoted_names)} in {analysis.title}",
        about=DataDescription(analysis.title),
        findings=findings,
        sections=sections,
        warnings=analysis.warnings,
        methods=f"{findings[0]} {_methods_paragraph(analysis)}",
        private=analysis.private,
        summary=analysis.summary,
        chart=main_effects_chart(models[0]) or _shares_chart(analysis),
    )


def _shares_chart(analysis: VariableAnalysis) -> Chart | None:
    """Return a bar chart of each variant's percentage, or None if the outcome is numeric."""
    if not analysis.variants:
        return None
    shares = [
        Bar(label=variant, series="", value=100 * analysis.corpus[f"share_{variant}"].item())
        for variant in analysis.variants
    ]
    axis_label = f"{plural(analysis.unit).capitalize()}, %"
    return bar_chart("variants", "The share of each variant", (axis_label, ""), shares)


def _transcript_sections(analysis: VariableAnalysis) -> dict[str, list[Block]]:
    """Return the report sections that need transcripts, and not just a table of tokens.

    They cover matching a partner's usage, convergence over time, and the concordance.
    """
    matching = _model_blocks(tables.matching_models(analysis))
    return {
        "Audience design or matching?": [_MATCHING_NOTE, *matching] if matching else [],
        "Convergence over the conversation": [
            *timeline_blocks(analysis.timelines, analysis.variants, "variant"),
            *convergence_blocks(analysis.convergence, f"“{analysis.first_outcome}”"),
        ],
        "Concordance": [Personal(list(_concordance_blocks(analysis)))],
    }


def _methods_paragraph(analysis: VariableAnalysis) -> str:
    """Describe the models and the software, for a paper's methods section."""
    models = tables.all_models(analysis)
    texts = [methods_text(models), software_sentences(installed_versions())]
    if any(HABIT in named.model.factors for named in models):
        texts.insert(0, _HABIT_METHOD)
    return " ".join(text for text in texts if text)


def _variant_count_blocks(analysis: VariableAnalysis) -> Iterator[Block]:
    """Yield the report's tables and charts of variant counts: overall, by factor and by speaker.

    They show raw percentages or, for a numeric outcome, means.
    """
    outcome = analysis.first_outcome
    column = tables.share_or_mean_column(analysis)
    has_variants = bool(analysis.variants)
    scale = 100 if has_variants else 1
    axis_label = f"“{outcome}”, %" if has_variants else f"Mean “{outcome}”"
    yield tables.overall_counts_table(analysis)

    levels = analysis.levels
    charted_levels = levels[levels["factor"].isin(analysis.factors)].head(_MAX_CHARTED_LEVELS)
    if len(charted_levels):
        points = [
            Bar(label=f"{factor}: {level}", series="", value=scale * value)
            for factor, level, value in charted_levels[["factor", "level", column]].to_numpy()
        ]
        title = f"“{outcome}” by each factor"
        yield dot_chart("by-factor", title, axis_label, points, from_zero=has_variants)
    if len(levels):
        yield tables.levels_table(analysis)
        yield _POOLING_NOTE

    speakers = analysis.speakers
    yield from people_charts(
        noun=f"use of “{outcome}”" if has_variants else f"“{outcome}”",
        attributes=analysis.attributes,
        names=speakers["speaker"],
        heights=scale * speakers[column],
        sizes=speakers["total"],
        axes=(axis_label, plural(analysis.unit).capitalize()),
        from_zero=has_variants,
    )
    speakers_table = Searchable(tables.speakers_table(analysis, MAX_PAGE_ROWS))
    yield Personal([speakers_table, *truncation_note("speakers", len(speakers))])


def _model_blocks(models: Sequence[NamedModel]) -> list[Block]:
    return [block for model in models for block in model_blocks(model)]


def _concordance_blocks(analysis: VariableAnalysis) -> Iterator[Block]:
    """Yield the report's searchable concordance of the variable's tokens, and its notes."""
    lines = analysis.tokens.head(MAX_CONCORDANCE_LINES).fillna({"speaker": UNKNOWN, "exclude": ""})
    common_words = lines["word"].value_counts().index[:_MAX_WORDS_IN_MENU]
    lines = lines.assign(
        previous_speaker="",
        word=lines["word"].where(lines["word"].isin(common_words), "another"),
        left=analysis.quotations["left"],
        right=analysis.quotations["word"] + " " + analysis.quotations["right"],
    )
    location_columns = ["conversation", "utterance", "speaker", "previous_speaker"]
    columns = [*location_columns, "variant", "word", "left", "right", "exclude"]
    cells = lines[columns].to_numpy(object).tolist()
    yield Concordance.from_rows(
        cells, _CONCORDANCE_HEADINGS, _SEARCH_POSITIONS, analysis.around, is_of_tokens=True
    )
    yield _CONCORDANCE_NOTE
    yield from truncation_note("tokens", len(analysis.tokens), MAX_CONCORDANCE_LINES)
