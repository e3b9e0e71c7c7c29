"""The models of one variant: who uses it and with whom, and whether she matches her partner."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from pandas import DataFrame, Series, concat

from sociolect.corpora.word_table import NO_INDEX
from sociolect.statistics import FEWEST_PEOPLE, LEVEL
from sociolect.statistics.checks import check_against_bias, with_bias_checks, with_checked_model
from sociolect.statistics.defaults import column_terms
from sociolect.statistics.design import WEIGHT
from sociolect.statistics.drift import control_names
from sociolect.statistics.formulas import names_in, read_formula
from sociolect.statistics.model import Factor, Model, OutcomeWords
from sociolect.statistics.model_comparison import ModelComparison, compare_models
from sociolect.statistics.regression import regress
from sociolect.variables.choices import Choices

HABIT = "partner_habit"
PARTNER_LAST = "partner_last"
OWN_LAST = "own_last"
CONTROLS = control_names("variant")
_SIDES = ("speaker", "conversation")


@dataclass(frozen=True)
class Fits:
    """The models of one variant against the rest.

    Attributes:
        model: Of who uses it, and with whom.
        matching: The same with the partner's habit or, where there is none, her last token. It is
            None where nobody has a partner, or a user's formula doesn't ask for the habit.
        same_rows: `model` on the rows that have a habit; or None if too few do.
        partner_attributes: The columns about who the partner is.
        others: The models of a user's further formulas.
        comparison: That of `model` and those, if each has a fit.
    """

    model: Model
    matching: Model | None = None
    same_rows: Model | None = None
    partner_attributes: Collection[str] = ()
    others: Sequence[Model] = ()
    comparison: ModelComparison | None = None

    @property
    def warnings(self) -> list[str]:
        """Those of all its models."""
        models = [self.model, self.matching, *self.others]
        warnings = [warning for model in models if model for warning in model.warnings]
        if self.others and not self.comparison:
            warnings.append("The formulas aren't compared, as one has no fit on their common rows.")
        return warnings

    @property
    def verdict(self) -> str:
        """Tell matching how a partner talks from audience design: adapting to who she is."""
        if not (self.matching and self.same_rows):
            return "unknown"
        habit = self.matching.basis_for(HABIT).factors.get(HABIT)
        if not habit or habit.is_in_interaction or not habit.effects:
            return "unknown"
        without_habit = self.significant_attributes(self.same_rows)
        in_both = without_habit & self.significant_attributes(self.matching)
        if habit.is_significant and habit.effects[0].estimate > 0:
            return "both" if in_both else "matching"
        if in_both:
            return "audience design"
        return "unknown" if without_habit or habit.is_significant else "neither"

    def significant_attributes(self, model: Model) -> set[str]:
        """Name the partner's attributes that have an effect, with Bonferroni's correction."""
        tested = [
            name
            for name, factor in model.factors.items()
            if any(variable in self.partner_attributes for variable in factor.variables)
        ]
        significant = set()
        for name in filter(model.has_finding, tested):
            checks = [check.p for check in model.bias_checks if check.factor == name]
            if max(model.finding_p(name), *checks, 0) * len(tested) < LEVEL:
                significant.add(name)
        return significant


def modelled_variants(variants: Sequence[str]) -> Sequence[str]:
    """List the variants that get a model. Of two, the second's would only mirror the first's."""
    return variants if len(variants) > 2 else variants[:1]


def fixed_columns(all_fits: Iterable[Fits]) -> list[str]:
    """List the columns behind the fixed terms of some models, apart from the controls."""
    columns = []
    for fits in all_fits:
        for model in (fits.model, *fits.others):
            assert model.whole_design
            formula = model.whole_design.formula
            for name in (name for term in formula.terms for name in term):
                columns += formula.variables[name].columns
    return [name for name in dict.fromkeys(columns) if name not in CONTROLS]


def outcome_of(variant: str) -> str:
    """Write the left side of a variant's formula."""
    return f'I(variant == "{variant}")'


def outcome_name(variant: str) -> str:
    """Give that outcome as a fitted model names it."""
    return f'I(variant=="{variant}")'


