"""Study one linguistic variable, from its tokens to a model of who says it, and to whom."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial
from os import PathLike
from typing import Any

import numpy as np
from pandas import DataFrame, Series, concat

from sociolect.arrays import Ints
from sociolect.corpora import Reading
from sociolect.corpora.annotations import Annotations, model_labelled_indices
from sociolect.corpora.codes import token_sheet_columns
from sociolect.corpora.corpus_warnings import CorpusWarnings
from sociolect.corpora.model_labels import BY_MODEL, is_prediction_annotation
from sociolect.corpora.privacy import without_identifiers
from sociolect.corpora.quotations import with_unintelligible_speech, with_untranscribed_turns
from sociolect.corpora.readers.table_corpus import READ_AS_TOKENS
from sociolect.corpora.reading import (
    optional_source_name,
    read_unpunctuated,
    resolve_source_path,
    source_stem,
)
from sociolect.corpora.sheets import TOKEN_COLUMNS
from sociolect.corpora.snapshots import Source
from sociolect.corpora.tables import MissingColumnError, column_name
from sociolect.corpora.word_table import NO_INDEX, RoleAttributes, WordTable, build_role_attributes
from sociolect.errors import SociolectError, plural
from sociolect.messages import show_sociolect_logs
from sociolect.results.concordance import talk_around
from sociolect.results.disclosure import find_private_values, join_private_values, private_names
from sociolect.results.evidence import copy_warnings, corpus_title, people_notes, people_warnings
from sociolect.results.timelines import timelines
from sociolect.statistics.conditions import read_conditions, rows_meeting, selection_note
from sociolect.statistics.convergence import convergence
from sociolect.statistics.defaults import choose_attributes, column_terms, random_intercepts
from sociolect.statistics.formulas import find_column, names_in
from sociolect.variables.choices import Choices
from sociolect.variables.collapsing import Collapse, collapsed
from sociolect.variables.counts import Counts, Grouping, levels_in
from sociolect.variables.models import (
    CONTROLS,
    HABIT,
    OWN_LAST,
    PARTNER_LAST,
    Fits,
    Fitter,
    fixed_columns,
    modelled_variants,
    outcome_of,
)
from sociolect.variables.patterns import Variants
from sociolect.variables.rendering import RENDERER
from sociolect.variables.results import VariableAnalysis
from sociolect.variables.switch_points import (
    SWITCH,
    SWITCH_VARIANTS,
    annotate_switches,
    switch_factors,
)
from sociolect.variables.table_study import study_table
from sociolect.variables.tokens import EXCLUDE, VARIANT, Tokens, token_rows, tokens_of

_RESERVED = (*TOKEN_COLUMNS, VARIANT, EXCLUDE, *CONTROLS)
_OUTCOME_ADVICE = "If each row is a token, name the column that varies, as --outcome COLUMN."


@show_sociolect_logs()
def variable(
    corpus: Source,
    speakers: Source | None = None,
    *,
    variants: Variants | None = None,
    annotation: str | None = None,
    outcome: str | None = None,
    formula: str | Sequence[str] | None = None,
    where: str | None = None,
    collapse: Collapse | None = None,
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
            `switch` asks of each word inside an utterance whether the language changes there.
        outcome: For a table with a row for each token, the column that varies. `variants` then
            chooses and orders its values. A column of measurements gets a linear model.
        formula: A model in the notation of R, over the columns of `tokens`, such as
            `variant ~ gender + clause + (1 | speaker) + (1 | word)`. Several are compared.
        where: A condition in the notation of R, such as `speaker != "INT" & age < 30`. Only the
            tokens that meet it are counted and modelled.
        collapse: Levels to join, as `{"following": {"other": ["pause", "vowel"]}}`.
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
    if outcome is not None and annotation is not None:
        raise SociolectError("give --outcome for a token table, or --annotation, but not both.")
    study = partial(_study_transcripts, annotation=annotation)
    if outcome is not None:
        study = partial(study_table, outcome=outcome)
    analysis = study(
        corpus,
        speakers,
        Reading(**options),
        variants=variants,
        formulas=[formula] if isinstance(formula, str) and formula else list(formula or ()),
        where=where,
        collapse=collapse or {},
    )
    if out is not None:
        analysis.save(out)
    return analysis


def _study_transcripts(
    corpus: Source,
    speakers: Source | None,
    reading: Reading,
    *,
    annotation: str | None,
    variants: Variants | None,
    formulas: Sequence[str],
    where: str | None,
    collapse: Collapse,
) -> VariableAnalysis:
    """Find a variable's tokens in running talk, and count and model them."""
    try:
        talks = read_unpunctuated(corpus, speakers, reading, partial=False)
    except MissingColumnError as error:
        raise MissingColumnError(f"{error}\n{_OUTCOME_ADVICE}") from error
    asked = set(map(column_name, collapse)).union(*map(names_in, [*formulas, where or ""]))
    talks, notes = without_identifiers(talks, asked)
    talk = WordTable(talks.values())
    attributes = build_role_attributes(talk, _RESERVED)
    annotations = Annotations(talk, reading.skipped)
    codes = optional_source_name(reading.codes, "codes")
    sheet = token_sheet_columns(resolve_source_path(codes), reading) if codes else []
    label = column_name(annotation or "")
    annotations.drop_placeholder_pos()
    is_about_switches = label == SWITCH and SWITCH not in annotations.names
    if is_about_switches:
        annotate_switches(talk, annotations)
        variants = variants or SWITCH_VARIANTS
    try:
        tokens = tokens_of(talk, annotations, variants, annotation, sheet)
    except SociolectError as error:
        if reading.choices[READ_AS_TOKENS] and annotation is None:
            raise SociolectError(f"this looks like a token table. {_OUTCOME_ADVICE}") from error
        raise
    if reading.choices[READ_AS_TOKENS]:
        notes.append(f"This table is read as talk. {_OUTCOME_ADVICE}")
    if sheet:
        annotations.drop(VARIANT, EXCLUDE)
    annotations.drop(label, label + BY_MODEL, VARIANT + BY_MODEL)  # it is the variant now

    # Counts include a model's labels. Whatever is tested rests on the others.
    by_model = _model_labelled_places(talk, label, sheet)
    every_choice = Choices(talk, tokens)
    choices = Choices(talk, tokens, ignored_places=by_model) if len(by_model) else every_choice
    table = _token_table(talk, tokens, choices, attributes, annotations)
    if len(by_model):
        table[VARIANT + BY_MODEL] = table[VARIANT].where(tokens.table["place"].isin(by_model))
    occasions, unit = _occasion_table(talk, tokens, table, attributes, annotations)
    is_chosen = Series(True, occasions.index)
    if where is not None:
        synonyms = dict.fromkeys(("speaker", "partner"), talk.people_named)
        is_chosen[:] = rows_meeting(read_conditions(where, list(occasions)), occasions, synonyms)
        n_chosen = int(every_choice.totals @ is_chosen[every_choice.index])
        notes.insert(0, selection_note(where, n_chosen, int(every_choice.totals.sum()), unit))
    uncollapsed = occasions
    occasions, collapse_notes = collapsed(occasions, collapse)
    if VARIANT in (find_column(name, list(occasions)) for name in collapse):
        raise SociolectError("collapse: join variants in --variants, as a=b,c.")

    # The other tokens stay in `choices`, since they are still what was heard before these.
    rows = _chosen_rows(occasions, choices, is_chosen)
    counted_rows = _chosen_rows(occasions, every_choice, is_chosen)
    n_counted = every_choice.totals[counted_rows.index].sum()
    n_model_labelled = int(n_counted - choices.totals[rows.index].sum())
    make_fitter = partial(
        Fitter,
        choices=choices,
        variants=tokens.variants,
        unit=unit,
        attributes=attributes.speaker_columns,
        n_model_labelled=n_model_labelled,
    )
    fits: dict[str, Fits] = {}
    if is_about_switches and not formulas:
        rows, formula = _switch_formula(rows, attributes, notes)
        formulas = [formula]
    if formulas:
        by_variant = [_formulas(formula, tokens.variants) for formula in formulas]
        for variant in by_variant[0]:
            texts = [each[variant] for each in by_variant if variant in each]
            fits[variant] = make_fitter(rows=rows, variant=variant).fit_formulas(texts)
    else:
        rows, terms = _default_terms(rows, attributes, notes)
        random = random_intercepts(rows, partners=True)
        for variant in modelled_variants(tokens.variants):
            fits[variant] = make_fitter(rows=rows, variant=variant).fit_default(terms, random)

    hits = DataFrame(every_choice.hits, columns=[f"n_{name}" for name in tokens.variants])
    hits.insert(0, "total", every_choice.totals)
    counts = Counts(counted_rows, hits.loc[counted_rows.index], tokens.variants)
    speaker_table, speaker_attributes = counts.speakers(attributes.speaker_columns)
    code_names = [
        name
        for name in annotations.codes
        if name in occasions and not is_prediction_annotation(name)
    ]
    named = fixed_columns(fits.values()) if formulas else []
    factors = list(dict.fromkeys([*named, *code_names]))
    used = tokens.used
    token_occasions = talk.utterance_of_word[used["place"]] if choices.is_rate else used.index
    used = used[is_chosen[token_occasions].to_numpy()]
    places, variant_numbers = used[["place", VARIANT]].to_numpy().T
    modelled = rows.index.to_numpy()
    amounts = {"the corpus": speaker_table["total"].tolist()}
    quoted = with_unintelligible_speech(talk, corpus, reading.encoding)
    quotations = table
    marked = with_untranscribed_turns(quoted)
    if marked.words != talk.words:
        quotations = token_rows(marked, tokens)

    shown = [
        *factors,
        *attributes.table,
        *(f"partner_{name}" for name in attributes.speaker_columns),
    ]
    shown += [name for name in occasions if name in asked - {VARIANT}]
    is_counted = is_chosen & is_chosen.index.isin(every_choice.index)
    private = [find_private_values(occasions, shown, attributes.speaker_columns, is_counted)]
    if collapse:
        private.append(
            find_private_values(uncollapsed, shown, attributes.speaker_columns, is_counted)
        )
    if variants is None:  # they come from the corpus, and not from the user
        private.append(private_names(counts.rare_variants()))
    return VariableAnalysis(
        name=source_stem(corpus),
        title=corpus_title(corpus),
        outcome=None,
        variants=tokens.variants,
        unit=unit,
        where=where,
        collapsed=collapse_notes,
        tokens=table,
        corpus=counts.whole(),
        speakers=speaker_table,
        attributes=speaker_attributes,
        factors=factors,
        levels=counts.levels(_groupings(talk, every_choice, counted_rows, attributes, factors)),
        model_labelled=counts.model_labelled(code_names, n_model_labelled),
        has_formula=bool(formulas),
        fits=fits,
        convergence=convergence(
            talk, choices.utterances[modelled], choices.hits[modelled, 0], choices.totals[modelled]
        ),
        timelines=timelines(talk, places, variant_numbers, len(tokens.variants)),
        quotations=quotations[["left", "word", "right"]],
        around=talk_around(quoted, table),
        private=join_private_values(private),
        warnings=[
            *tokens.warnings,
            *CorpusWarnings(talk.conversations).label_warnings(),
            *people_warnings("speakers", plural(unit), amounts),
            *copy_warnings(talk.conversations),
            *dict.fromkeys(warning for each in fits.values() for warning in each.warnings),
        ],
        notes=[*tokens.notes, *people_notes(talk), *notes],
        skipped=attributes.skipped + reading.skipped,
        renderer=RENDERER,
    )


