"""A regression's findings, in a linguist's words."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from sociolect.errors import format_count, format_list, plural
from sociolect.results.wording import YEARS, Wording, capitalised, p_text, ratio_text, step_of
from sociolect.statistics import LEVEL
from sociolect.statistics.design import TRUTH_VALUES
from sociolect.statistics.expressions import readable
from sociolect.statistics.model import Effect, Factor, Model

ASSOCIATIONS = "All these are associations in one corpus, and none shows a cause."
_WITH_DRIFT = "with drifting topics allowed for"
_MOST_SUMMARY_LINES = 4  # about one model's significant factors
_INTERVAL = re.compile(r", 95% interval [^)]*| \(95% interval [^)]*\)")
_GENDERS = {"female": "women", "male": "men"}
# For each quantity in years, the people who have more of it, and those who have less.
_PEOPLE_BY_YEARS = {
    "age": ("older {}", "younger {}"),
    "birth_year": ("{} born later", "{} born earlier"),
}


def sentences(model: Model, wording: Wording, factors: Iterable[str] | None = None) -> list[str]:
    """Write the findings about some factors, or all: first the significant ones, then the rest."""
    names = list(model.factors if factors is None else factors)
    significant: list[str] = []
    others: list[str] = []
    idle_conditions = []
    for name in names:
        basis = model.basis_for(name)
        factor = basis.factors.get(name)
        if factor is None or name in basis.controls:
            continue
        opening = f"{_WITH_DRIFT}, " if name in model.checked_factors else ""
        if factor.is_in_interaction or len(factor.variables) > 1:
            for is_significant, text in _about_interaction(basis, factor, wording):
                (significant if is_significant else others).append(opening + text)
        elif factor.is_significant:
            texts = [opening + text for text in _significant(basis, factor, wording)]
            texts[-1] += _bias_verdict(model, name)
            significant += texts
        elif name in wording.conditions and factor.has_one_effect:
            idle_conditions.append(name)
        else:
            others.append(opening + _overall(basis, factor, wording) + _lone_levels(factor))

    if idle_conditions:
        others.append(_idle_conditions(model, idle_conditions, wording))
    others += _drift_verdict(model, names)
    return [capitalised(text) for text in dict.fromkeys(significant + others)]


def summary_lines(model: Model, wording: Wording, most: int = _MOST_SUMMARY_LINES) -> list[str]:
    """Write a short line for each significant factor, and one that names the other factors."""
    if model.fit is None:
        return [f"There is no model of {wording.noun}: see the warnings."]
    significant = []
    unsure = []
    others = []
    for name in reported_factors(model):
        if model.has_finding(name):
            significant.append(name)
        elif model.finding_p(name) < LEVEL:
            unsure.append(name)
        else:
            others.append(name)

    lines = [summary_line(model, wording, name) for name in significant[:most]]
    groups = {
        "Also significant": significant[most:],
        "Significant, but perhaps only from a bias": unsure,
        "No significant effect": others,
    }
    for verdict, names in groups.items():
        if names:
            lines.append(f"{verdict}: {format_list(map(wording.title, names), 4, '; ')}.")
    return lines


def reported_factors(model: Model) -> list[str]:
    """List the factors that get a verdict: neither controls, nor parts of an interaction."""
    names = []
    for name in model.factors:
        basis = model.basis_for(name)
        factor = basis.factors.get(name)
        if factor and name not in basis.controls and not factor.is_in_interaction:
            names.append(name)
    return names


def summary_line(model: Model, wording: Wording, name: str) -> str:
    """Say what one factor does, with its figure but without the interval."""
    basis = model.basis_for(name)
    factor = basis.factors[name]
    effects = [effect for effect in factor.effects if effect.is_significant]
    if len(factor.variables) > 1:
        text = _interaction(basis, factor, wording)
    elif factor.is_significant and factor.has_one_effect and effects:
        text = _direction(basis, effects[0], wording)
    else:
        text = _highest_and_lowest(basis, factor, wording) or _overall(basis, factor, wording)
    return capitalised(_INTERVAL.sub("", text))


def _highest_and_lowest(model: Model, factor: Factor, wording: Wording) -> str:
    """Name the levels at the two ends of a significant category, if each level has an estimate."""
    centred = next((each for each in model.centred if each.name == factor.name), None)
    if not (factor.is_significant and centred and centred.range is not None):
        return ""
    levels = [level.level for level in centred.levels if level.estimate is not None]
    most, least = ("highest", "lowest") if model.is_linear else ("likeliest", "least likely")
    return (
        f"{wording.noun} is {most} where {wording.mention(factor.name)} is {_value(levels[0])}, "
        f"and {least} where it is {_value(levels[-1])} ({p_text(factor.p)})."
    )


def labels_sentence(model: Model) -> str:
    """Say that model-labelled rows were left out of a regression, if any were."""
    if not model.model_labelled:
        return ""
    return (
        "The regression leaves out "
        f"{format_count(model.model_labelled, f'model-labelled {model.unit}')}, since a model's "
        f"errors would bias it. It uses only {plural(model.unit)} that a person coded, so those "
        "should be a random sample of them all."
    )


def _significant(model: Model, factor: Factor, wording: Wording) -> list[str]:
    """Say that a factor makes a difference, and in which direction each of its effects goes."""
    texts = [] if factor.has_one_effect else [_overall(model, factor, wording)]
    effects = [effect for effect in factor.effects if effect.is_significant]
    return texts + [_direction(model, effect, wording) for effect in effects]


def _overall(model: Model, factor: Factor, wording: Wording) -> str:
    """Say whether a factor makes a difference, with its odds ratio or the p of all its values."""
    subject = _subject(factor.name, wording)
    if not factor.has_one_effect and factor.test is None:
        return f"{subject} can't be tested apart from the other terms."
    figures = _figures(model, factor, wording)
    return _difference(subject, factor.is_significant, wording, figures)


def _lone_levels(factor: Factor) -> str:
    """Explain a level's interval that leaves out no effect, in a factor that is not significant."""
    if not any(effect.is_significant for effect in factor.effects):
        return ""
    return " One of its comparisons is significant by itself, which may be chance among several."


