"""Fit the models of mixing and of language choice, with their drift and placebo checks."""

from collections.abc import Collection, Sequence
from math import ceil
from typing import NamedTuple

import numpy as np
from pandas import DataFrame

from sociolect.arrays import Ints, Mask
from sociolect.errors import format_list
from sociolect.mixing.tagged_words import TaggedWordTable
from sociolect.mixing.utterances import (
    MIN_WORDS_TO_MIX,
    SHARED_BEFORE,
    SHARED_FROM_HERE,
    ChoiceColumns,
    drift_control_columns,
)
from sociolect.results.evidence import language_name
from sociolect.statistics.checks import check_against_bias, with_bias_checks, with_checked_model
from sociolect.statistics.defaults import column_terms, random_intercepts
from sociolect.statistics.drift import control_names
from sociolect.statistics.expressions import quote_column_name
from sociolect.statistics.fitting import logistic_steps
from sociolect.statistics.formulas import Formula, parse_formula
from sociolect.statistics.model import Model, OutcomeWords
from sociolect.statistics.regression import regress

_PRIMING_COLUMNS = ("own_mixed", "heard_mixed")
_SHARED_WORD_COLUMNS = ("shared", "own_shared", "heard_shared")
_LENGTH_COLUMNS = ("clear", "words")
_CONTINUES_SLOPE = "(0 + continues | speaker)"
_PLACEBO_ROWS = 400_000  # This many give a placebo's log odds to about 0.01.


class _DriftingSeries(NamedTuple):
    """An utterance variable that may rise and fall with the topic, which can mimic priming.

    `predictors` are the regression columns that are derived from `column`, and `controls` are the
    covariates that adjust for that drift.
    """

    column: str
    predictors: Sequence[str]
    controls: Sequence[str]


def outcome_words(languages: Sequence[str]) -> dict[str, OutcomeWords]:
    """Map each outcome column of the utterance regressions to the phrases that name it in text."""
    words = {"mixed": OutcomeWords(noun="mixing", predicate="is mixed")}
    for language in languages:
        name = language_name(language)
        column = ChoiceColumns.for_language(language).outcome
        words[column] = OutcomeWords(noun=f"speaking {name}", predicate=f"is in {name}")
    return words