def _chosen_rows(occasions: DataFrame, choices: Choices, is_chosen: Series) -> DataFrame:
    """Give the chosen rows of some choices, each labelled by its number among those."""
    rows = occasions.loc[choices.index].reset_index(drop=True)
    return rows[is_chosen[choices.index].to_numpy()]


def _groupings(
    talk: WordTable,
    choices: Choices,
    rows: DataFrame,
    attributes: RoleAttributes,
    factors: Sequence[str],
) -> Iterator[Grouping]:
    """Yield the user's factors, and then the other attributes of speakers and of partners."""
    owners = {name: (name, "speaker") for name in attributes.table}
    owners |= {f"partner_{name}": (name, "partner") for name in attributes.speaker_columns}
    said = talk.utterance_table.iloc[choices.utterances[rows.index]]
    for column in dict.fromkeys([*factors, *owners]):
        if column in ("speaker", "partner", "conversation") or column not in rows:
            continue
        attribute, whose = owners.get(column, (None, None))
        levels = levels_in(rows[column])
        if attribute and rows[column].dtype == float:  # its quarters are of people, not of tokens
            roles = said["role" if whose == "speaker" else "partner"]
            of_roles = attributes.table[attribute]
            levels = levels_in(of_roles[of_roles.index.isin(roles)]).reindex(roles)
        yield Grouping(column, levels.set_axis(rows.index), whose)


