"""Study a variable from a table that has a row for each token, and no transcript."""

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
from sociolect.results.evidence import corpus_title, people_warnings
from sociolect.statistics.conditions import read_conditions, rows_meeting, selection_note
from sociolect.statistics.convergence import NO_CONVERGENCE
from sociolect.statistics.expressions import quoted
from sociolect.statistics.formulas import find_column, names_in
from sociolect.statistics.model import OutcomeWords
from sociolect.statistics.model_comparison import compare_models, different_outcomes
from sociolect.statistics.regression import is_model_labelled, mark_of, regress
from sociolect.variables.collapsing import Collapse, collapsed
from sociolect.variables.counts import MEASUREMENT, Counts, Grouping, levels_in
from sociolect.variables.models import Fits, fixed_columns, modelled_variants
from sociolect.variables.patterns import MOST_VARIANTS, Variants
from sociolect.variables.rendering import RENDERER
from sociolect.variables.results import VariableAnalysis
from sociolect.variables.table_defaults import choose_columns, default_formula, is_a_grouping
from sociolect.variables.tokens import VARIANT, variants_among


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
    """Count and model one column of a token table. The arguments are those of `variable`."""
    table = read_token_table(source, speakers, reading)
    outcome = find_column(outcome, list(table.cells), "outcome")
    if outcome == table.speaker:
        raise SociolectError(f'outcome: "{outcome}" says who speaks. Name the column that varies.')
    asked = {column_name(outcome), *map(column_name, collapse)}
    table, notes = table.without_identifiers(asked.union(*map(names_in, [*formulas, where or ""])))
    if where is not None:
        is_chosen = rows_meeting(
            read_conditions(where, list(table.cells)), table.with_numeric_columns()
        )
        notes.append(selection_note(where, int(is_chosen.sum()), len(is_chosen), "token"))
        table = TokenTable(table.cells[is_chosen], table.speaker)

    names, outcomes = _read_outcome(table.cells[outcome].dropna(), variants, bool(formulas))
    n_left_out = len(table.cells) - len(outcomes)
    if n_left_out:
        reason = "none of the variants" if names else "missing"
        notes.append(
            f"Left out: {format_count(n_left_out, 'token')} whose “{outcome}” is {reason}."
        )
    table = TokenTable(table.cells.loc[outcomes.index], table.speaker)
    personal = [name for name in table.speaker_level_columns() if name != outcome]
    uncollapsed = table.with_numeric_columns().assign(**{outcome: outcomes})
    tokens, collapse_notes = collapsed(uncollapsed, collapse)
    if outcome in (find_column(name, list(tokens)) for name in collapse):
        raise SociolectError(f'collapse: join values of "{outcome}" in --variants, as a=b,c.')

    by_model = Series(is_model_labelled(table.cells, [outcome]), tokens.index)
    fitter = _TableFitter(
        tokens=tokens[~by_model].drop(columns=mark_of(outcome, tokens) or []),
        outcome=outcome,
        speaker=table.speaker,
        personal=personal,
        n_model_labelled=int(by_model.sum()),
    )
    fits = fitter.fit(names, formulas)

    counts = Counts(tokens.assign(speaker=tokens[table.speaker]), _amounts(outcomes, names), names)
    modelled = fixed_columns(fits.values())
    others = [name for name in tokens if not is_prediction_annotation(column_name(name))]
    columns = [
        name for name in dict.fromkeys(modelled + others) if name not in (outcome, table.speaker)
    ]
    columns = [name for name in columns if name in tokens]
    speaker_table, attributes = counts.speakers(personal)
    private = [
        find_private_values(rows.assign(speaker=rows[table.speaker]), columns, personal)
        for rows in ([uncollapsed, tokens] if collapse else [tokens])
    ]
    private.append(PrivateValues(rare={table.speaker: private[0].ids}))
    if variants is None:  # they come from the table, and not from the user
        private.append(private_names(counts.rare_variants()))
    return VariableAnalysis(
        name=source_stem(source),
        title=corpus_title(source),
        outcome=outcome,
        variants=names,
        unit="token",
        where=where,
        collapsed=collapse_notes,
        tokens=tokens.reset_index(drop=True),
        corpus=counts.whole(),
        speakers=speaker_table,
        attributes=attributes,
        factors=modelled,
        levels=counts.levels(
            Grouping(name, levels_in(tokens[name]), "speaker" if name in personal else None)
            for name in columns
            if name in modelled
            or not is_a_grouping(name, tokens[name])  # which would quote the talk
        ),
        model_labelled=counts.model_labelled(columns, int(by_model.sum())),
        has_formula=bool(formulas),
        fits=fits,
        convergence=NO_CONVERGENCE,
        timelines={},
        quotations=DataFrame(),
        around={},
        private=join_private_values(private),
        warnings=[
            *people_warnings("speakers", "tokens", {"the table": speaker_table["total"].tolist()}),
            *dict.fromkeys(warning for each in fits.values() for warning in each.warnings),
        ],
        notes=[*notes, *dict.fromkeys(fitter.notes)],
        skipped=Counter(+reading.skipped),
        renderer=RENDERER,
    )


