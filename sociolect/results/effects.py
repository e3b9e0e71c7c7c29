"""Write a regression's findings as sentences for a linguist."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from sociolect.errors import format_count, format_list, plural
from sociolect.results.wording import (
    ATTRIBUTES_IN_YEARS,
    Wording,
    capitalised,
    effect_size_text,
    effect_step,
    p_text,
)
from sociolect.statistics import SIGNIFICANCE_LEVEL
from sociolect.statistics.design import TRUTH_VALUES
from sociolect.statistics.expressions import readable_variable_name
from sociolect.statistics.model import Effect, Factor, Model

ASSOCIATIONS = "All these are associations in one corpus, and none shows a cause."
_CONTROLLING_FOR_DRIFT = "controlling for topic drift"
_MAX_SUMMARY_LINES = 4  # about one model's significant factors
_INTERVAL = re.compile(r", 95% interval [^)]*| \(95% interval [^)]*\)")
_GENDERS = {"female": "women", "male": "men"}
# How to describe people with a higher, or a lower, value of an attribute in years.
_PEOPLE_WITH_HIGHER = {"age": "older {}", "birth_year": "{} born later"}
_PEOPLE_WITH_LOWER = {"age": "younger {}", "birth_year": "{} born earlier"}
_MIN_WHOLE_PERCENT = 0.015  # a smaller share is written to one significant figure


class _Finding(NamedTuple):
    """A sentence about an effect, and whether that effect is significant."""

    is_significant: bool
    text: str


def finding_sentences(
    model: Model, wording: Wording, factors: Iterable[str] | None = None
) -> list[str]:
    """Write sentences on the effects of a regression's factors, the significant ones first.

    `factors` names those to report, and defaults to all.
    """
    names = list(model.factors if factors is None else factors)
    significant: list[str] = []
    not_significant: list[str] = []
    nonsignificant_conditions = []
    for name in names:
        tested_model = model.basis_for(name)
        factor = tested_model.factors.get(name)
        if factor is None or name in tested_model.controls:
            continue
        opening = f"{_CONTROLLING_FOR_DRIFT}, " if name in model.checked_factors else ""
        if factor.is_in_interaction or len(factor.variables) > 1:
            for is_significant, text in _interaction_sentences(tested_model, factor, wording):
                if is_significant:
                    significant.append(opening + text)
                else:
                    not_significant.append(opening + text)
        elif factor.is_significant:
            texts = [
                opening + text
                for text in _significant_factor_sentences(tested_model, factor, wording)
            ]
            texts[-1] += _bias_check_remark(model, name)
            significant += texts
        elif name in wording.conditions and factor.has_one_effect:
            nonsignificant_conditions.append(name)
        else:
            not_significant.append(
                opening
                + _factor_sentence(tested_model, factor, wording)
                + _isolated_contrast_remark(factor)
            )

    if nonsignificant_conditions:
        not_significant.append(
            _nonsignificant_conditions_sentence(model, nonsignificant_conditions, wording)
        )
    not_significant += _drift_check_sentences(model, names)
    return [capitalised(text) for text in dict.fromkeys(significant + not_significant)]


def summary_lines(model: Model, wording: Wording, max_lines: int = _MAX_SUMMARY_LINES) -> list[str]:
    """Summarise a regression in a line per significant factor, and lines that name the others.

    Only the first `max_lines` significant factors get a line of their own.
    """
    if model.fit is None:
        return [f"There is no model of {wording.noun}: see the warnings."]
    significant = []
    possibly_biased = []
    not_significant = []
    for name in reported_factors(model):
        if model.has_finding(name):
            significant.append(name)
        elif model.finding_p(name) < SIGNIFICANCE_LEVEL:
            possibly_biased.append(name)
        else:
            not_significant.append(name)

    lines = [summary_line(model, wording, name) for name in significant[:max_lines]]
    factors_by_verdict = {
        "Also significant": significant[max_lines:],
        "Significant, but perhaps only from a bias": possibly_biased,
        "No significant effect": not_significant,
    }
    for verdict, names in factors_by_verdict.items():
        if names:
            lines.append(f"{verdict}: {format_list(map(wording.title, names), 4, '; ')}.")
    return lines


def reported_factors(model: Model) -> list[str]:
    """List the regression factors to report: all but controls and terms inside interactions."""
    names = []
    for name in model.factors:
        tested_model = model.basis_for(name)
        factor = tested_model.factors.get(name)
        if factor and name not in tested_model.controls and not factor.is_in_interaction:
            names.append(name)
    return names


def summary_line(model: Model, wording: Wording, name: str) -> str:
    """Summarise the effect of the regression factor `name` in a sentence, without its interval."""
    tested_model = model.basis_for(name)
    factor = tested_model.factors[name]
    effects = [effect for effect in factor.effects if effect.is_significant]
    if len(factor.variables) > 1:
        text = _interaction_sentence(tested_model, factor, wording)
    elif factor.is_significant and factor.has_one_effect and effects:
        text = _direction_sentence(tested_model, effects[0], wording)
    else:
        text = _extreme_levels_sentence(tested_model, factor, wording) or _factor_sentence(
            tested_model, factor, wording
        )
    return capitalised(_INTERVAL.sub("", text))


def _extreme_levels_sentence(model: Model, factor: Factor, wording: Wording) -> str:
    """Write a sentence naming the levels of a factor where the outcome is highest and lowest.

    The result is "" unless the factor is significant and has a range of level estimates.
    """
    centred = {candidate.name: candidate for candidate in model.centred}.get(factor.name)
    if not (factor.is_significant and centred and centred.range is not None):
        return ""
    levels = [level.level for level in centred.levels if level.estimate is not None]
    most = "highest" if model.is_linear else "most likely"
    least = "lowest" if model.is_linear else "least likely"
    top_level = _format_value(levels[0])
    bottom_level = _format_value(levels[-1])
    return (
        f"{wording.noun} is {most} where {wording.name_in_sentence(factor.name)} is {top_level}, "
        f"and {least} where it is {bottom_level} ({p_text(factor.p)})."
    )


def model_labelled_rows_sentence(model: Model) -> str:
    """Say how many rows a regression left out because a classifier labelled them, or return ""."""
    if not model.model_labelled:
        return ""
    return (
        "The regression leaves out "
        f"{format_count(model.model_labelled, f'model-labelled {model.unit}')}, since a model's "
        f"errors would bias it. It uses only {plural(model.unit)} that a person coded, so those "
        "should be a random sample of them all."
    )


def _significant_factor_sentences(model: Model, factor: Factor, wording: Wording) -> list[str]:
    """Say that a factor makes a difference, and in which direction each of its effects goes."""
    texts = [] if factor.has_one_effect else [_factor_sentence(model, factor, wording)]
    effects = [effect for effect in factor.effects if effect.is_significant]
    return texts + [_direction_sentence(model, effect, wording) for effect in effects]


def _factor_sentence(model: Model, factor: Factor, wording: Wording) -> str:
    """Say whether a factor is significant, with its odds ratio or the p-value of its test."""
    subject = _sentence_subject(factor.name, wording)
    if not factor.has_one_effect and factor.test is None:
        return f"{subject} can't be tested separately from the other terms."
    figures = _effect_size_or_p_text(model, factor, wording)
    return _difference_sentence(subject, factor.is_significant, wording, figures)


def _isolated_contrast_remark(factor: Factor) -> str:
    """Return a caution if a non-significant factor has a significant contrast, or else ""."""
    if not any(effect.is_significant for effect in factor.effects):
        return ""
    return " One of its comparisons is significant by itself, which may be chance among several."


def _effect_size_or_p_text(model: Model, factor: Factor, wording: Wording) -> str:
    """Write a factor's effect size and interval, or its p-value if it has several effects."""
    if factor.has_one_effect:
        return effect_size_text(model, factor.effects[0], wording)
    return p_text(factor.p)