class UtteranceModels:
    """Fits mixed-effects regressions to a corpus's utterances.

    Args:
        word_table: The corpus.
        rows: The table of its utterances, with every control and any codes.

    Attributes:
        notes: Sentences on what the fits so far have left out by design.
    """

    def __init__(self, word_table: TaggedWordTable, rows: DataFrame) -> None:
        self._word_table = word_table
        self._rows = rows
        self.notes: list[str] = []

    def fit_mixing(self, attributes: Sequence[str]) -> Model:
        """Fit the default logistic regression of whether an utterance mixes languages.

        The predictors are the speaker `attributes`, whether the previous utterance was mixed, words
        that belong to both languages, utterance length, and controls for topic drift.
        """
        predictors = [*_PRIMING_COLUMNS, *_SHARED_WORD_COLUMNS]
        constant = [f"“{name}”" for name in [*predictors, "continues"] if not self._varies(name)]
        if constant:
            self.notes.append(
                f"The default model leaves out what never varies: {format_list(constant)}."
            )

        terms = column_terms(self._rows, attributes)
        terms += filter(self._varies, predictors)
        if self._varies("clear"):
            terms.append("log(clear)")
        controls = ["continues", *control_names("mixed"), *SHARED_BEFORE, *SHARED_FROM_HERE]
        terms += filter(self._varies, controls)
        terms += random_intercepts(self._rows)
        if self._can_fit_continues_slope():
            terms.append(_CONTINUES_SLOPE)
        model = self._fit_with_controls(f"mixed ~ {' + '.join(terms)}", self._rows)
        return self._add_placebo_checks(model)

    def fit_language_choice(self, attributes: Sequence[str]) -> Model:
        """Fit the default logistic regression of which language a reply is mainly in.

        The outcome is true for the language that is listed second in the corpus's `languages`.
        The predictors are the languages of the utterance replied to and of the speaker's last one,
        the speaker `attributes`, and controls for topic drift.
        """
        columns = ChoiceColumns.for_language(self._word_table.languages[1])
        controls = filter(self._varies, control_names(columns.outcome))
        predictors = [columns.partner, columns.last, *attributes, *controls]
        terms = column_terms(self._rows, predictors) + random_intercepts(self._rows)
        answers = self._rows.dropna(subset=list(columns))
        return self._fit_with_controls(
            f"{quote_column_name(columns.outcome)} ~ {' + '.join(terms)}", answers
        )

    def fit_formula(self, formula_text: str) -> Model:
        """Fit a user's regression formula as written, and check it for confounding by topic drift.

        If drift could explain a term, such as priming, and the formula lacks the covariates that
        control for it, a refit with them is attached to the model.
        """
        formula = parse_formula(formula_text, list(self._rows))
        drifting_columns, controls = self._drifting_columns_and_controls(formula)
        missing_terms = self._missing_control_terms(formula, controls)
        if drifting_columns and not missing_terms:
            return self._add_placebo_checks(self._fit_with_controls(formula_text, self._rows))

        words = outcome_words(self._word_table.languages)
        model = regress(formula_text, self._rows, outcome_words=words)
        factors_to_check = model.factors.keys() & formula.terms_using(drifting_columns)
        if not factors_to_check:
            return model
        controlled = self._fit_with_controls(" + ".join([formula.text, *missing_terms]), self._rows)
        return self._add_placebo_checks(with_checked_model(model, controlled, factors_to_check))

    def _drifting_columns_and_controls(self, formula: Formula) -> tuple[list[str], list[str]]:
        """Return (columns that topic drift could confound, covariates that control for the drift).

        Both are lists of column names, chosen for `formula`. Related predictors, such as those for
        priming, are listed together if the formula uses any one of them.
        """
        all_series = [
            _DriftingSeries(
                column="mixed",
                predictors=[*_PRIMING_COLUMNS, "continues"],
                controls=["continues", *control_names("mixed")],
            ),
            _DriftingSeries(
                column="shared",
                predictors=_SHARED_WORD_COLUMNS,
                controls=["continues", *SHARED_BEFORE],
            ),
        ]
        for choice in map(ChoiceColumns.for_language, self._word_table.languages):
            all_series.append(
                _DriftingSeries(
                    column=choice.outcome,
                    predictors=[choice.partner, choice.last],
                    controls=control_names(choice.outcome),
                )
            )

        drifting_columns: list[str] = []
        controls: list[str] = []
        for series in all_series:
            is_predictor = bool(formula.terms_using(series.predictors))
            if is_predictor:
                drifting_columns += series.predictors
            if is_predictor or series.column in formula.outcome.columns:
                controls += series.controls
        # These controls hold the row's own shared word, so they can't serve if that is the outcome.
        if formula.terms_using(_SHARED_WORD_COLUMNS) and "shared" not in formula.outcome.columns:
            controls += SHARED_FROM_HERE
            # A shared word says less about the topic in a long utterance.
            drifting_columns += _LENGTH_COLUMNS
        return drifting_columns, list(dict.fromkeys(controls))

    def _missing_control_terms(self, formula: Formula, controls: Sequence[str]) -> list[str]:
        """Return a term for each covariate in `controls` that varies and isn't in `formula`.

        A by-speaker random slope for `continues` (the speaker keeps the turn) is added where
        needed.
        """
        terms = [
            quote_column_name(name)
            for name in filter(self._varies, controls)
            if (name,) not in formula.terms and name not in formula.outcome.columns
        ]
        has_slope = any(("continues",) in random_term.slopes for random_term in formula.random)
        if "continues" in controls and self._can_fit_continues_slope() and not has_slope:
            terms.append(_CONTINUES_SLOPE)
        return terms

    def _fit_with_controls(self, formula_text: str, rows: DataFrame) -> Model:
        """Fit a formula, marking its topic-drift covariates so that no finding reports them."""
        languages = self._word_table.languages
        return regress(
            formula_text,
            rows,
            outcome_words=outcome_words(languages),
            controls=drift_control_columns(languages),
        )

    def _can_fit_continues_slope(self) -> bool:
        """Return whether the data can support a by-speaker random slope for `continues`.

        That column says whether the previous utterance was by the same speaker.
        """
        return self._varies("continues") and self._rows["speaker"].nunique() > 1

    def _varies(self, column: str) -> bool:
        """Return whether a column has two different values or more."""
        values = self._rows[column].dropna()
        return len(values) > 0 and bool(values.min() < values.max())

    def _add_placebo_checks(self, model: Model) -> Model:
        """Return the model with placebo tests of the effect of shared words on language mixing.

        A shared word belongs to both languages. Its effect is tested against the effect of words
        that are marked as shared at random. A model that has no simple effect of `shared` on
        `mixed` is returned as it is.
        """
        basis = model.basis_for("shared")
        factor = basis.factors.get("shared")
        if model.outcome != "mixed" or not factor:
            return model
        if factor.is_in_interaction or not factor.has_one_effect:
            return model
        sign = -1 if factor.effects[0].reference == "1" else 1
        length_columns = [name for name in _LENGTH_COLUMNS if f"log({name})" in basis.factors]
        checks = [
            check_against_bias(factor, [sign * log_odds], name="placebo", source=placebo)
            for placebo, log_odds in _placebo_log_odds(self._word_table, length_columns).items()
        ]
        return with_bias_checks(model, checks)


