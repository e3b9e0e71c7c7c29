"""Study one linguistic variable, from its tokens to a model of who says it, and to whom."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

import numpy as np
from pandas import DataFrame, concat

from sociolect.corpora import Reading
from sociolect.corpora.annotations import Annotations, places_by_model
from sociolect.corpora.codes import TOKEN_COLUMNS, token_sheet_columns
from sociolect.corpora.doubts import Doubts
from sociolect.corpora.model_labels import BY_MODEL, is_mark
from sociolect.corpora.privacy import without_identifiers
from sociolect.corpora.reading import find, read_spoken, source_stem, table_name
from sociolect.corpora.snapshots import Source
from sociolect.corpora.tables import column_name
from sociolect.corpora.talk import NONE, Attributes, Talk, attributes_of
from sociolect.errors import SociolectError, plural
from sociolect.messages import own_messages
from sociolect.results.concordance import talk_around
from sociolect.results.evidence import copy_warnings, corpus_title, people_notes, people_warnings
from sociolect.results.timelines import timelines
from sociolect.statistics.convergence import convergence
from sociolect.statistics.defaults import default_terms, left_out_notes, usable_attributes
from sociolect.statistics.formulas import names_in
from sociolect.statistics.model import Model
from sociolect.variables.choices import Choices
from sociolect.variables.counts import Counts
from sociolect.variables.models import (
    HABIT,
    OWN_LAST,
    PARTNER_LAST,
    RECENT,
    Fits,
    Fitter,
    outcome_of,
)
from sociolect.variables.patterns import Variants
from sociolect.variables.results import VariableAnalysis
from sociolect.variables.tokens import EXCLUDE, VARIANT, Tokens, token_rows, tokens_of

_OURS = (*TOKEN_COLUMNS, VARIANT, EXCLUDE, *RECENT, "occasion")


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
    attributes, annotations = attributes_of(talk, _OURS), Annotations(talk, reading.skipped)
    codes = table_name(reading.codes, "codes")
    sheet = token_sheet_columns(find(codes), reading) if codes else []
    tokens = tokens_of(talk, annotations, variants, annotation, sheet)
    if sheet:
        annotations.drop(VARIANT, EXCLUDE)
    label = column_name(annotation or "")
    annotations.drop(label, label + BY_MODEL, VARIANT + BY_MODEL)  # it is the variant now

    choices = Choices(talk, tokens)
    table = _token_table(talk, tokens, choices, attributes, annotations)
    if by_model := places_by_model(talk, label or VARIANT) | places_by_model(talk, VARIANT):
        table[VARIANT + BY_MODEL] = table[VARIANT].where(tokens.table["place"].isin(by_model))
    rows, unit = _model_rows(talk, tokens, choices, table, attributes, annotations)
    fitters = [
        Fitter(choices, rows, tokens.variants, number, unit)
        for number in range(len(tokens.variants) if len(tokens.variants) > 2 else 1)
    ]
    fits = _fit(fitters, tokens.variants, formula or _default(rows, attributes, notes), notes)

    counts = Counts(talk, choices, rows, tokens.variants)
    places, kinds = tokens.used[["place", VARIANT]].to_numpy().T
    people, facts = counts.speakers(attributes)
    coded = {name: rows[name] for name in annotations.codes if name in rows and not is_mark(name)}
    amounts = {"the corpus": people["total"].tolist()}
    models = (model for own in fits.values() for model in (own.model, own.matching))
    found = VariableAnalysis(
        name=source_stem(corpus),
        title=corpus_title(corpus),
        variants=tokens.variants,
        unit=unit,
        tokens=table,
        corpus=counts.whole(),
        speakers=people,
        attributes=facts,
        levels=counts.levels(attributes, coded),
        fits=fits,
        convergence=convergence(talk, choices.utterances, choices.hits[:, 0], choices.totals),
        timelines=timelines(talk, places, kinds, len(tokens.variants)),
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
    )
    if out is not None:
        found.save(out)
    return found


def _token_table(
    talk: Talk, tokens: Tokens, choices: Choices, attributes: Attributes, annotations: Annotations
) -> DataFrame:
    """The tokens, with the last variants, the partner's habit, the attributes and the codes."""
    table, places = token_rows(talk, tokens), tokens.table["place"].to_numpy()
    if not choices.is_rate:
        used = tokens.used.index
        names = table[VARIANT].to_numpy()[used]
        for name, whose in ((OWN_LAST, "role"), (PARTNER_LAST, "partner")):
            last = choices.last(whose)
            table.loc[used, name] = np.where(last == NONE, None, names[last])
        table.loc[used, HABIT] = choices.habits(0)
    table = concat([table, attributes.of(talk, talk.utterance[places])], axis=1)
    return annotations.beside(table, annotations.at(places), transcripts_too=True)


def _model_rows(
    talk: Talk,
    tokens: Tokens,
    choices: Choices,
    table: DataFrame,
    attributes: Attributes,
    annotations: Annotations,
) -> tuple[DataFrame, str]:
    """A row for each occasion to choose a variant, and the name of what those count."""
    if not choices.is_rate:
        return table.loc[tokens.used.index].reset_index(drop=True), "token"
    said = choices.utterances
    rows = concat([talk.who(said), talk.times(said), attributes.of(talk, said)], axis=1)
    unit = "utterance" if tokens.of_utterances else "word"
    return annotations.beside(rows, annotations.of_utterances), unit


def _default(rows: DataFrame, attributes: Attributes, notes: list[str]) -> str:
    """The default formula. What it leaves out is added to some notes."""
    columns: list[str] = []
    for whose in ("speaker", "partner"):
        usable, left_out = usable_attributes(rows, attributes.personal, whose)
        columns += usable
        notes += left_out_notes(left_out)
    return f"~ {default_terms(rows, columns, partners=True)}"


def _fit(
    fitters: Sequence[Fitter], variants: Sequence[str], formula: str, notes: list[str]
) -> dict[str, Fits]:
    """Fit a formula to each variant. One with an outcome of its own is fitted once, as it is."""
    left, _, terms = formula.rpartition("~")
    spellings = {"", VARIANT, variants[0].casefold(), outcome_of(variants[0]).casefold()}
    if _bare(left.casefold()) in map(_bare, spellings):
        return {name: own.fits(terms.strip()) for name, own in zip(variants, fitters, strict=False)}
    if left.strip(" `") in variants:
        raise SociolectError(
            f"formula: the outcome is the first variant, so put {left.strip()} first."
        )
    model = fitters[0].fit(formula)
    notes.append("Matching isn't tested, since the formula has an outcome of its own.")
    return {variants[0]: Fits(model, Model(formula, model.outcome, model.unit), None)}


def _bare(text: str) -> str:
    return "".join(text.replace("'", '"').replace("`", "").split())