def _figures(model: Model, factor: Factor, wording: Wording) -> str:
    if factor.has_one_effect:
        return ratio_text(model, factor.effects[0], wording)
    return p_text(factor.p)


def _subject(variable: str, wording: Wording) -> str:
    """Name a variable so that a sentence can begin with it."""
    mention = wording.mention(variable)
    if not mention.startswith("“"):
        return mention
    return f"the {'attribute' if variable in wording.personal else 'term'} {mention}"


def _difference(subject: str, is_significant: bool, wording: Wording, figures: str) -> str:
    difference = "a significant difference" if is_significant else "no significant difference"
    return f"{subject} makes {difference} to {wording.noun} ({figures})."


def _idle_conditions(model: Model, names: Sequence[str], wording: Wording) -> str:
    """Say in one sentence that some conditions, such as what was heard last, change nothing."""
    clauses = []
    for name in names:
        basis = model.basis_for(name)
        clauses.append(f"{wording.title(name)} ({_figures(basis, basis.factors[name], wording)})")
    allows_for_drift = model.controls or set(names) & set(model.checked_factors)
    opening = f"{_WITH_DRIFT}, " if allows_for_drift else ""
    return f"{opening}there is no significant change in {wording.noun} {'; nor '.join(clauses)}."


def _drift_verdict(model: Model, names: Iterable[str]) -> list[str]:
    """Say which factors are significant as the formula was written, and not once it is checked."""
    lost = [
        f"“{readable(name)}”"
        for name in names
        if name in model.checked_factors
        and model.factors[name].is_significant
        and not model.basis_for(name).factors.get(name, model.factors[name]).is_significant
    ]
    if not lost:
        return []
    return [
        f"The formula as written shows an effect of {' and of '.join(lost)}, which doesn't survive "
        "the check for drift."
    ]


def _bias_verdict(model: Model, name: str) -> str:
    """Say whether a significant factor survived its checks against a bias, if it had any."""
    checks = [check for check in model.bias_checks if check.factor == name]
    if not checks:
        return ""
    if model.survives_checks(name):
        return f" That survives the {checks[0].name} check."
    return f" But that doesn't survive the {checks[0].name} check, so it may be no real effect."


def _about_interaction(
    model: Model, factor: Factor, wording: Wording
) -> Iterator[tuple[bool, str]]:
    """Yield the sentences on an interaction or on a term inside one, each with its significance."""
    if factor.is_in_interaction:
        yield from _simple_effects(model, factor.name, wording)
        return
    yield factor.is_significant, _interaction(model, factor, wording)
    if factor.is_significant:
        for variable in _variables_without_a_term(model, factor):
            yield from _simple_effects(model, variable, wording)


def _variables_without_a_term(model: Model, interaction: Factor) -> list[str]:
    """List an interaction's variables that have no main effect, as `x` in `g/x`."""
    return [name for name in interaction.variables if name not in model.factors]


def _interaction(model: Model, factor: Factor, wording: Wording) -> str:
    """Say whether an interaction, or a term that is nested in another, is significant."""
    inner = _variables_without_a_term(model, factor)
    outer = [name for name in factor.variables if name not in inner]
    if inner and outer:
        subject = " and ".join(_subject(name, wording) for name in inner)
        subject += f", within {' and '.join(map(wording.mention, outer))},"
        return _difference(subject, factor.is_significant, wording, p_text(factor.p))
    if inner:
        subject = f"the term “{factor.name}”"
        return _difference(subject, factor.is_significant, wording, p_text(factor.p))

    subject = f"the interaction of {' and '.join(map(wording.mention, factor.variables))}"
    if not factor.is_significant:
        return (
            f"{subject} is not significant ({p_text(factor.p)}), so the findings about its terms "
            "are from the model without it."
        )
    if factor.has_one_effect and all(name in model.ranges for name in factor.variables):
        change = "raises" if factor.effects[0].estimate > 0 else "lowers"
        figures = _figures(model, factor, wording)
        outcome = wording.noun if model.is_linear else f"the odds of {wording.noun}"
        return f"{subject} {change} {outcome} ({figures})."
    return f"{subject} is significant ({p_text(factor.p)})."


