"""The models of one variant: who uses it and with whom, and whether she matches her partner."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pandas import DataFrame, concat

from sociolect.corpora.talk import NONE
from sociolect.statistics import FEWEST_PEOPLE
from sociolect.statistics.defaults import column_terms
from sociolect.statistics.design import WEIGHT
from sociolect.statistics.drift import FAR, NEAR, stricter
from sociolect.statistics.model import Model
from sociolect.statistics.regression import regress
from sociolect.variables.choices import Choices

HABIT, PARTNER_LAST, OWN_LAST = "partner_habit", "partner_last", "own_last"
RECENT = ("own_recent", "heard_recent")
_MATCHING = " that tests matching"
_TITLES = {PARTNER_LAST: "the partner's last token", OWN_LAST: "the speaker's last token"}


@dataclass(frozen=True)
class Fits:
    """The models of one variant against the rest.

    Attributes:
        model: Of who uses it, and with whom.
        matching: The same with the partner's habit or, where there is none, her last token.
        same_rows: `model` on the rows that have a habit; or None if too few do.
    """

    model: Model
    matching: Model
    same_rows: Model | None


def outcome_of(variant: str) -> str:
    """The left side of a variant's formula."""
    return f'I(variant == "{variant}")'


def outcome_name(variant: str) -> str:
    """That outcome as a fitted model names it."""
    return outcome_of(variant).replace(" == ", "==")


class Fitter:
    """Fits the models of one variant.

    Args:
        choices: The occasions.
        rows: A row for each of those.
        variants: Their names.
        number: Which of those is the outcome.
        unit: What is counted: a token or, for a rate, a word or an utterance.
    """

    def __init__(
        self, choices: Choices, rows: DataFrame, variants: Sequence[str], number: int, unit: str
    ) -> None:
        self._choices, self._name, self._unit = choices, variants[number], unit
        self._hits = choices.hits[:, number]
        self._series = (self._hits > 0).astype(float)
        self._rows = rows.assign(**{HABIT: choices.habits(number)})
        self._number = number

    def fits(self, terms: str) -> Fits:
        """Fit the right side of a formula as it is, and with a test of matching."""
        formula, rows = f"{outcome_of(self._name)} ~ {terms}", self._rows
        model, known = self.fit(formula, rows), rows[rows[HABIT].notna()]
        if rows["partner"].isna().all():
            return Fits(model, Model(formula, model.outcome, self._unit), None)
        if known["partner"].nunique() < FEWEST_PEOPLE:
            more = " + ".join([PARTNER_LAST, OWN_LAST, *RECENT])
            return Fits(
                model, self.fit(f"{formula} + {more}", self._with_last_tokens(), _MATCHING), None
            )
        if model.term(HABIT):
            return Fits(model, model, model)
        same_rows = (
            model if len(known) == len(rows) else self.fit(formula, known, _MATCHING, checked=False)
        )
        return Fits(model, self.fit(f"{formula} + {HABIT}", known, _MATCHING), same_rows)

    def fit(
        self, formula: str, rows: DataFrame | None = None, purpose: str = "", checked: bool = True
    ) -> Model:
        """Fit a formula, and check its terms about the last token and, if `checked`, people."""
        table = self._table(self._rows if rows is None else rows)
        about = {outcome_name(self._name): f"“{self._name}”{purpose}"}
        model = regress(formula, table, self._unit, about)
        if checked:
            model = self._allowing_for_error(self._allowing_for_pairs(model, table))
        if not (terms := {t.term: _TITLES[t.factor] for t in model.terms if t.factor in _TITLES}):
            return model
        sums = self._choices.neighbours.fading(self._series, NEAR, FAR)
        strict = stricter(model, table, [own[table["occasion"]] for own in sums])
        return model.checked_by(strict, terms)

    def _allowing_for_pairs(self, model: Model, table: DataFrame) -> Model:
        """Check the terms about people in a fit where two partners share no random effect.

        If partners match each other, the conversation's random effect takes up what is really the
        people's, and their attributes seem surer than they are. And a habit leaves one conversation
        out, so it is low where that one's topic favoured the variant, which can pass for matching.
        """
        terms = [term.term for term in model.terms if term.term == HABIT or term.freedom < np.inf]
        apart = re.sub(r"\|\s*conversation\s*\)", "| speaker:conversation)", model.formula)
        if apart == model.formula or not terms:
            return model
        strict = regress(apart, table, self._unit)
        titles = {name: "the partner's habit" if name == HABIT else name for name in terms}
        return model.checked_by(strict, titles, "pairs", "what two partners share")

    def _allowing_for_error(self, model: Model) -> Model:
        """Check the partner's attributes against what mere matching would leave to them.

        A habit is measured with error, so attributes tell more of how someone talks than it does
        alone. A model of each speaker's tokens, on her own habit and attributes, finds how much.
        """
        theirs = {name.removeprefix("partner_"): name for name in model.factors if name != HABIT}
        own = [name for name, other in theirs.items() if name != other and name in self._rows]
        if not (own and (habit := model.term(HABIT))):
            return model
        own_habits = self._choices.habits(self._number, "role")
        rows = self._table(self._rows.assign(**{HABIT: own_habits}))
        terms = " + ".join([*column_terms(rows, own), HABIT, "(1 | speaker:conversation)"])
        talks = regress(f"{outcome_of(self._name)} ~ {terms}", rows, self._unit)
        if not ((slope := talks.term(HABIT)) and slope.is_clear and slope.estimate > 0):
            return model
        left = {
            f"partner_{t.term}": t.estimate * habit.estimate / slope.estimate for t in talks.terms
        }
        rivals = {
            term.term: [term.less(left[term.term])] for term in model.terms if term.term in left
        }
        return model.allowing_for("error in the habit", rivals)

    def _with_last_tokens(self) -> DataFrame:
        """The rows that follow one of each speaker's, with whether those had the variant."""
        lasts = {PARTNER_LAST: self._choices.last("partner"), OWN_LAST: self._choices.last("role")}
        columns = {name: self._series[own] for name, own in lasts.items()}
        columns.update(zip(RECENT, self._choices.neighbours.recent(self._series), strict=True))
        return self._rows.assign(**columns)[np.minimum(*lasts.values()) != NONE]

    def _table(self, rows: DataFrame) -> DataFrame:
        """For a rate, each utterance is two weighted rows: the variant's tokens, and the rest."""
        rows = rows.assign(occasion=rows.index)
        if not self._choices.is_rate:
            return rows
        hits, totals = self._hits[rows.index], self._choices.totals[rows.index]
        parts = ((self._name, hits), (f"not {self._name}", totals - hits))
        both = (rows.assign(variant=name, **{WEIGHT: own})[own > 0] for name, own in parts)
        return concat(both, ignore_index=True)
