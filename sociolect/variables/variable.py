"""Study one linguistic variable, from its tokens to a model of who says it, and to whom."""

from collections.abc import Collection, Sequence
from functools import partial
from os import PathLike
from typing import Any

import numpy as np
from pandas import DataFrame, concat

from sociolect.arrays import Ints
from sociolect.corpora import Reading
from sociolect.corpora.annotations import Annotations, places_by_model
from sociolect.corpora.codes import token_sheet_columns
from sociolect.corpora.doubts import Doubts
from sociolect.corpora.model_labels import BY_MODEL, is_mark
from sociolect.corpora.privacy import without_identifiers
from sociolect.corpora.reading import find, read_spoken, source_stem, table_name
from sociolect.corpora.sheets import TOKEN_COLUMNS
from sociolect.corpora.snapshots import Source
from sociolect.corpora.tables import column_name
from sociolect.corpora.talk import NONE, Attributes, Talk, attributes_of
from sociolect.errors import SociolectError, plural
from sociolect.messages import own_messages
from sociolect.results.concordance import talk_around
from sociolect.results.evidence import copy_warnings, corpus_title, people_notes, people_warnings
from sociolect.results.timelines import timelines
from sociolect.statistics.convergence import convergence
from sociolect.statistics.defaults import choose_attributes, column_terms, random_intercepts
from sociolect.statistics.formulas import names_in
from sociolect.variables.choices import Choices
from sociolect.variables.counts import Counts
from sociolect.variables.models import (
    CONTROLS,
    HABIT,
    OWN_LAST,
    PARTNER_LAST,
    Fits,
    Fitter,
    outcome_of,
)
from sociolect.variables.patterns import Variants
from sociolect.variables.rendering import RENDERER
from sociolect.variables.results import VariableAnalysis
from sociolect.variables.tokens import EXCLUDE, VARIANT, Tokens, token_rows, tokens_of

_RESERVED = (*TOKEN_COLUMNS, VARIANT, EXCLUDE, *CONTROLS)


@own_messages()
def variable(
    corpus: Source,
    speakers: Source | None = None,
    *,
    variants: Variants | None = None,
    annotation: str | None = None,
    formula: str | None = None,
    out: str | PathLike[str] | None = None,
    **options: Any,
) -> VariableAnalysis:
    """Find a variable's tokens, and test who uses each variant, and with whom.

    Args:
        corpus: As for `read_corpus`, and so is `speakers`. It needs no language tags.
        variants: Words, phrases or regular expressions. Several forms count as one under a name, as
            `"yes=yes,yep"` or `{"yes": ["yes", "yep"]}`. The first is the outcome. With more than
            two, each is set against the rest; with one, the outcome is its rate among all words.
        annotation: An annotation or a code whose values are the variants, in place of words.
        formula: A model in the notation of R, over the columns of `tokens`, such as
            `variant ~ gender + clause + (1 | speaker) + (1 | word)`.
        out: A folder to save the tables and the report in.
        options: The other arguments of `read_corpus`. `codes` takes your copy of `tokens.xlsx`.

    Raises:
        SociolectError: If a variant never occurs, or a pattern or the formula can't be read.

    Example:
        >>> fillers = sociolect.variable("sample/fillers.csv", variants=["um", "uh"])
        >>> fillers.matching[["term", "odds_ratio", "low", "high"]].tail(1).round(1)
                    term  odds_ratio  low  high
        4  partner_habit         1.6  1.4   1.7
    """
    reading = Reading(**options)
    talks = read_spoken(corpus, speakers, reading, partial=False)
    talks, notes = without_identifiers(talks, names_in(formula or ""))
    talk = Talk(talks.values())
    attributes = attributes_of(talk, _RESERVED)
    annotations = Annotations(talk, reading.skipped)
    codes = table_name(reading.codes, "codes")
    sheet = token_sheet_columns(find(codes), reading) if codes else []
    tokens = tokens_of(talk, annotations, variants, annotation, sheet)
    if sheet:
        annotations.drop(VARIANT, EXCLUDE)
    label = column_name(annotation or "")
    annotations.drop(label, label + BY_MODEL, VARIANT + BY_MODEL)  # it is the variant now

    # Counts include a model's labels. Whatever is tested rests on the others.
    by_model = _model_labelled_places(talk, label, sheet)
    every_choice = Choices(talk, tokens)
    choices = Choices(talk, tokens, ignored_places=by_model) if len(by_model) else every_choice
    table = _token_table(talk, tokens, choices, attributes, annotations)
    if len(by_model):
        table[VARIANT + BY_MODEL] = table[VARIANT].where(tokens.table["place"].isin(by_model))
    occasions, unit = _occasion_table(talk, tokens, table, attributes, annotations)
    n_model_labelled = int(every_choice.totals.sum() - choices.totals.sum())

    rows = occasions.loc[choices.index].reset_index(drop=True)
    make_fitter = partial(
        Fitter,
        choices=choices,
        variants=tokens.variants,
        unit=unit,
        attributes=attributes.personal,
        n_model_labelled=n_model_labelled,
    )
    fits: dict[str, Fits] = {}
    if formula:
        for variant, text in _formulas(formula, tokens.variants).items():
            fits[variant] = make_fitter(rows=rows, variant=variant).fit_formula(text)
    else:
        rows, terms = _default_terms(rows, attributes, notes)
        random = random_intercepts(rows, partners=True)
        for variant in _outcomes(tokens.variants):
            fits[variant] = make_fitter(rows=rows, variant=variant).fit_default(terms, random)

    counted_rows = occasions.loc[every_choice.index].reset_index(drop=True)
    counts = Counts(talk, every_choice, counted_rows, tokens.variants)
    speaker_table, speaker_attributes = counts.speakers(attributes)
    code_names = [name for name in annotations.codes if name in occasions and not is_mark(name)]
    places, variant_numbers = tokens.used[["place", VARIANT]].to_numpy().T
    models = [model for fit in fits.values() for model in (fit.model, fit.matching) if model]
    amounts = {"the corpus": speaker_table["total"].tolist()}
    analysis = VariableAnalysis(
        name=source_stem(corpus),
        title=corpus_title(corpus),
        variants=tokens.variants,
        unit=unit,
        tokens=table,
        corpus=counts.whole(),
        speakers=speaker_table,
        attributes=speaker_attributes,
        levels=counts.levels(attributes, code_names),
        model_labelled=counts.model_labelled(code_names, n_model_labelled),
        has_formula=bool(formula),
        fits=fits,
        convergence=convergence(talk, choices.utterances, choices.hits[:, 0], choices.totals),
        timelines=timelines(talk, places, variant_numbers, len(tokens.variants)),
        around=talk_around(talk, table),
        warnings=[
            *tokens.warnings,
            *Doubts(talk.conversations).of_labels(),
            *people_warnings("speakers", plural(unit), amounts),
            *copy_warnings(talk.conversations),
            *dict.fromkeys(warning for model in models for warning in model.warnings),
        ],
        notes=[*tokens.notes, *people_notes(talk), *notes],
        skipped=attributes.skipped + reading.skipped,
        renderer=RENDERER,
    )
    if out is not None:
        analysis.save(out)
    return analysis


