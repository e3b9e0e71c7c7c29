"""Name a regression's outcome and terms in words, and format its effect sizes and p-values."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from math import floor, isnan, log, log10
from typing import NamedTuple

from sociolect.results.tables import FormattedNumber, PValue, format_p_value, formatted_number_cell
from sociolect.statistics.design import TRUTH_VALUES
from sociolect.statistics.expressions import readable_variable_name
from sociolect.statistics.model import Effect, Model

ATTRIBUTES_IN_YEARS = ("age", "birth_year")
_DECADE = 10


@dataclass(frozen=True)
class Wording:
    """The words that sentences and tables use for one model's outcome and terms.

    Attributes:
        noun: The outcome, as in "makes no difference to mixing".
        verb, adverb: The words around "more", as in "speak Welsh more often". With no verb, the
            outcome is said to be "more likely".
        speaker_attributes: The names of the speakers' attributes.
        conditions: For some terms, when they hold, as "after hearing a mixed utterance".
        units: For some quantities, what their odds ratio is for, as "for each".
        verdicts: For some terms, what it means if they raise the odds, and if they lower them.
        heading_suffix: A suffix for headings, which distinguishes models of the same outcome.
        is_linear: Whether the outcome is a measurement, which is higher or lower.
        keeps_column_names: Whether every column is the user's, so its name is shown unchanged.
    """

    noun: str
    verb: str | None = None
    adverb: str = ""
    speaker_attributes: Collection[str] = ()
    conditions: Mapping[str, str] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    verdicts: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    heading_suffix: str = ""
    is_linear: bool = False
    keeps_column_names: bool = False

    @property
    def heading(self) -> str:
        """Return the title of a regression's charts and tables, such as "Odds of mixing"."""
        return (
            f"{'Differences in' if self.is_linear else 'Odds of'} {self.noun}{self.heading_suffix}"
        )

    def claim(self, is_more: bool, who: str = "people", than: str | None = None) -> str:
        """Say that a group has more or less of the outcome: "men mix less than women".

        `who` names the group, `is_more` gives the direction, and `than` names any comparison group.
        """
        direction = "more" if is_more else "less"
        if self.verb:
            text = f"{who} {self.verb} {direction} {self.adverb}".rstrip()
            return f"{text} than {than}" if than else text
        if self.is_linear:
            text = f"{self.noun} is {'higher' if is_more else 'lower'}"
        else:
            text = f"{self.noun} is {direction} likely"
        if who not in ("people", "they"):
            text += f" among {who}"
        return f"{text} than among {than}" if than else text

    def title(self, factor: str) -> str:
        """Name a factor in plain words, for a table or a chart."""
        if factor in self.conditions:
            return self.conditions[factor]
        if self.keeps_column_names or not re.fullmatch(r"[\w:]+", factor):
            return readable_variable_name(factor)
        if ":" in factor:
            return " × ".join(map(self.title, factor.split(":")))
        return re.sub("^partner_", "partner's ", factor).replace("_", " ")

    def name_in_sentence(self, variable: str) -> str:
        """Return a predictor's name for use in a sentence, in quotes if it is a user's column."""
        attribute = self.attribute_of(variable)
        name = attribute or variable
        is_standard_attribute = (
            name in ("gender", *ATTRIBUTES_IN_YEARS) and not self.keeps_column_names
        )
        text = (
            name.replace("_", " ") if is_standard_attribute else f"“{readable_variable_name(name)}”"
        )
        return f"the partner's {text}" if self.is_about_partners(variable) else text

    def label(self, effect: Effect) -> str:
        """Name an effect in plain words, with the values that it compares."""
        if effect.contrast and effect.level not in TRUTH_VALUES:
            return f"{self.title(effect.factor)} ({effect.contrast})"
        return self.title(effect.factor)

    def attribute_of(self, variable: str) -> str | None:
        """Return the speaker attribute behind a predictor, as `age` for `partner_age`, or None."""
        for name in (variable, variable.removeprefix("partner_")):
            if name in self.speaker_attributes:
                return name
        return None

    def is_about_partners(self, variable: str) -> bool:
        """Tell whether a predictor is an attribute of the speaker's conversation partner."""
        return self.attribute_of(variable) not in (None, variable)


class Step(NamedTuple):
    """The change in a numeric predictor for which its effect is reported.

    `size` is the amount, such as 10, and `words` the phrase for it, such as "a decade".
    """

    size: float
    words: str


def effect_step(model: Model, effect: Effect, wording: Wording) -> Step:
    """Choose the change in a numeric predictor for which its effect is reported.

    It is a decade for a wide range of years, a doubling for a logarithm, and otherwise one unit.
    """
    if effect.factor not in model.ranges:
        return Step(1, "")
    lowest, highest = model.ranges[effect.factor]
    if (
        effect.factor.removeprefix("partner_") in ATTRIBUTES_IN_YEARS
        and highest - lowest >= 2 * _DECADE
    ):
        return Step(_DECADE, "a decade")
    if re.fullmatch(r"log\([^()]*\)", effect.factor):
        return Step(log(2), wording.units.get(effect.factor, "for each doubling"))
    return Step(1, wording.units.get(effect.factor, "for each unit"))


def effect_size_text(model: Model, effect: Effect, wording: Wording) -> str:
    """Write an odds ratio or a difference with its 95% interval, for use in a sentence."""
    step = effect_step(model, effect, wording)
    size, low, high = format_effect_and_bounds(effect, step.size)
    kind = "difference" if effect.is_linear else "odds ratio"
    return f"{kind} {size} {step.words}".rstrip() + f", 95% interval {low} to {high}"


def format_effect_and_bounds(effect: Effect, step: float = 1) -> list[FormattedNumber]:
    """Format an effect's size and confidence bounds, for a change of `step` in its predictor.

    They get enough decimals, from 2 to 8, to show two significant figures of the interval's width.
    """
    size, low, high = effect.scaled_to_step(step)
    interval_width = max(high - low, 1e-9)
    decimals = 1 - floor(log10(interval_width))  # two significant figures of the width
    decimals = min(max(decimals, 2), 8)
    return [formatted_number_cell(number, f"{number:.{decimals}f}") for number in (size, low, high)]


def decimals_for_measurements(numbers: Iterable[float | None]) -> int:
    """Return how many decimals give the largest of some numbers four significant figures."""
    magnitudes = [abs(number) for number in numbers if number and not isnan(number)]
    decimals = 3 - floor(log10(max(magnitudes, default=1)))
    return min(max(decimals, 1), 12)


def p_cell(p: float) -> PValue:
    """Return a p-value as a table cell."""
    return PValue(p)


def p_text(p: float) -> str:
    """Write a p-value for a sentence, as "p = 0.0312" or "p < 0.0001"."""
    cell = format_p_value(p)
    return f"p < {cell[1:]}" if cell.startswith("<") else f"p = {cell}"


def capitalised(text: str) -> str:
    """Capitalise a text's first letter, and leave the rest unchanged."""
    return text[:1].upper() + text[1:]