def _read_outcome(
    cells: Series, variants: Variants | None, has_formula: bool
) -> tuple[list[str], Series]:
    """Name the variants, and give each usable row's. A measurement has numbers and no variants."""
    name = str(cells.name)
    values = cells.unique()
    if not len(values):
        raise SociolectError(f'outcome: no row has a value of "{name}".')
    if variants is None:
        numbers = read_numbers(name, values)
        if len(numbers) > MOST_VARIANTS and len(numbers) < len(values):
            stray = next(value for value in values if value not in numbers)
            raise SociolectError(
                f'outcome: "{name}" has numbers, but also "{stray}". Correct that, or leave it '
                f"out with --where '{quoted(name)} != \"{stray}\"'."
            )
        if len(numbers) == len(values) > 2:
            if not (has_formula or len(values) > MOST_VARIANTS or is_quantity(name, values)):
                raise SociolectError(
                    f'outcome: "{name}" has only {format_list(sorted(values))}. If those are '
                    "codes, name them with --variants. If they measure something, give a --formula."
                )
            return [], cells.map(numbers).astype(float)
        if set(values) == {"0", "1"}:
            variants = ["1", "0"]

    chosen, variant_numbers = variants_among(cells, name, variants)
    names = [variant.name for variant in chosen]
    if len(names) == 1:
        names.append(f"not {names[0]}")
        variant_numbers[variant_numbers == NO_INDEX] = 1
    outcomes = Series(variant_numbers, cells.index).map(dict(enumerate(names)))
    return names, outcomes.dropna().astype(object)


def _amounts(outcomes: Series, variants: Sequence[str]) -> DataFrame:
    if not variants:
        return DataFrame({"total": 1, MEASUREMENT: outcomes})
    return DataFrame({"total": 1} | {f"n_{name}": outcomes == name for name in variants})


class _TableFitter:
    """Fits the models of a token table.

    Attributes:
        notes: What the default models have taken and left out.
    """

    def __init__(
        self,
        *,
        tokens: DataFrame,
        outcome: str,
        speaker: str,
        personal: Sequence[str],
        n_model_labelled: int,
    ) -> None:
        self._tokens = tokens
        self._outcome = outcome
        self._speaker = speaker
        self._personal = personal
        self._regress = partial(regress, unit="token", n_model_labelled=n_model_labelled)
        self.notes: list[str] = []

    def fit(self, variants: Sequence[str], formulas: Sequence[str]) -> dict[str, Fits]:
        """Fit the formulas, or else the default, to each variant or to the measurement."""
        left_sides = [formula.rpartition("~")[0].strip() for formula in formulas]
        is_plain = [self._is_the_outcome(side, variants) for side in left_sides]
        if not all(is_plain):
            if any(is_plain):
                raise different_outcomes([side or self._outcome for side in left_sides])
            return {variants[0] if variants else self._outcome: self._fits(self._tokens, formulas)}

        right_sides = [formula.rpartition("~")[2].strip() for formula in formulas]
        formulas = [f"{quoted(self._outcome)} ~ {side}" for side in right_sides]
        if not variants:
            return {self._outcome: self._fits(self._tokens, formulas)}
        fits = {}
        for variant in modelled_variants(variants):
            has_variant = (self._tokens[self._outcome] == variant).astype(float)
            rows = self._tokens.assign(**{self._outcome: has_variant})
            fits[variant] = self._fits(rows, formulas, variant)
        return fits

    def _is_the_outcome(self, left_side: str, variants: Sequence[str]) -> bool:
        """Tell the outcome's plain name from a function of it, and refuse any other left side."""
        name = left_side.strip("`")
        if column_name(name) in ("", VARIANT, column_name(self._outcome)) or name in variants[:1]:
            return True
        if column_name(self._outcome) not in names_in(left_side):
            raise SociolectError(
                f'formula: it is about {left_side}, but the outcome is "{self._outcome}". To model '
                "another of its values, put that first in --variants."
            )
        return False

    def _fits(self, tokens: DataFrame, formulas: Sequence[str], variant: str = "") -> Fits:
        rows = tokens.assign(speaker=tokens[self._speaker])
        words = OutcomeWords(f"“{variant or self._outcome}”", predicate=f"is “{variant}”")
        fit = partial(self._regress, outcome_words={self._outcome: words})
        if not formulas:
            defaults = choose_columns(tokens, self._outcome, self._speaker, self._personal)
            self.notes += defaults.notes
            fit_untested = partial(fit, table=rows, controls=defaults.factors)
            formulas = [
                default_formula(tokens, self._outcome, self._speaker, defaults, fit_untested)
            ]
            self.notes.append(f"Its formula, to change with --formula, is {formulas[0]}.")
        first, *others = (fit(formula, rows) for formula in formulas)
        return Fits(first, others=others, comparison=compare_models([first, *others], rows, fit))
