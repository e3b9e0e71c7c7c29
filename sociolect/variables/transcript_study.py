"""Study a variable in transcripts: find its tokens, count them, and model them."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial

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
from sociolect.corpora.word_table import NO_INDEX, WordTable, build_role_attributes
from sociolect.errors import SociolectError, plural
from sociolect.results.concordance import utterance_contexts
from sociolect.results.disclosure import (
    PrivateValues,
    find_private_values,
    join_private_values,
    private_names,
)
from sociolect.results.evidence import (
    corpus_title,
    duplicate_warnings,
    few_people_warnings,
    speaker_identity_notes,
)
from sociolect.results.timelines import Timeline, build_timelines
from sociolect.statistics.conditions import matching_row_mask, parse_conditions, selection_note
from sociolect.statistics.convergence import Convergence, measure_convergence
from sociolect.statistics.defaults import choose_attributes, column_terms, random_intercepts
from sociolect.statistics.formulas import find_column, names_in_formula
from sociolect.variables.collapsing import Collapse, collapse_levels
from sociolect.variables.counts import FactorLevels, VariantCounts, to_ordered_levels
from sociolect.variables.models import (
    DRIFT_CONTROLS,
    HABIT,
    OWN_LAST,
    PARTNER_LAST,
    VariantFitter,
    VariantModels,
    distinct_warnings,
    fixed_effect_columns,
    modelled_variants,
    outcome_expression,
)
from sociolect.variables.occasions import Occasions
from sociolect.variables.patterns import Variants
from sociolect.variables.rendering import RENDERER
from sociolect.variables.results import VariableAnalysis
from sociolect.variables.switch_points import (
    SWITCH,
    SWITCH_VARIANTS,
    annotate_switches,
    choose_switch_predictors,
)
from sociolect.variables.tokens import (
    EXCLUDE,
    VARIANT,
    Tokens,
    build_token_rows,
    collect_variable_tokens,
)

_RESERVED_COLUMNS = (*TOKEN_COLUMNS, VARIANT, EXCLUDE, *DRIFT_CONTROLS)
_TOKEN_TABLE_HINT = "If each row is a token, name the column that varies, as --outcome COLUMN."


def study_transcripts(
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
    """Find a linguistic variable's tokens in transcripts, count them, and fit regressions.

    The arguments are those of `sociolect.variable`, and `reading` holds its options for files.
    """
    requested_columns = {column_name(column) for column in collapse}
    for expression in (*formulas, where or ""):
        requested_columns.update(names_in_formula(expression))
    study = _TranscriptStudy(
        corpus,
        speakers,
        reading,
        annotation=annotation,
        variants=variants,
        requested_columns=requested_columns,
    )
    if where is not None:
        study.select(where)
    study.collapse(collapse)
    return study.analyse(formulas)


class _TranscriptStudy:
    """Reads a corpus and finds a variable's tokens, which can then be selected and analysed.

    Counts include the tokens that a model labelled, but tests don't. So there are two sets of
    occasions (tokens or, for a rate, utterances): `_counted` has them all, and `_modelled` only
    those that no model labelled. The `index` of each points into `_rows`, which has the columns
    that a formula can name.

    Args:
        corpus, speakers, reading, annotation, variants: As for `variable`.
        requested_columns: The columns that the user's options name. They are kept even if they
            could identify someone.
    """

    def __init__(
        self,
        corpus: Source,
        speakers: Source | None,
        reading: Reading,
        *,
        annotation: str | None,
        variants: Variants | None,
        requested_columns: set[str],
    ) -> None:
        self._source = corpus
        self._reading = reading
        self._requested_columns = requested_columns
        try:
            conversations = read_unpunctuated(corpus, speakers, reading, partial=False)
        except MissingColumnError as error:
            raise MissingColumnError(f"{error}\n{_TOKEN_TABLE_HINT}") from error
        conversations, self._notes = without_identifiers(conversations, requested_columns)
        self._word_table = WordTable(conversations.values())
        self._attributes = build_role_attributes(self._word_table, _RESERVED_COLUMNS)
        self._annotations = Annotations(self._word_table, reading.skipped)
        self._annotations.drop_placeholder_pos()
        codes = optional_source_name(reading.codes, "codes")
        sheet_columns = token_sheet_columns(resolve_source_path(codes), reading) if codes else []

        annotation_column = column_name(annotation or "")
        self._is_switching = annotation_column == SWITCH and SWITCH not in self._annotations.names
        if self._is_switching:
            annotate_switches(self._word_table, self._annotations)
            variants = variants or SWITCH_VARIANTS
        self._variants_come_from_corpus = variants is None
        self._tokens = self._find_tokens(variants, annotation, sheet_columns)

        self._counted = Occasions(self._word_table, self._tokens)
        self._modelled = self._counted
        model_labelled = _model_labelled_words(self._word_table, annotation_column, sheet_columns)
        if len(model_labelled):
            self._modelled = Occasions(self._word_table, self._tokens, ignored_words=model_labelled)
        self._token_table = self._build_token_table(model_labelled)

        if self._counted.is_rate:
            self._rows = self._build_utterance_table()
            self._unit = "utterance" if self._tokens.are_utterances else "word"
        else:
            self._rows = self._token_table
            self._unit = "token"
        self._where: str | None = None
        self._is_selected = Series(True, self._rows.index)
        self._uncollapsed_rows: DataFrame | None = None
        self._collapse_notes: list[str] = []

    def select(self, where: str) -> None:
        """Restrict the counts and regressions to the rows that meet the condition `where`.

        The other rows still supply predictors: the previous token, and the partner's usual rate.
        """
        conditions = parse_conditions(where, list(self._rows))
        synonyms = dict.fromkeys(("speaker", "partner"), self._word_table.people_named)
        self._is_selected[:] = matching_row_mask(conditions, self._rows, synonyms)
        self._where = where
        n_selected = int(self._counted.totals @ self._is_selected[self._counted.index])
        n_total = int(self._counted.totals.sum())
        self._notes.insert(0, selection_note(where, n_selected, n_total, self._unit))

    def collapse(self, collapse: Collapse) -> None:
        """Merge factor levels for the counts and regressions, but not in the table of tokens."""
        if not collapse:
            return
        self._uncollapsed_rows = self._rows
        self._rows, self._collapse_notes = collapse_levels(self._rows, collapse)
        if any(find_column(column, list(self._rows)) == VARIANT for column in collapse):
            raise SociolectError("collapse: join variants in --variants, as a=b,c.")

    def analyse(self, formulas: Sequence[str]) -> VariableAnalysis:
        """Return the variants' counts, and regressions from `formulas` or else the default ones.

        Only the tokens that pass any filter given to `select` are used.
        """
        counted_rows = self._selected_rows(self._counted)
        model_rows = self._selected_rows(self._modelled)
        n_counted = self._counted.totals[counted_rows.index].sum()
        n_model_labelled = int(n_counted - self._modelled.totals[model_rows.index].sum())
        if self._is_switching and not formulas:
            model_rows, switch_formula = self._default_switch_formula(model_rows)
            formulas = [switch_formula]
        model_rows, fits = self._fit_models(model_rows, formulas, n_model_labelled)

        counts = self._count_variants(counted_rows)
        speaker_table, speaker_attributes = counts.by_speaker(self._attributes.speaker_columns)
        code_columns = [
            column
            for column in self._annotations.codes
            if column in self._rows and not is_prediction_annotation(column)
        ]
        formula_columns = fixed_effect_columns(fits.values()) if formulas else []
        factors = list(dict.fromkeys([*formula_columns, *code_columns]))

        quotable_words = with_unintelligible_speech(
            self._word_table, self._source, self._reading.encoding
        )
        conversations = self._word_table.conversations
        speaker_totals = {"the corpus": speaker_table["total"].tolist()}
        return VariableAnalysis(
            name=source_stem(self._source),
            title=corpus_title(self._source),
            outcome=None,
            variants=self._tokens.variants,
            unit=self._unit,
            where=self._where,
            collapsed=self._collapse_notes,
            tokens=self._token_table,
            corpus=counts.corpus_totals(),
            speakers=speaker_table,
            attributes=speaker_attributes,
            factors=factors,
            levels=counts.by_level(self._factor_levels(counted_rows, factors)),
            model_labelled=counts.count_model_labels(code_columns, n_model_labelled),
            has_formula=bool(formulas),
            fits=fits,
            convergence=self._measure_convergence(model_rows),
            timelines=self._build_timelines(),
            quotations=self._concordance_lines(quotable_words),
            around=utterance_contexts(quotable_words, self._token_table),
            private=self._find_private_values(factors, counts),
            warnings=[
                *self._tokens.warnings,
                *CorpusWarnings(conversations).label_warnings(),
                *few_people_warnings("speakers", plural(self._unit), speaker_totals),
                *duplicate_warnings(conversations),
                *distinct_warnings(fits.values()),
            ],
            notes=[*self._tokens.notes, *speaker_identity_notes(self._word_table), *self._notes],
            skipped=self._attributes.skipped + self._reading.skipped,
            renderer=RENDERER,
        )

    def _find_tokens(
        self, variants: Variants | None, annotation: str | None, sheet_columns: Collection[str]
    ) -> Tokens:
        """Find the variable's tokens, and drop the annotations that define it from the predictors.

        `sheet_columns` are those of the user's corrected spreadsheet of tokens, if there is one.
        """
        looks_like_token_table = self._reading.choices[READ_AS_TOKENS]
        try:
            tokens = collect_variable_tokens(
                self._word_table, self._annotations, variants, annotation, sheet_columns
            )
        except SociolectError as error:
            if looks_like_token_table and annotation is None:
                message = f"this looks like a token table. {_TOKEN_TABLE_HINT}"
                raise SociolectError(message) from error
            raise
        if looks_like_token_table:
            self._notes.append(f"This table is read as a transcript. {_TOKEN_TABLE_HINT}")

        if sheet_columns:
            self._annotations.drop(VARIANT, EXCLUDE)
        column = column_name(annotation or "")
        self._annotations.drop(column, column + BY_MODEL, VARIANT + BY_MODEL)
        return tokens

    def _build_token_table(self, model_labelled_words: Ints) -> DataFrame:
        """Return a row for each token, with its context and every predictor that a formula can use.

        Those are the speaker's and the partner's previous variants, the partner's log odds of the
        first variant with other people, attributes, and annotations. `model_labelled_words` are the
        indices of the words whose variant a model assigned.
        """
        table = build_token_rows(self._word_table, self._tokens)
        occasions = self._modelled
        if not occasions.is_rate:
            variants = table[VARIANT].to_numpy()[occasions.index]
            previous_by_column = {
                OWN_LAST: occasions.previous_occasions("role"),
                PARTNER_LAST: occasions.previous_occasions("partner"),
            }
            for column, previous in previous_by_column.items():
                last_variants = np.where(previous == NO_INDEX, None, variants[previous])
                table.loc[occasions.index, column] = last_variants
            table.loc[occasions.index, HABIT] = occasions.log_odds_with_other_people(
                variant_index=0
            )

        starts = self._tokens.table["place"]
        utterances = self._word_table.utterance_of_word[starts.to_numpy()]
        attributes = self._attributes.for_utterances(self._word_table, utterances)
        table = self._annotations.add_to_table(
            concat([table, attributes], axis=1),
            self._annotations.for_words(starts.to_numpy()),
            with_transcript_annotations=True,
        )
        if len(model_labelled_words):
            table[VARIANT + BY_MODEL] = table[VARIANT].where(starts.isin(model_labelled_words))
        return table

    def _build_utterance_table(self) -> DataFrame:
        """Return a row for each utterance, with its location, time, attributes and annotations."""
        utterances = np.arange(len(self._word_table.utterances))
        parts = [
            self._word_table.utterance_locations(utterances),
            self._word_table.times(utterances),
            self._attributes.for_utterances(self._word_table, utterances),
        ]
        table = concat(parts, axis=1)
        return self._annotations.add_to_table(table, self._annotations.utterance_columns)

    def _selected_rows(self, occasions: Occasions) -> DataFrame:
        """Return the data rows that pass the user's filter, indexed by position in `occasions`.

        An occasion is a token or, if the outcome is a rate, an utterance.
        """
        rows = self._rows.loc[occasions.index].reset_index(drop=True)
        return rows[self._is_selected[occasions.index].to_numpy()]

    def _default_switch_formula(self, rows: DataFrame) -> tuple[DataFrame, str]:
        """Return the data and the formula for the default regression of whether a word is a switch.

        The predictors that it leaves out are recorded in the study's notes.
        """
        factors, factor_notes = choose_switch_predictors(rows)
        attributes = choose_attributes(rows, self._attributes.speaker_columns)
        self._notes += factor_notes
        self._notes += attributes.notes
        terms = column_terms(rows, [*factors, *attributes.columns]) + random_intercepts(rows)
        return attributes.rows, f"~ {' + '.join(terms)}"

    def _fit_models(
        self, rows: DataFrame, formulas: Sequence[str], n_model_labelled: int
    ) -> tuple[DataFrame, dict[str, VariantModels]]:
        """Fit the user's regression formulas, or else the default ones, to each modelled variant.

        Return the rows that were used, and the models by variant. `n_model_labelled` is how many
        tokens were left out of `rows` because their variant was labelled automatically.
        """
        variants = self._tokens.variants
        make_fitter = partial(
            VariantFitter,
            occasions=self._modelled,
            variants=variants,
            unit=self._unit,
            attributes=self._attributes.speaker_columns,
            n_model_labelled=n_model_labelled,
        )
        fits = {}
        if formulas:
            expansions = [_formula_by_variant(formula, variants) for formula in formulas]
            for variant in expansions[0]:
                texts = [by_variant[variant] for by_variant in expansions if variant in by_variant]
                fits[variant] = make_fitter(rows=rows, variant=variant).fit_formulas(texts)
            return rows, fits

        fixed_terms = []
        for person in ("speaker", "partner"):
            attributes = choose_attributes(rows, self._attributes.speaker_columns, person)
            rows = attributes.rows
            fixed_terms += column_terms(rows, attributes.columns)
            self._notes += attributes.notes
        random_terms = random_intercepts(rows, partners=True)
        for variant in modelled_variants(variants):
            fitter = make_fitter(rows=rows, variant=variant)
            fits[variant] = fitter.fit_default(fixed_terms, random_terms)
        return rows, fits

    def _count_variants(self, rows: DataFrame) -> VariantCounts:
        variants = self._tokens.variants
        outcomes = DataFrame(self._counted.counts, columns=[f"n_{name}" for name in variants])
        outcomes.insert(0, "total", self._counted.totals)
        return VariantCounts(rows, outcomes.loc[rows.index], variants)

    def _factor_levels(self, rows: DataFrame, factors: Sequence[str]) -> Iterator[FactorLevels]:
        """Yield each factor that the variants are counted by, with its level in each of `rows`.

        The columns in `factors` come first, and then the speakers' and the partners' attributes.
        """
        attribute_table = self._attributes.table
        attribute_and_person = {name: (name, "speaker") for name in attribute_table}
        for name in self._attributes.speaker_columns:
            attribute_and_person[f"partner_{name}"] = (name, "partner")
        utterances = self._word_table.utterance_table.iloc[self._counted.utterances[rows.index]]

        for column in dict.fromkeys([*factors, *attribute_and_person]):
            if column in ("speaker", "partner", "conversation") or column not in rows:
                continue
            attribute, person = attribute_and_person.get(column, (None, None))
            if attribute and rows[column].dtype == float:  # take quartiles of people, not of tokens
                roles = utterances["role" if person == "speaker" else "partner"]
                values = attribute_table[attribute]
                levels = to_ordered_levels(values[values.index.isin(roles)]).reindex(roles)
            else:
                levels = to_ordered_levels(rows[column])
            yield FactorLevels(column, levels.set_axis(rows.index), person)

    def _measure_convergence(self, model_rows: DataFrame) -> Convergence:
        """Test whether partners' shares of the first variant converge over a conversation."""
        positions = model_rows.index.to_numpy()
        return measure_convergence(
            self._word_table,
            self._modelled.utterances[positions],
            self._modelled.counts[positions, 0],
            self._modelled.totals[positions],
        )

    def _build_timelines(self) -> dict[str, Timeline]:
        """Return, by conversation, a timeline of who uses which variant when, for the report.

        Only the tokens that pass the user's filter are included.
        """
        tokens = self._tokens.included_rows
        if self._counted.is_rate:
            row_indices = self._word_table.utterance_of_word[tokens["place"]]
        else:
            row_indices = tokens.index
        tokens = tokens[self._is_selected[row_indices].to_numpy()]
        word_indices, variant_indices = tokens[["place", VARIANT]].to_numpy().T
        return build_timelines(
            self._word_table, word_indices, variant_indices, len(self._tokens.variants)
        )

    def _concordance_lines(self, quotable_words: WordTable) -> DataFrame:
        """Return a concordance line for each token, in the columns `left`, `word` and `right`.

        `quotable_words` is the corpus with unintelligible speech marked. Untranscribed turns are
        marked here too.
        """
        marked_words = with_untranscribed_turns(quotable_words)
        table = self._token_table
        if marked_words.words != self._word_table.words:
            table = build_token_rows(marked_words, self._tokens)
        return table[["left", "word", "right"]]

    def _find_private_values(self, factors: Sequence[str], counts: VariantCounts) -> PrivateValues:
        """Find the values that could identify a speaker, which a shared report must not show."""
        speaker_columns = self._attributes.speaker_columns
        shown_columns = [*factors, *self._attributes.table]
        shown_columns += [f"partner_{name}" for name in speaker_columns]
        requested_columns = self._requested_columns - {VARIANT}
        shown_columns += [column for column in self._rows if column in requested_columns]
        is_counted = self._is_selected & self._is_selected.index.isin(self._counted.index)
        private = [
            find_private_values(rows, shown_columns, speaker_columns, is_counted)
            for rows in (self._rows, self._uncollapsed_rows)
            if rows is not None
        ]
        # A warning may name a conversation that has no tokens, and so is in none of those rows.
        conversation_ids = [conversation.id for conversation in self._word_table.conversations]
        private.append(PrivateValues(ids=conversation_ids))
        if self._variants_come_from_corpus:
            private.append(private_names(counts.rare_variants()))
        return join_private_values(private)