def _sentence_subject(variable: str, wording: Wording) -> str:
    """Return a predictor's name as a sentence's subject, such as "age" or "the term “topic”"."""
    mention = wording.name_in_sentence(variable)
    if not mention.startswith("“"):
        return mention
    return f"the {'attribute' if variable in wording.speaker_attributes else 'term'} {mention}"


def _difference_sentence(subject: str, is_significant: bool, wording: Wording, figures: str) -> str:
    """Write a sentence saying whether `subject`, a predictor, significantly affects the outcome.

    `figures` is the effect size or p-value, as text to put in brackets.
    """
    difference = "a significant difference" if is_significant else "no significant difference"
    return f"{subject} makes {difference} to {wording.noun} ({figures})."


def _nonsignificant_conditions_sentence(
    model: Model, names: Sequence[str], wording: Wording
) -> str:
    """Write one sentence saying that the predictors `names` have no significant effect.

    Each is worded as a circumstance, such as "after a pause".
    """
    clauses = []
    for name in names:
        tested_model = model.basis_for(name)
        figures = _effect_size_or_p_text(tested_model, tested_model.factors[name], wording)
        clauses.append(f"{wording.title(name)} ({figures})")
    controls_for_drift = model.controls or set(names) & set(model.checked_factors)
    opening = f"{_CONTROLLING_FOR_DRIFT}, " if controls_for_drift else ""
    return f"{opening}there is no significant change in {wording.noun} {'; nor '.join(clauses)}."