def _switch_formula(
    rows: DataFrame, attributes: RoleAttributes, notes: list[str]
) -> tuple[DataFrame, str]:
    """Write the default model of where switches come. What it leaves out is added to `notes`."""
    factors, factor_notes = switch_factors(rows)
    chosen = choose_attributes(rows, attributes.speaker_columns)
    notes += [*factor_notes, *chosen.notes]
    terms = column_terms(rows, [*factors, *chosen.columns]) + random_intercepts(rows)
    return chosen.rows, f"~ {' + '.join(terms)}"


def _model_labelled_places(talk: WordTable, annotation: str, sheet: Collection[str]) -> Ints:
    """Find where a model gave the variant. A sheet's marks decide for the tokens that it has."""
    places = model_labelled_indices(talk, annotation) if annotation else set()
    if VARIANT + BY_MODEL in sheet:
        places -= _places_with_a_variant(talk)
    if sheet:
        places |= model_labelled_indices(talk, VARIANT)
    return np.array(sorted(places), np.int64)


def _places_with_a_variant(talk: WordTable) -> set[int]:
    places = set()
    for start, utterance in zip(talk.utterance_starts.tolist(), talk.utterances, strict=False):
        variants = utterance.word_annotations.get(VARIANT, ())
        places |= {start + place for place, variant in enumerate(variants) if variant}
    return places