def _model_labelled_words(
    word_table: WordTable, annotation: str, sheet_columns: Collection[str]
) -> Ints:
    """Return the indices of the words whose variant was assigned by a model, not a person.

    For a token in the user's corrected spreadsheet, its `variant_by_model` column decides.
    """
    indices = model_labelled_indices(word_table, annotation) if annotation else set()
    if VARIANT + BY_MODEL in sheet_columns:
        indices -= _words_with_sheet_variant(word_table)
    if sheet_columns:
        indices |= model_labelled_indices(word_table, VARIANT)
    return np.array(sorted(indices), np.int64)


def _words_with_sheet_variant(word_table: WordTable) -> set[int]:
    """Return the indices of the words that have a variant in the user's spreadsheet of tokens."""
    indices = set()
    starts = word_table.utterance_starts[:-1].tolist()
    for start, utterance in zip(starts, word_table.utterances, strict=True):
        variants = utterance.word_annotations.get(VARIANT, ())
        indices |= {start + position for position, variant in enumerate(variants) if variant}
    return indices


def _formula_by_variant(formula: str, variants: Sequence[str]) -> dict[str, str]:
    """Map each modelled variant to the user's formula, rewritten to have it as the outcome.

    A formula with some other outcome is returned unchanged, under the first variant alone.
    """
    left_side, _, right_side = formula.rpartition("~")
    outcome_spellings = ("", VARIANT, VARIANT.title(), variants[0], outcome_expression(variants[0]))
    if _normalise_left_side(left_side) in map(_normalise_left_side, outcome_spellings):
        return {
            variant: f"{outcome_expression(variant)} ~ {right_side.strip()}"
            for variant in modelled_variants(variants)
        }
    if left_side.strip(" `") in variants:
        raise SociolectError(
            f'formula: the outcome is the first variant, so put "{left_side.strip()}" first in '
            "--variants."
        )
    return {variants[0]: formula}


def _normalise_left_side(text: str) -> str:
    """Remove a formula side's spaces and backticks, and make its quotation marks double."""
    return "".join(text.replace("'", '"').replace("`", "").split())