def _drift_check_sentences(model: Model, names: Iterable[str]) -> list[str]:
    """Return a sentence naming the factors that lose significance with topic-drift controls.

    Those controls allow for neighbouring observations being alike. The list is empty if none of the
    factors in `names` loses significance.
    """
    no_longer_significant = []
    for name in names:
        if name in model.checked_factors and model.factors[name].is_significant:
            controlled = model.basis_for(name).factors.get(name)
            if controlled and not controlled.is_significant:
                no_longer_significant.append(f"“{readable_variable_name(name)}”")
    if not no_longer_significant:
        return []
    return [
        f"The formula as written shows an effect of {' and of '.join(no_longer_significant)}, "
        "which doesn't survive the check for drift."
    ]


def _bias_check_remark(model: Model, name: str) -> str:
    """Say whether a factor stays significant after allowing for a known source of bias.

    The result is "" if the factor had no such check.
    """
    checks = [check for check in model.bias_checks if check.factor == name]
    if not checks:
        return ""
    if model.survives_checks(name):
        return f" That survives the {checks[0].name} check."
    return f" But that doesn't survive the {checks[0].name} check, so it may not be a real effect."


def _interaction_sentences(model: Model, factor: Factor, wording: Wording) -> Iterator[_Finding]:
    """Yield (is significant, sentence) pairs on an interaction, or on a term inside one."""
    if factor.is_in_interaction:
        yield from _simple_effect_sentences(model, factor.name, wording)
        return
    yield _Finding(factor.is_significant, _interaction_sentence(model, factor, wording))
    if factor.is_significant:
        for variable in _variables_without_main_effect(model, factor):
            yield from _simple_effect_sentences(model, variable, wording)


def _variables_without_main_effect(model: Model, interaction: Factor) -> list[str]:
    """List an interaction's variables that have no main effect, as `x` in `g/x`."""
    return [name for name in interaction.variables if name not in model.factors]


def _interaction_sentence(model: Model, factor: Factor, wording: Wording) -> str:
    """Say whether an interaction, or a term that is nested in another, is significant."""
    nested_variables = _variables_without_main_effect(model, factor)
    nesting_variables = [name for name in factor.variables if name not in nested_variables]
    if nested_variables and nesting_variables:
        subject = " and ".join(_sentence_subject(name, wording) for name in nested_variables)
        subject += f", within {' and '.join(map(wording.name_in_sentence, nesting_variables))},"
        return _difference_sentence(subject, factor.is_significant, wording, p_text(factor.p))
    if nested_variables:
        subject = f"the term “{factor.name}”"
        return _difference_sentence(subject, factor.is_significant, wording, p_text(factor.p))

    subject = f"the interaction of {' and '.join(map(wording.name_in_sentence, factor.variables))}"
    if not factor.is_significant:
        return (
            f"{subject} is not significant ({p_text(factor.p)}), so the findings about its terms "
            "are from the model without it."
        )
    if factor.has_one_effect and all(name in model.ranges for name in factor.variables):
        change = "raises" if factor.effects[0].estimate > 0 else "lowers"
        figures = _effect_size_or_p_text(model, factor, wording)
        outcome = wording.noun if model.is_linear else f"the odds of {wording.noun}"
        return f"{subject} {change} {outcome} ({figures})."
    return f"{subject} is significant ({p_text(factor.p)})."


def _simple_effect_sentences(model: Model, variable: str, wording: Wording) -> Iterator[_Finding]:
    """Yield (is significant, sentence) pairs on a predictor's simple effects.

    Those are its effects at each value of the variables that it interacts with.
    """
    for effect, conditions in model.simple_effects:
        if effect.factor != variable:
            continue
        where = conditions_text(model, conditions, wording)
        if effect.is_significant:
            text = _direction_sentence(model, effect, wording)
            yield _Finding(is_significant=True, text=f"{where}, {text}")
        elif effect.term == variable:  # a binary or numeric variable has only this one effect
            figures = effect_size_text(model, effect, wording)
            text = _difference_sentence(
                wording.name_in_sentence(variable),
                is_significant=False,
                wording=wording,
                figures=figures,
            )
            yield _Finding(is_significant=False, text=f"{where}, {text}")