def _token_table(
    talk: WordTable,
    tokens: Tokens,
    choices: Choices,
    attributes: RoleAttributes,
    annotations: Annotations,
) -> DataFrame:
    """List the tokens, with the last variants, the partner's habit, attributes and codes."""
    table = token_rows(talk, tokens)
    if not choices.is_rate:
        variants = table[VARIANT].to_numpy()[choices.index]
        for name, whose in ((OWN_LAST, "role"), (PARTNER_LAST, "partner")):
            last = choices.last(whose)
            table.loc[choices.index, name] = np.where(last == NO_INDEX, None, variants[last])
        table.loc[choices.index, HABIT] = choices.habits(0)
    places = tokens.table["place"].to_numpy()
    table = concat([table, attributes.for_utterances(talk, talk.utterance_of_word[places])], axis=1)
    return annotations.add_to_table(
        table, annotations.for_words(places), with_transcript_annotations=True
    )


def _occasion_table(
    talk: WordTable,
    tokens: Tokens,
    table: DataFrame,
    attributes: RoleAttributes,
    annotations: Annotations,
) -> tuple[DataFrame, str]:
    """Give the table that `Choices.index` points into, and the name of what its rows count."""
    if len(tokens.variants) > 1:
        return table, "token"
    utterances = np.arange(len(talk.utterances))
    parts = [
        talk.utterance_locations(utterances),
        talk.times(utterances),
        attributes.for_utterances(talk, utterances),
    ]
    rows = annotations.add_to_table(concat(parts, axis=1), annotations.utterance_columns)
    return rows, "utterance" if tokens.of_utterances else "word"


def _default_terms(
    rows: DataFrame, attributes: RoleAttributes, notes: list[str]
) -> tuple[DataFrame, list[str]]:
    """Choose the default model's rows and fixed terms. What it leaves out is added to `notes`."""
    terms = []
    for whose in ("speaker", "partner"):
        chosen = choose_attributes(rows, attributes.speaker_columns, whose)
        rows = chosen.rows
        terms += column_terms(rows, chosen.columns)
        notes += chosen.notes
    return rows, terms


def _formulas(formula: str, variants: Sequence[str]) -> dict[str, str]:
    """Write a user's formula for each variant. One with an outcome of its own stays as it is."""
    left_side, _, right_side = formula.rpartition("~")
    spellings = ("", VARIANT, VARIANT.title(), variants[0], outcome_of(variants[0]))
    if _bare(left_side) in map(_bare, spellings):
        return {
            name: f"{outcome_of(name)} ~ {right_side.strip()}"
            for name in modelled_variants(variants)
        }
    if left_side.strip(" `") in variants:
        raise SociolectError(
            f"formula: the outcome is the first variant, so put {left_side.strip()} first."
        )
    return {variants[0]: formula}


def _bare(text: str) -> str:
    """Give one spelling to a formula's left side, whatever its quotes and spaces."""
    return "".join(text.replace("'", '"').replace("`", "").split())
