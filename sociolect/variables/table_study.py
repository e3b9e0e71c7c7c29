"""Study a variable from a token table, which has a row for each token and no transcript."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from pandas import DataFrame, Series

from sociolect.corpora import Reading
from sociolect.corpora.model_labels import is_prediction_annotation
from sociolect.corpora.reading import source_stem
from sociolect.corpora.snapshots import Source
from sociolect.corpora.tables import column_name
from sociolect.corpora.token_table import TokenTable, read_token_table
from sociolect.corpora.values import is_quantity, read_numbers
from sociolect.corpora.word_table import NO_INDEX
from sociolect.errors import SociolectError, format_count, format_list
from sociolect.results.disclosure import (
    PrivateValues,
    find_private_values,
    join_private_values,
    private_names,
)
from sociolect.results.evidence import corpus_title, few_people_warnings
from sociolect.statistics.conditions import matching_row_mask, parse_conditions, selection_note
from sociolect.statistics.convergence import NO_CONVERGENCE
from sociolect.statistics.expressions import quote_column_name
from sociolect.statistics.formulas import find_column, names_in_formula
from sociolect.statistics.model import OutcomeWords
from sociolect.statistics.model_comparison import compare_models, different_outcomes_error
from sociolect.statistics.regression import is_model_labelled, model_label_column, regress
from sociolect.variables.collapsing import Collapse, collapse_levels
from sociolect.variables.counts import MEASUREMENT, FactorLevels, VariantCounts, to_ordered_levels
from sociolect.variables.models import (
    VariantModels,
    distinct_warnings,
    fixed_effect_columns,
    modelled_variants,
)
from sociolect.variables.patterns import MAX_VARIANTS, Variants
from sociolect.variables.rendering import RENDERER
from sociolect.variables.results import VariableAnalysis
from sociolect.variables.table_defaults import (
    choose_default_predictors,
    default_formula,
    is_grouping_column,
)
from sociolect.variables.tokens import VARIANT, variants_in_column


def study_table(
    source: Source,
    speakers: Source | None,
    reading: Reading,
    *,
    outcome: str,
    variants: Variants | None,
    formulas: Sequence[str],
    where: str | None,
    collapse: Collapse,
) -> VariableAnalysis:
    """Count and regress the column `outcome` of a table that has a row for each token.

    The arguments are those of `sociolect.variable`, and `reading` holds its options for files.
    """
    table = read_token_table(source, speakers, reading)
    speaker = table.speaker
    outcome = find_column(outcome, list(table.cells), "outcome")
    if outcome == speaker:
        raise SociolectError(
            f'outcome: "{outcome}" is the speaker column. Name the column that varies.'
        )
    requested_columns = {column_name(column) for column in (outcome, *collapse)}
    for expression in (*formulas, where or ""):
        requested_columns.update(names_in_formula(expression))
    table, notes = table.without_identifiers(requested_columns)

    if where is not None:
        conditions = parse_conditions(where, list(table.cells))
        is_selected = matching_row_mask(conditions, table.with_numeric_columns())
        notes.append(selection_note(where, int(is_selected.sum()), len(is_selected), "token"))
        table = TokenTable(table.cells[is_selected], speaker)

    variant_names, outcomes = _read_outcome(table.cells[outcome].dropna(), variants, bool(formulas))
    n_left_out = len(table.cells) - len(outcomes)
    if n_left_out:
        reason = "none of the variants" if variant_names else "missing"
        notes.append(
            f"Left out: {format_count(n_left_out, 'token')} whose “{outcome}” is {reason}."
        )
    table = TokenTable(table.cells.loc[outcomes.index], speaker)
    attribute_columns = [column for column in table.speaker_level_columns() if column != outcome]

    uncollapsed = table.with_numeric_columns().assign(**{outcome: outcomes})
    tokens, collapse_notes = collapse_levels(uncollapsed, collapse)
    if any(find_column(column, list(tokens)) == outcome for column in collapse):
        raise SociolectError(
            f'collapse: "{outcome}" is the outcome. Join its values in --variants, as a=b,c.'
        )

    # Counts include model-labelled tokens, but models don't.
    is_by_model = Series(is_model_labelled(table.cells, [outcome]), tokens.index)
    n_model_labelled = int(is_by_model.sum())
    fitter = _TableFitter(
        tokens=tokens[~is_by_model].drop(columns=model_label_column(outcome, tokens) or []),
        outcome=outcome,
        speaker=speaker,
        speaker_attributes=attribute_columns,
        n_model_labelled=n_model_labelled,
    )
    fits = fitter.fit(variant_names, formulas)

    counts = VariantCounts(
        rows=tokens.assign(speaker=tokens[speaker]),
        outcomes=_outcome_counts(outcomes, variant_names),
        variants=variant_names,
    )
    speaker_table, attributes = counts.by_speaker(attribute_columns)
    modelled_columns = fixed_effect_columns(fits.values())
    factor_columns = _factor_columns(tokens.drop(columns=[outcome, speaker]), modelled_columns)
    tabulated_factors = [
        FactorLevels(
            name=column,
            levels=to_ordered_levels(tokens[column]),
            person_column="speaker" if column in attribute_columns else None,
        )
        for column in factor_columns
        # The levels of a column of words, or the like, would quote the corpus.
        if column in modelled_columns or not is_grouping_column(column, tokens[column])
    ]

    private = [
        find_private_values(rows.assign(speaker=rows[speaker]), factor_columns, attribute_columns)
        for rows in ([uncollapsed, tokens] if collapse else [tokens])
    ]
    private.append(PrivateValues(rare={speaker: private[0].ids}))
    if variants is None:  # so their names come from the table, and not from the user
        private.append(private_names(counts.rare_variants()))

    return VariableAnalysis(
        name=source_stem(source),
        title=corpus_title(source),
        outcome=outcome,
        variants=variant_names,
        unit="token",
        where=where,
        collapsed=collapse_notes,
        tokens=tokens.reset_index(drop=True),
        corpus=counts.corpus_totals(),
        speakers=speaker_table,
        attributes=attributes,
        factors=modelled_columns,
        levels=counts.by_level(tabulated_factors),
        model_labelled=counts.count_model_labels(factor_columns, n_model_labelled),
        has_formula=bool(formulas),
        fits=fits,
        convergence=NO_CONVERGENCE,
        timelines={},
        quotations=DataFrame(),
        around={},
        private=join_private_values(private),
        warnings=[
            *few_people_warnings(
                "speakers", "tokens", {"the table": speaker_table["total"].tolist()}
            ),
            *distinct_warnings(fits.values()),
        ],
        notes=[*notes, *dict.fromkeys(fitter.notes)],
        skipped=Counter(+reading.skipped),  # the unary plus drops reasons with a count of 0
        renderer=RENDERER,
    )


def _read_outcome(
    cells: Series, variants: Variants | None, has_formula: bool
) -> tuple[list[str], Series]:
    """Parse a token table's outcome column into the variants' names, and each row's variant.

    Rows with none of the variants are dropped. For a numeric outcome there are no names, and each
    row has its number. With `has_formula`, even a few distinct numbers count as numeric.
    """
    column = str(cells.name)
    values = cells.unique()
    if not len(values):
        raise SociolectError(f'outcome: no row has a value of "{column}".')
    if variants is None:
        numbers = read_numbers(column, values)
        if MAX_VARIANTS < len(numbers) < len(values):
            non_number = next(value for value in values if value not in numbers)
            raise SociolectError(
                f'outcome: "{column}" has numbers, but also "{non_number}". Correct that, or leave '
                f"it out with --where '{quote_column_name(column)} != \"{non_number}\"'."
            )
        if len(numbers) == len(values) and len(values) > 2:
            if not (has_formula or len(values) > MAX_VARIANTS or is_quantity(column, values)):
                raise SociolectError(
                    f'outcome: "{column}" has only {format_list(sorted(values))}. If those are '
                    "codes, name them with --variants. If they measure something, give a --formula."
                )
            return [], cells.map(numbers).astype(float)
        if set(values) == {"0", "1"}:
            variants = ["1", "0"]

    parsed_variants, variant_indices = variants_in_column(cells, column, variants)
    names = [variant.name for variant in parsed_variants]
    if len(names) == 1:  # a single variant is set against all other values
        names.append(f"not {names[0]}")
        variant_indices[variant_indices == NO_INDEX] = 1
    outcomes = Series(variant_indices, cells.index).map(dict(enumerate(names)))
    return names, outcomes.dropna().astype(object)


def _outcome_counts(outcomes: Series, variants: Sequence[str]) -> DataFrame:
    """One-hot encode each token's variant as columns `n_<variant>`, with a `total` column of 1s.

    For a numeric outcome, `variants` is empty and one column of the values replaces the indicators.
    `VariantCounts` sums these rows.
    """
    if not variants:
        return DataFrame({"total": 1, MEASUREMENT: outcomes})
    return DataFrame({"total": 1} | {f"n_{variant}": outcomes == variant for variant in variants})


def _factor_columns(predictors: DataFrame, modelled_columns: Sequence[str]) -> list[str]:
    """List the columns to tabulate variants by: the regression's predictors, and then the rest.

    Of the rest, those that hold an automatic labeller's predictions are left out.
    """
    columns = [column for column in modelled_columns if column in predictors]
    for column in predictors:
        if column not in columns and not is_prediction_annotation(column_name(column)):
            columns.append(column)
    return columns


class _TableFitter:
    """Fits the regressions of a linguistic variable to a table with a row for each token.

    Args:
        tokens: The rows to model.
        outcome: The column that is modelled.
        speaker: The column that identifies the speaker.
        speaker_attributes: The columns that never vary within a speaker.
        n_model_labelled: How many rows were left out of `tokens` as model-labelled.

    Attributes:
        notes: Sentences on which columns the default models use and leave out.
    """

    def __init__(
        self,
        *,
        tokens: DataFrame,
        outcome: str,
        speaker: str,
        speaker_attributes: Sequence[str],
        n_model_labelled: int,
    ) -> None:
        self._tokens = tokens
        self._outcome = outcome
        self._speaker = speaker
        self._speaker_attributes = speaker_attributes
        self._n_model_labelled = n_model_labelled
        self.notes: list[str] = []

    def fit(self, variants: Sequence[str], formulas: Sequence[str]) -> dict[str, VariantModels]:
        """Fit the regression formulas, or else the default one, and return the models by variant.

        A numeric outcome has no `variants`, and its models are returned under its column's name.
        """
        left_sides = [formula.rpartition("~")[0].strip() for formula in formulas]
        is_transformed = [self._is_transformed_outcome(side, variants) for side in left_sides]
        if any(is_transformed):
            if not all(is_transformed):
                raise different_outcomes_error([side or self._outcome for side in left_sides])
            name = variants[0] if variants else self._outcome
            return {name: self._fit_outcome(self._tokens, formulas)}

        right_sides = [formula.rpartition("~")[2].strip() for formula in formulas]
        formulas = [f"{quote_column_name(self._outcome)} ~ {side}" for side in right_sides]
        if not variants:
            return {self._outcome: self._fit_outcome(self._tokens, formulas)}
        fits = {}
        for variant in modelled_variants(variants):
            has_variant = (self._tokens[self._outcome] == variant).astype(float)
            rows = self._tokens.assign(**{self._outcome: has_variant})
            fits[variant] = self._fit_outcome(rows, formulas, variant)
        return fits

    def _is_transformed_outcome(self, left_side: str, variants: Sequence[str]) -> bool:
        """Return whether a formula's left side is a function of the outcome, such as `log(RT)`.

        Raises:
            SociolectError: If it is neither that nor a name for the outcome itself.
        """
        name = left_side.strip("`")
        if column_name(name) in ("", VARIANT, column_name(self._outcome)) or name in variants[:1]:
            return False
        if column_name(self._outcome) not in names_in_formula(left_side):
            raise SociolectError(
                f'formula: its left side is "{left_side}", but the outcome is "{self._outcome}". '
                "To model another of the outcome's values, put that first in --variants."
            )
        return True

    def _fit_outcome(
        self, tokens: DataFrame, formulas: Sequence[str], variant: str = ""
    ) -> VariantModels:
        """Fit each formula, or else the default one, to `tokens`, and compare the fits.

        The outcome column is used as it stands. `variant` only names the outcome in messages.
        """
        rows = tokens.assign(speaker=tokens[self._speaker])
        words = OutcomeWords(f"“{variant or self._outcome}”", predicate=f"is “{variant}”")
        fit = partial(
            regress,
            unit="token",
            outcome_words={self._outcome: words},
            n_model_labelled=self._n_model_labelled,
        )
        if not formulas:
            columns = choose_default_predictors(
                tokens, self._outcome, self._speaker, self._speaker_attributes
            )
            fit_without_tests = partial(fit, table=rows, controls=columns.fixed)
            formula = default_formula(
                tokens, self._outcome, self._speaker, columns, fit_without_tests
            )
            self.notes += columns.notes
            self.notes.append(f"Its formula, to change with --formula, is {formula}.")
            formulas = [formula]
        models = [fit(formula, rows) for formula in formulas]
        return VariantModels(
            model=models[0], other_models=models[1:], comparison=compare_models(models, rows, fit)
        )