def conditions_text(model: Model, conditions: Mapping[str, str | float], wording: Wording) -> str:
    """Return a phrase, such as "among women", that says where a simple effect holds.

    `conditions` maps each of the interaction's other variables to the value at which it is held.
    """
    clauses = []
    for variable, value in conditions.items():
        attribute = wording.attribute_of(variable)
        if variable in model.ranges:
            clauses.append(f"at the mean of {wording.name_in_sentence(variable)}, {value:.4g}")
        elif variable in wording.conditions and not isinstance(value, str):
            condition = wording.conditions[variable]
            clauses.append(condition if value else f"except {condition}")
        elif attribute and wording.is_about_partners(variable):
            clauses.append(f"with {_group_phrase(attribute, value, 'partners')}")
        elif attribute:
            clauses.append(f"among {_group_phrase(attribute, value, 'people')}")
        else:
            clauses.append(f"where {wording.name_in_sentence(variable)} is {_format_value(value)}")
    return " and ".join(clauses)


def _direction_sentence(model: Model, effect: Effect, wording: Wording) -> str:
    """Say whether an effect makes the outcome more or less likely, and for whom or when."""
    name = effect.factor
    is_more = effect.estimate > 0
    ratio = effect_size_text(model, effect, wording)
    if wording.attribute_of(name):
        return _attribute_direction_sentence(model, effect, wording)
    if name in wording.verdicts:
        if_positive, if_negative = wording.verdicts[name]
        verdict = if_positive if is_more else if_negative
        return f"{verdict}: {wording.claim(is_more, 'they')} {wording.title(name)} ({ratio})."
    if name in wording.conditions and not effect.level:
        return f"{wording.claim(is_more)} {wording.title(name)} ({ratio})."

    if effect.level and effect.level not in TRUTH_VALUES:
        state = f"{_format_value(effect.level)} than where it is {_format_value(effect.reference)}"
    elif name in model.ranges:
        state = "higher"
    else:
        state = _format_value(effect.level or 1)
    return f"{wording.claim(is_more)} where {wording.name_in_sentence(name)} is {state} ({ratio})."


def _attribute_direction_sentence(model: Model, effect: Effect, wording: Wording) -> str:
    """Say for which speakers, or with which partners, the outcome is more or less likely."""
    attribute = wording.attribute_of(effect.factor)
    assert attribute
    is_more = effect.estimate > 0
    are_partners = wording.is_about_partners(effect.factor)
    people = "partners" if are_partners else "people"
    ratio = effect_size_text(model, effect, wording)

    if effect.level:
        group = _group_phrase(attribute, effect.level, people)
        reference = _group_phrase(attribute, effect.reference, people)
        if are_partners:
            return f"{wording.claim(is_more)} with {group} than with {reference} ({ratio})."
        return f"{wording.claim(is_more, group, than=reference)} ({ratio})."

    def claim(is_more: bool, group: str) -> str:
        if are_partners:
            return f"{wording.claim(is_more)} with {group}"
        return wording.claim(is_more, group)

    if attribute not in ATTRIBUTES_IN_YEARS:
        group = f"{people} whose “{attribute}” is higher"
        return f"{claim(is_more, group)} ({ratio})."
    higher_group = _PEOPLE_WITH_HIGHER[attribute].format(people)
    if effect.is_linear:
        return f"{claim(is_more, higher_group)} ({ratio})."
    group = higher_group if is_more else _PEOPLE_WITH_LOWER[attribute].format(people)
    years = effect_step(model, effect, wording).size
    return f"{claim(is_more=True, group=group)}: {_odds_change_clause(effect, attribute, years)}."


def _odds_change_clause(effect: Effect, attribute: str, years: float) -> str:
    """Say by what percentage the odds rise or fall with each year or decade.

    `attribute` is `age` or `birth_year`, and `years` is the step: 1 or 10.
    """
    span = "decade" if years > 1 else "year"
    if attribute == "age":
        span += " of age"
    verb = "rise" if effect.estimate > 0 else "fall"
    change = _format_percent(abs(effect.odds_ratio**years - 1))
    low, high = sorted(abs(bound**years - 1) for bound in (effect.low, effect.high))
    interval = f"{_format_percent(low)} to {_format_percent(high)}"
    return f"the odds {verb} by {change} with each {span} (95% interval {interval})"


def _group_phrase(attribute: str, value: str | float, people: str) -> str:
    """Name the people with one value of an attribute, as "women" or "people whose … is …".

    `people` is the noun to use: `people` or `partners`.
    """
    if attribute == "gender" and value in _GENDERS:
        return _GENDERS[str(value)]
    name = attribute if attribute == "gender" else f"“{attribute}”"
    return f"{people} whose {name} is {_format_value(value)}"


def _format_value(value: str | float) -> str:
    """Write a value for a sentence, with a user's text in quotes."""
    if not isinstance(value, str):
        return f"{value:g}"
    return value.lower() if value in TRUTH_VALUES else f"“{value}”"


def _format_percent(share: float) -> str:
    return f"{share:.0%}" if share >= _MIN_WHOLE_PERCENT else f"{100 * share:.1g}%"