def _simple_effects(model: Model, variable: str, wording: Wording) -> Iterator[tuple[bool, str]]:
    """Tell a variable's effect at each value of the variables that it interacts with."""
    for effect, conditions in model.simple_effects:
        if effect.factor != variable:
            continue
        where = conditions_text(model, conditions, wording)
        if effect.is_significant:
            yield True, f"{where}, {_direction(model, effect, wording)}"
        elif effect.term == variable:  # it has two levels or none, so that is its whole effect
            figures = ratio_text(model, effect, wording)
            text = _difference(wording.mention(variable), False, wording, figures)
            yield False, f"{where}, {text}"


def conditions_text(model: Model, conditions: Mapping[str, str | float], wording: Wording) -> str:
    """Say where a simple effect holds, as "among women"."""
    clauses = []
    for variable, value in conditions.items():
        attribute = wording.attribute_of(variable)
        if variable in model.ranges:
            clauses.append(f"at the mean of {wording.mention(variable)}, {value:.4g}")
        elif variable in wording.conditions and not isinstance(value, str):
            condition = wording.conditions[variable]
            clauses.append(condition if value else f"except {condition}")
        elif attribute and wording.is_about_partners(variable):
            clauses.append(f"with {_group(attribute, value, 'partners')}")
        elif attribute:
            clauses.append(f"among {_group(attribute, value, 'people')}")
        else:
            clauses.append(f"where {wording.mention(variable)} is {_value(value)}")
    return " and ".join(clauses)


def _direction(model: Model, effect: Effect, wording: Wording) -> str:
    """Say who does it more, or when."""
    name = effect.factor
    is_more = effect.estimate > 0
    ratio = ratio_text(model, effect, wording)
    if wording.attribute_of(name):
        return _direction_for_people(model, effect, wording)
    if name in wording.verdicts:
        verdict = wording.verdicts[name][0 if is_more else 1]
        return f"{verdict}: {wording.claim(is_more, 'they')} {wording.title(name)} ({ratio})."
    if name in wording.conditions and not effect.level:
        return f"{wording.claim(is_more)} {wording.title(name)} ({ratio})."

    if effect.level and effect.level not in TRUTH_VALUES:
        state = f"{_value(effect.level)} than where it is {_value(effect.reference)}"
    else:
        state = "higher" if name in model.ranges else _value(effect.level or 1)
    return f"{wording.claim(is_more)} where {wording.mention(name)} is {state} ({ratio})."


def _direction_for_people(model: Model, effect: Effect, wording: Wording) -> str:
    """Say which speakers do it more, or with which partners."""
    attribute = wording.attribute_of(effect.factor)
    assert attribute
    is_more = effect.estimate > 0
    are_partners = wording.is_about_partners(effect.factor)
    people = "partners" if are_partners else "people"
    ratio = ratio_text(model, effect, wording)

    if effect.level:
        group = _group(attribute, effect.level, people)
        reference = _group(attribute, effect.reference, people)
        if are_partners:
            return f"{wording.claim(is_more)} with {group} than with {reference} ({ratio})."
        return f"{wording.claim(is_more, group, than=reference)} ({ratio})."

    def claim(is_more: bool, group: str) -> str:
        if are_partners:
            return f"{wording.claim(is_more)} with {group}"
        return wording.claim(is_more, group)

    if attribute not in YEARS:
        return f"{claim(is_more, f'{people} whose “{attribute}” is higher')} ({ratio})."
    keenest = _PEOPLE_BY_YEARS[attribute][0 if is_more else 1].format(people)
    if effect.is_linear:
        return f"{claim(is_more, _PEOPLE_BY_YEARS[attribute][0].format(people))} ({ratio})."
    years = step_of(model, effect, wording).size
    span = "decade" if years > 1 else "year"
    if attribute == "age":
        span += " of age"
    change = _percent(abs(effect.odds_ratio**years - 1))
    bounds = sorted(abs(bound**years - 1) for bound in (effect.low, effect.high))
    return (
        f"{claim(True, keenest)}: the odds {'rise' if is_more else 'fall'} by {change} with each "
        f"{span} (95% interval {' to '.join(map(_percent, bounds))})."
    )


def _group(attribute: str, value: str | float, people: str) -> str:
    if attribute == "gender" and value in _GENDERS:
        return _GENDERS[str(value)]
    name = attribute if attribute == "gender" else f"“{attribute}”"
    return f"{people} whose {name} is {_value(value)}"


def _value(value: str | float) -> str:
    if not isinstance(value, str):
        return f"{value:g}"
    return value.lower() if value in TRUTH_VALUES else f"“{value}”"


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.015 else f"{100 * share:.1g}%"