def _model_labelled_places(talk: Talk, annotation: str, sheet: Collection[str]) -> Ints:
    """Find where a model gave the variant. A sheet's marks decide for the tokens that it has."""
    places = places_by_model(talk, annotation) if annotation else set()
    if VARIANT + BY_MODEL in sheet:
        places -= _places_with_a_variant(talk)
    if sheet:
        places |= places_by_model(talk, VARIANT)
    return np.array(sorted(places), np.int64)


def _places_with_a_variant(talk: Talk) -> set[int]:
    places = set()
    for start, utterance in zip(talk.edges.tolist(), talk.utterances, strict=False):
        variants = utterance.word_annotations.get(VARIANT, ())
        places |= {start + place for place, variant in enumerate(variants) if variant}
    return places


def _token_table(
    talk: Talk, tokens: Tokens, choices: Choices, attributes: Attributes, annotations: Annotations
) -> DataFrame:
    """List the tokens, with the last variants, the partner's habit, attributes and codes."""
    table = token_rows(talk, tokens)
    if not choices.is_rate:
        variants = table[VARIANT].to_numpy()[choices.index]
        for name, whose in ((OWN_LAST, "role"), (PARTNER_LAST, "partner")):
            last = choices.last(whose)
            table.loc[choices.index, name] = np.where(last == NONE, None, variants[last])
        table.loc[choices.index, HABIT] = choices.habits(0)
    places = tokens.table["place"].to_numpy()
    table = concat([table, attributes.of(talk, talk.utterance[places])], axis=1)
    return annotations.beside(table, annotations.at(places), transcripts_too=True)


def _occasion_table(
    talk: Talk, tokens: Tokens, table: DataFrame, attributes: Attributes, annotations: Annotations
) -> tuple[DataFrame, str]:
    """Give the table that `Choices.index` points into, and the name of what its rows count."""
    if len(tokens.variants) > 1:
        return table, "token"
    utterances = np.arange(len(talk.utterances))
    parts = [talk.who(utterances), talk.times(utterances), attributes.of(talk, utterances)]
    rows = annotations.beside(concat(parts, axis=1), annotations.of_utterances)
    return rows, "utterance" if tokens.of_utterances else "word"


def _default_terms(
    rows: DataFrame, attributes: Attributes, notes: list[str]
) -> tuple[DataFrame, list[str]]:
    """Choose the default model's rows and fixed terms. What it leaves out is added to `notes`."""
    terms = []
    for whose in ("speaker", "partner"):
        chosen = choose_attributes(rows, attributes.personal, whose)
        rows = chosen.rows
        terms += column_terms(rows, chosen.columns)
        notes += chosen.notes
    return rows, terms


def _outcomes(variants: Sequence[str]) -> Sequence[str]:
    """List the variants that get a model. Of two, the second's would only mirror the first's."""
    return variants if len(variants) > 2 else variants[:1]


def _formulas(formula: str, variants: Sequence[str]) -> dict[str, str]:
    """Write a user's formula for each variant. One with an outcome of its own stays as it is."""
    left_side, _, right_side = formula.rpartition("~")
    spellings = ("", VARIANT, variants[0], outcome_of(variants[0]))
    if _bare(left_side) in map(_bare, spellings):
        return {name: f"{outcome_of(name)} ~ {right_side.strip()}" for name in _outcomes(variants)}
    if left_side.strip(" `") in variants:
        raise SociolectError(
            f"formula: the outcome is the first variant, so put {left_side.strip()} first."
        )
    return {variants[0]: formula}


def _bare(text: str) -> str:
    """Give one spelling to a formula's left side, whatever its case, quotes and spaces."""
    return "".join(text.casefold().replace("'", '"').replace("`", "").split())
