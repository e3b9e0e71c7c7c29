"""Fit a variant's regressions on transcripts: who uses it, with whom, and partner matching."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from pandas import DataFrame, Series, concat

from sociolect.corpora.word_table import NO_INDEX
from sociolect.statistics import MIN_PEOPLE_FOR_FINDING, SIGNIFICANCE_LEVEL
from sociolect.statistics.checks import check_against_bias, with_bias_checks, with_checked_model
from sociolect.statistics.defaults import column_terms
from sociolect.statistics.design import WEIGHT_COLUMN
from sociolect.statistics.drift import control_names
from sociolect.statistics.formulas import names_in_formula, parse_formula
from sociolect.statistics.model import Factor, Model, OutcomeWords
from sociolect.statistics.model_comparison import ModelComparison, compare_models
from sociolect.statistics.regression import regress
from sociolect.variables.occasions import Occasions

HABIT = "partner_habit"
PARTNER_LAST = "partner_last"
OWN_LAST = "own_last"
DRIFT_CONTROLS = control_names("variant")
_CONVERSATION = ("conversation",)
_SPEAKER_IN_CONVERSATION = ("speaker", "conversation")


@dataclass(frozen=True)
class VariantModels:
    """The fitted regressions of one variant against the rest, or of a numeric measurement.

    A partner's habit is their log odds of the variant in conversations with other people.

    Attributes:
        model: The main model: the default one, or the user's first formula.
        matching: The main model plus the partner's habit or, if too few partners have one, the
            variant of the partner's last token. It is None if nobody has a partner, or if a user's
            formula doesn't name the habit.
        without_habit: The main model on the rows that have a habit, or None if too few do.
        partner_attributes: The columns that hold the partner's attributes.
        other_models: The models of the user's formulas after the first.
        comparison: The comparison of all the user's formulas, if each could be fitted.
    """

    model: Model
    matching: Model | None = None
    without_habit: Model | None = None
    partner_attributes: Collection[str] = ()
    other_models: Sequence[Model] = ()
    comparison: ModelComparison | None = None

    @property
    def warnings(self) -> list[str]:
        """The warnings from fitting this variant's regressions, and from comparing them."""
        warnings: list[str] = []
        for model in (self.model, self.matching, *self.other_models):
            if model:
                warnings += model.warnings
        if self.other_models and not self.comparison:
            warnings.append(
                "The formulas aren't compared, as one can't be fitted to the rows that they share."
            )
        return warnings

    @property
    def verdict(self) -> str:
        """The conclusion on why speakers' use of the variant depends on their conversation partner.

        It is `matching` (they copy the partner's usage), `audience design` (they adapt to the
        partner's attributes, such as gender), `both`, `neither` or `unknown`.
        """
        if not (self.matching and self.without_habit):
            return "unknown"
        habit = self.matching.basis_for(HABIT).factors.get(HABIT)
        if not habit or habit.is_in_interaction or not habit.effects:
            return "unknown"
        significant_without_habit = self.significant_partner_attributes(self.without_habit)
        significant_in_both = significant_without_habit & self.significant_partner_attributes(
            self.matching
        )
        if habit.is_significant and habit.effects[0].estimate > 0:
            return "both" if significant_in_both else "matching"
        if significant_in_both:
            return "audience design"
        if significant_without_habit or habit.is_significant:
            return "unknown"
        return "neither"

    def significant_partner_attributes(self, model: Model) -> set[str]:
        """Return the conversation partner's attributes that are significant in `model`.

        The p-values are Bonferroni-corrected for the number of such predictors.
        """
        tested_factors = [
            name
            for name, factor in model.factors.items()
            if any(variable in self.partner_attributes for variable in factor.variables)
        ]
        significant = set()
        for name in filter(model.has_finding, tested_factors):
            p_values = [model.finding_p(name)]
            p_values += [check.p for check in model.bias_checks if check.factor == name]
            if max(p_values) * len(tested_factors) < SIGNIFICANCE_LEVEL:
                significant.add(name)
        return significant


def modelled_variants(variants: Sequence[str]) -> Sequence[str]:
    """List the variants that each get a regression: all if there are over two, or else the first.

    With two variants, the second's regression would only mirror the first's.
    """
    return variants if len(variants) > 2 else variants[:1]