class Fitter:
    """Fits the models of one variant.

    Args:
        choices: The occasions that a person coded, or that the words themselves give.
        rows: A row for each of those that is to be modelled, labelled by its number among them.
        variants: Their names.
        variant: Which of those is the outcome.
        unit: What is counted: a token or, for a rate, a word or an utterance.
        attributes: The names of the speakers' attributes.
        n_model_labelled: How many of the unit are left out of `choices`, as a model labelled them.
    """

    def __init__(
        self,
        *,
        choices: Choices,
        rows: DataFrame,
        variants: Sequence[str],
        variant: str,
        unit: str,
        attributes: Sequence[str],
        n_model_labelled: int,
    ) -> None:
        self._choices = choices
        self._variant = variant
        self._number = variants.index(variant)
        self._unit = unit
        self._partner_attributes = [f"partner_{name}" for name in attributes]
        self._n_model_labelled = n_model_labelled
        self._hits = choices.hits[:, self._number]
        self._rows = rows.assign(**{HABIT: Series(choices.habits(self._number))})

    def fit_default(self, terms: Sequence[str], random: Sequence[str]) -> Fits:
        """Fit the default terms and random effects, and again with a test of matching."""

        def formula(*more_terms: str) -> str:
            return f"{outcome_of(self._variant)} ~ {' + '.join([*terms, *more_terms, *random])}"

        model = self._fit(formula(), self._rows)
        if self._rows["partner"].isna().all():
            return Fits(model)
        with_habit = self._rows[self._rows[HABIT].notna()]
        purpose = " that tests matching"
        if with_habit["partner"].nunique() < FEWEST_PEOPLE:
            rows = self._with_last_tokens(self._with_controls(self._rows))
            return Fits(model, self._fit(formula(PARTNER_LAST, OWN_LAST, *CONTROLS), rows, purpose))

        matching = self._with_error_check(self._fit(formula(HABIT), with_habit, purpose))
        has_same_rows = matching.rows == model.rows
        return Fits(
            model=model,
            matching=matching,
            same_rows=model if has_same_rows else self._fit(formula(), with_habit, purpose),
            partner_attributes=self._partner_attributes,
        )

    def fit_formulas(self, texts: Sequence[str]) -> Fits:
        """Fit a user's formulas, and compare them if there are several. The first is the model."""
        first, *rest = map(self._fit_formula, texts)
        if not rest:
            return first
        others = [fits.model for fits in rest]
        table = self._weighted(self._with_controls(self._rows))
        comparison = compare_models([first.model, *others], table, self._regress)
        return replace(first, others=others, comparison=comparison)

    def _fit_formula(self, text: str) -> Fits:
        """Fit a user's formula as it is, and again with drift allowed for if a term needs that."""
        needs_controls = names_in(text) & {PARTNER_LAST, OWN_LAST, *CONTROLS}
        rows = self._with_controls(self._rows) if needs_controls else self._rows
        model = self._with_drift_check(self._fit(text, rows), rows)
        if HABIT not in model.factors or model.outcome != outcome_name(self._variant):
            return Fits(model)
        model = self._with_error_check(model)
        return Fits(model, model, model, self._partner_attributes)

    def _fit(
        self, formula: str, rows: DataFrame, purpose: str = "", controls: Collection[str] = CONTROLS
    ) -> Model:
        return self._regress(formula, self._weighted(rows), purpose, controls)

    def _regress(
        self,
        formula: str,
        table: DataFrame,
        purpose: str = "",
        controls: Collection[str] = CONTROLS,
    ) -> Model:
        words = OutcomeWords(f"“{self._variant}”{purpose}", predicate=f"is “{self._variant}”")
        return regress(
            formula,
            table,
            self._unit,
            outcome_words={outcome_name(self._variant): words},
            controls=controls,
            n_model_labelled=self._n_model_labelled,
        )

    def _with_drift_check(self, model: Model, rows: DataFrame) -> Model:
        """Check a formula's terms about the last token, and about the partner's habit.

        A habit leaves one conversation out, so it is low where that one's topic favoured the
        variant. That passes for matching if the partners share the conversation's random effect.
        """
        if model.design is None:
            return model
        formula = read_formula(model.formula, [*rows, "variant"])
        after_last_token = formula.terms_using([PARTNER_LAST, OWN_LAST])
        additions = [name for name in CONTROLS if after_last_token and (name,) not in formula.terms]
        marked = after_last_token if additions else []

        shares_an_effect = any(random.group == ("conversation",) for random in formula.random)
        if formula.terms_using([HABIT]) and shares_an_effect:
            marked += formula.terms_using([HABIT])
            apart = [
                replace(random, group=_SIDES) if random.group == ("conversation",) else random
                for random in formula.random
            ]
            formula = formula.with_terms(formula.terms, apart)
        if not marked:
            return model
        checked = self._fit(" + ".join([formula.text, *additions]), rows)
        return with_checked_model(model, checked, marked)

    def _with_error_check(self, model: Model) -> Model:
        """Check the partner's attributes against what mere matching would leave to them.

        A habit is measured with error, so attributes tell more of how someone talks than it does
        alone. A model of each speaker's tokens, on her own habit and attributes, finds how much.
        """
        matching = model.basis_for(HABIT).term(HABIT)
        names = [name for name in model.factors if name in self._partner_attributes]
        if not (matching and names):
            return model
        attributes = [name.removeprefix("partner_") for name in names]
        rows = self._rows.assign(**{HABIT: Series(self._choices.habits(self._number, "role"))})
        terms = [*column_terms(rows, attributes), HABIT, "(1 | speaker:conversation)"]
        own_talk = self._fit(
            f"{outcome_of(self._variant)} ~ {' + '.join(terms)}",
            rows,
            purpose=" by each speaker's own habit",
            controls=[*attributes, HABIT],  # none of them needs a test
        )
        consistency = own_talk.term(HABIT)
        if not (consistency and consistency.is_significant and consistency.estimate > 0):
            return model

        share_passed_on = matching.estimate / consistency.estimate
        checks = []
        for name, attribute in zip(names, attributes, strict=True):
            factor = model.basis_for(name).factors[name]
            own_effects = _same_contrasts(factor, own_talk.factors.get(attribute))
            if own_effects and not factor.is_in_interaction:
                biases = [share_passed_on * estimate for estimate in own_effects]
                source = "matching a habit that is measured with error"
                checks.append(
                    check_against_bias(factor, biases, name="measurement error", source=source)
                )
        return with_bias_checks(model, checks)

    def _with_controls(self, rows: DataFrame) -> DataFrame:
        has_variant = (self._hits > 0).astype(float)
        controls = self._choices.neighbours.controls("variant", has_variant)
        return rows.assign(**{name: values[rows.index] for name, values in controls.items()})

    def _with_last_tokens(self, rows: DataFrame) -> DataFrame:
        """Keep the rows that follow one of each speaker's, with whether those had the variant."""
        partners_last = self._choices.last("partner")[rows.index]
        own_last = self._choices.last("role")[rows.index]
        has_variant = (self._hits > 0).astype(float)
        columns = {PARTNER_LAST: has_variant[partners_last], OWN_LAST: has_variant[own_last]}
        return rows.assign(**columns)[(partners_last != NO_INDEX) & (own_last != NO_INDEX)]

    def _weighted(self, rows: DataFrame) -> DataFrame:
        """For a rate, make each utterance two weighted rows: the variant's tokens, and the rest."""
        if not self._choices.is_rate:
            return rows
        hits = self._hits[rows.index]
        misses = self._choices.totals[rows.index] - hits
        parts = [
            rows.assign(variant=variant, **{WEIGHT: weights})[weights > 0]
            for variant, weights in ((self._variant, hits), (f"not {self._variant}", misses))
        ]
        return concat(parts, ignore_index=True)


def _same_contrasts(factor: Factor, other: Factor | None) -> list[float] | None:
    """Estimate a factor's contrasts from another model's factor, whose reference may differ."""
    if other is None:
        return None
    log_odds = {effect.reference: 0.0 for effect in other.effects if effect.reference}
    log_odds |= {effect.level: effect.estimate for effect in other.effects}
    estimates = [
        log_odds.get(effect.level, np.nan)
        - (log_odds.get(effect.reference, np.nan) if effect.reference else 0)
        for effect in factor.effects
    ]
    return None if np.isnan(estimates).any() else estimates