def _placebo_log_odds(
    word_table: TaggedWordTable, length_columns: Collection[str]
) -> dict[str, float]:
    """Return the log odds ratio of mixing that shared words get by chance, for each placebo.

    A shared word belongs to both languages. A placebo, which is keyed by its name, relabels or adds
    such words at random, at the corpus's own rate.

    Args:
        word_table: The corpus.
        length_columns: The measures of an utterance's length that the model allows for.
    """
    generator = np.random.default_rng(0)
    n_shared_words = len(word_table.shared_word_indices())
    shared_rate = n_shared_words / (n_shared_words + word_table.is_selected_unambiguous.sum())
    is_long_enough = word_table.language_counts.sum(axis=1) >= MIN_WORDS_TO_MIX
    is_modelled = is_long_enough & word_table.is_selected
    n_copies = ceil(_PLACEBO_ROWS / is_modelled.sum())
    language_counts = np.tile(word_table.language_counts[is_modelled].T, n_copies)
    has_mixed_word = np.tile(word_table.has_mixed_word[is_modelled], n_copies)
    drawn_counts = generator.binomial(language_counts, shared_rate)
    n_shared = drawn_counts.sum(axis=0)
    return {
        "random words turned shared": _shared_word_log_odds(
            language_counts - drawn_counts, n_shared, has_mixed_word, length_columns
        ),
        "shared words added at random": _shared_word_log_odds(
            language_counts, n_shared, has_mixed_word, length_columns
        ),
    }


def _shared_word_log_odds(
    language_counts: Ints, n_shared: Ints, has_mixed_word: Mask, length_columns: Collection[str]
) -> float:
    """Return the coefficient of having a shared word, in a logistic regression of mixing.

    A shared word belongs to both languages, and an unambiguous word to exactly one.

    Args:
        language_counts: The numbers of unambiguous words, as (languages, utterances).
        n_shared: Each utterance's number of shared words.
        has_mixed_word: Whether each has a word with parts in two languages.
        length_columns: The measures of length whose logarithms are covariates.
    """
    n_unambiguous = language_counts.sum(axis=0)
    is_mixed = (language_counts.max(axis=0) < n_unambiguous) | has_mixed_word

    # Utterances that agree in these three are one cell, and so one weighted row of the regression.
    shape = (2, n_unambiguous.max() + 1, n_shared.max() + 1)
    cell_of_utterance = np.ravel_multi_index((is_mixed, n_unambiguous, n_shared), shape)
    is_modelled = n_unambiguous >= MIN_WORDS_TO_MIX
    cells, weights = np.unique(cell_of_utterance[is_modelled], return_counts=True)
    cell_is_mixed, cell_unambiguous, cell_shared = np.unravel_index(cells, shape)

    lengths = {"clear": cell_unambiguous, "words": cell_unambiguous + cell_shared}
    predictors = [cell_shared > 0, np.ones(len(cells))]
    predictors += [np.log(lengths[name]) for name in length_columns]
    design = np.column_stack(predictors)
    steps = logistic_steps(design, cell_is_mixed.astype(float), weights.astype(float))
    coefficients = np.sum(list(steps), axis=0)
    return float(coefficients[0])