def fixed_effect_columns(all_models: Iterable[VariantModels]) -> list[str]:
    """List the data columns that the regressions use as fixed effects, without repeats.

    The covariates that control for topic drift (the variant's recent frequency) are left out.
    """
    columns: list[str] = []
    for models in all_models:
        for model in (models.model, *models.other_models):
            assert model.whole_design
            formula = model.whole_design.formula
            for term in formula.terms:
                for name in term:
                    columns += formula.variables[name].columns
    return [column for column in dict.fromkeys(columns) if column not in DRIFT_CONTROLS]


def distinct_warnings(all_models: Iterable[VariantModels]) -> list[str]:
    """List the warnings of every variant's models, without repeats."""
    return list(dict.fromkeys(warning for models in all_models for warning in models.warnings))


def outcome_expression(variant: str) -> str:
    """Return `I(variant == "name")`, a formula's left side for one variant against the rest."""
    return f'I(variant == "{variant}")'


def fitted_outcome_name(variant: str) -> str:
    """Return `I(variant=="name")`, which is how a fitted `Model` names that variant's outcome.

    Unlike the left side of the formula as written, it has no spaces around `==`.
    """
    return f'I(variant=="{variant}")'


class VariantFitter:
    """Fits the regressions of one variant's use in a corpus of transcripts.

    An occasion is a chance to use the variant: a token or, if the outcome is a rate, an utterance.

    Args:
        occasions: The variable's occasions, without those that were labelled automatically.
        rows: A row for each occasion to model, indexed by its position in `occasions`.
        variants: The names of all the variants.
        variant: The variant that is the outcome.
        unit: What is counted: a token or, for a rate, a word or an utterance.
        attributes: The names of the speakers' attributes.
        n_model_labelled: How many units were left out of `occasions` for their automatic labels.
    """

    def __init__(
        self,
        *,
        occasions: Occasions,
        rows: DataFrame,
        variants: Sequence[str],
        variant: str,
        unit: str,
        attributes: Sequence[str],
        n_model_labelled: int,
    ) -> None:
        self._occasions = occasions
        self._variant = variant
        self._variant_index = variants.index(variant)
        self._unit = unit
        self._partner_attributes = [f"partner_{name}" for name in attributes]
        self._n_model_labelled = n_model_labelled
        self._counts = occasions.counts[:, self._variant_index]
        self._rows = rows.assign(
            **{HABIT: Series(occasions.log_odds_with_other_people(self._variant_index))}
        )

    def fit_default(self, fixed_terms: Sequence[str], random_terms: Sequence[str]) -> VariantModels:
        """Fit the default regression, and one that tests if people match their partner's usage.

        The second adds the partner's log odds of the variant with other people or, if too few
        partners have other conversations, the partner's last token.
        """
        formula = self._formula([*fixed_terms, *random_terms])
        model = self._fit(formula, self._rows)
        if self._rows["partner"].isna().all():
            return VariantModels(model)

        purpose = " that tests matching"
        habit_rows = self._rows[self._rows[HABIT].notna()]
        if habit_rows["partner"].nunique() < MIN_PEOPLE_FOR_FINDING:
            terms = [*fixed_terms, PARTNER_LAST, OWN_LAST, *DRIFT_CONTROLS, *random_terms]
            rows = self._add_previous_variant_columns(self._add_drift_controls(self._rows))
            return VariantModels(model, matching=self._fit(self._formula(terms), rows, purpose))

        habit_formula = self._formula([*fixed_terms, HABIT, *random_terms])
        matching = self._fit(habit_formula, habit_rows, purpose)
        matching = self._add_measurement_error_check(matching)
        without_habit = model
        if matching.rows != model.rows:
            without_habit = self._fit(formula, habit_rows, purpose)
        return VariantModels(
            model=model,
            matching=matching,
            without_habit=without_habit,
            partner_attributes=self._partner_attributes,
        )

    def fit_formulas(self, formulas: Sequence[str]) -> VariantModels:
        """Fit a user's regression formulas to the variant, and compare them if there are several.

        The first formula gives the result's `model`, and the rest its `other_models`.
        """
        main_models = self._fit_formula(formulas[0])
        other_models = [self._fit_formula(formula).model for formula in formulas[1:]]
        if not other_models:
            return main_models
        table = self._to_bernoulli_rows(self._add_drift_controls(self._rows))
        comparison = compare_models([main_models.model, *other_models], table, self._regress)
        return replace(main_models, other_models=other_models, comparison=comparison)

    def _formula(self, terms: Sequence[str]) -> str:
        return f"{outcome_expression(self._variant)} ~ {' + '.join(terms)}"

    def _fit_formula(self, formula: str) -> VariantModels:
        """Fit a user's formula as written, with robustness checks for its terms about the partner.

        The checks test whether topic drift or measurement error could explain those effects.
        """
        rows = self._rows
        if names_in_formula(formula) & {PARTNER_LAST, OWN_LAST, *DRIFT_CONTROLS}:
            rows = self._add_drift_controls(rows)
        model = self._add_drift_check(self._fit(formula, rows), rows)
        if HABIT not in model.factors or model.outcome != fitted_outcome_name(self._variant):
            return VariantModels(model)
        model = self._add_measurement_error_check(model)
        # No second formula is fitted, so the verdict rests on this model alone.
        return VariantModels(
            model=model,
            matching=model,
            without_habit=model,
            partner_attributes=self._partner_attributes,
        )

    def _fit(
        self,
        formula: str,
        rows: DataFrame,
        purpose: str = "",
        controls: Collection[str] = DRIFT_CONTROLS,
    ) -> Model:
        """Fit a regression to rows of tokens or, if the outcome is a rate per word, of utterances.

        A rate's counts are first turned into weighted success and failure rows. `purpose` is
        appended to the variant's name in messages, to say which of its regressions this is. The
        covariates that are named in `controls` get no significance test.
        """
        return self._regress(formula, self._to_bernoulli_rows(rows), purpose, controls)

    def _regress(
        self,
        formula: str,
        table: DataFrame,
        purpose: str = "",
        controls: Collection[str] = DRIFT_CONTROLS,
    ) -> Model:
        """Fit a regression formula to a table in which each row has one outcome, and not counts.

        `purpose` is a phrase that follows the variant's name in messages. The covariates that are
        named in `controls` get no significance test.
        """
        words = OutcomeWords(f"“{self._variant}”{purpose}", predicate=f"is “{self._variant}”")
        return regress(
            formula,
            table,
            self._unit,
            outcome_words={fitted_outcome_name(self._variant): words},
            controls=controls,
            n_model_labelled=self._n_model_labelled,
        )

    def _add_drift_check(self, model: Model, rows: DataFrame) -> Model:
        """Attach a refitted model that tests whether topic drift explains priming or matching.

        Terms about the previous token are refitted with the drift controls. The partner's habit,
        their log odds of the variant when this speaker is absent, is refitted with an intercept
        for each speaker in each conversation. That is because a habit leaves one conversation out,
        so it is low where that one's topic favoured the variant, which looks like matching if the
        partners share the conversation's random effect.
        """
        if model.design is None:
            return model
        formula = parse_formula(model.formula, [*rows, "variant"])
        terms_to_check: list[str] = []

        added_controls = []
        last_token_terms = formula.terms_using([PARTNER_LAST, OWN_LAST])
        if last_token_terms:
            added_controls = [name for name in DRIFT_CONTROLS if (name,) not in formula.terms]
        if added_controls:
            terms_to_check += last_token_terms

        habit_terms = formula.terms_using([HABIT])
        if habit_terms and any(effect.group == _CONVERSATION for effect in formula.random):
            terms_to_check += habit_terms
            random_effects = []
            for effect in formula.random:
                if effect.group == _CONVERSATION:
                    effect = replace(effect, group=_SPEAKER_IN_CONVERSATION)
                random_effects.append(effect)
            formula = formula.with_terms(formula.terms, random_effects)

        if not terms_to_check:
            return model
        refitted = self._fit(" + ".join([formula.text, *added_controls]), rows)
        return with_checked_model(model, refitted, terms_to_check)

    def _add_measurement_error_check(self, model: Model) -> Model:
        """Add a test of whether measurement error alone explains each partner attribute's effect.

        The model controls for the partner's habit: their log odds of the variant with other people.
        That is a noisy estimate, so an attribute such as the partner's age could get an effect even
        if speakers only copied their partner's usage.

        The size of that spurious effect is estimated by regressing each speaker's tokens on their
        own habit and attributes, and the observed effect is tested against it. The model is
        returned unchanged if the size can't be estimated.
        """
        partner_habit = model.basis_for(HABIT).term(HABIT)
        partner_columns = [name for name in model.factors if name in self._partner_attributes]
        if not (partner_habit and partner_columns):
            return model
        attributes = [column.removeprefix("partner_") for column in partner_columns]
        speaker_model = self._fit_speaker_habit_model(attributes)
        speaker_habit = speaker_model.term(HABIT)
        if not (speaker_habit and speaker_habit.is_significant and speaker_habit.estimate > 0):
            return model

        matching_strength = partner_habit.estimate / speaker_habit.estimate
        checks = []
        for column, attribute in zip(partner_columns, attributes, strict=True):
            factor = model.basis_for(column).factors[column]
            speaker_effects = _equivalent_contrasts(factor, speaker_model.factors.get(attribute))
            if speaker_effects and not factor.is_in_interaction:
                check = check_against_bias(
                    factor,
                    [matching_strength * estimate for estimate in speaker_effects],
                    name="measurement error",
                    source="matching a habit that is measured with error",
                )
                checks.append(check)
        return with_bias_checks(model, checks)

    def _fit_speaker_habit_model(self, attributes: Sequence[str]) -> Model:
        """Regress the variant on the speaker's attributes and on the speaker's own habit.

        The habit, in the column `HABIT`, is their log odds of the variant with other partners.
        """
        speaker_habits = Series(
            self._occasions.log_odds_with_other_people(self._variant_index, "role")
        )
        rows = self._rows.assign(**{HABIT: speaker_habits})
        terms = [*column_terms(rows, attributes), HABIT, "(1 | speaker:conversation)"]
        return self._fit(
            self._formula(terms),
            rows,
            purpose=" by each speaker's own habit",
            controls=[*attributes, HABIT],  # none of them needs a test
        )

    def _add_drift_controls(self, rows: DataFrame) -> DataFrame:
        """Return the rows with covariates for topic drift: the variant's recent frequency."""
        has_variant = (self._counts > 0).astype(float)
        controls = self._occasions.neighbours.controls("variant", has_variant)
        return rows.assign(**{name: values[rows.index] for name, values in controls.items()})

    def _add_previous_variant_columns(self, rows: DataFrame) -> DataFrame:
        """Return the rows with 0/1 columns for whether the previous token was the modelled variant.

        `own_last` is for the speaker's previous token, and `partner_last` for the partner's. If the
        outcome is a rate, they say whether that person's previous utterance had the variant. Rows
        are dropped where either person has had no such token or utterance yet in the conversation.
        """
        partner_last = self._occasions.previous_occasions("partner")[rows.index]
        speaker_last = self._occasions.previous_occasions("role")[rows.index]
        has_variant = (self._counts > 0).astype(float)
        columns = {PARTNER_LAST: has_variant[partner_last], OWN_LAST: has_variant[speaker_last]}
        return rows.assign(**columns)[(partner_last != NO_INDEX) & (speaker_last != NO_INDEX)]

    def _to_bernoulli_rows(self, rows: DataFrame) -> DataFrame:
        """Turn each utterance's counts into weighted success and failure rows.

        The rows are returned unchanged unless the outcome is a single variant's rate per word.
        """
        if not self._occasions.is_rate:
            return rows
        successes = self._counts[rows.index]
        failures = self._occasions.totals[rows.index] - successes
        success_rows = rows.assign(variant=self._variant, **{WEIGHT_COLUMN: successes})
        failure_rows = rows.assign(variant=f"not {self._variant}", **{WEIGHT_COLUMN: failures})
        return concat([success_rows[successes > 0], failure_rows[failures > 0]], ignore_index=True)


def _equivalent_contrasts(factor: Factor, other_factor: Factor | None) -> list[float] | None:
    """Return `other_factor`'s estimates of the level contrasts in `factor`, in the same order.

    The two are the same predictor in two regressions, which may have different reference levels.
    The result is None if `other_factor` is None or lacks a level.
    """
    if other_factor is None:
        return None
    log_odds = {effect.reference: 0.0 for effect in other_factor.effects if effect.reference}
    log_odds |= {effect.level: effect.estimate for effect in other_factor.effects}
    estimates = []
    for effect in factor.effects:
        estimate = log_odds.get(effect.level, np.nan)
        if effect.reference:
            estimate -= log_odds.get(effect.reference, np.nan)
        estimates.append(estimate)
    return None if np.isnan(estimates).any() else estimates
