"""A regression's effects in a linguist's words, and as tables."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from math import floor, log10

from sociolect.errors import counted, plural
from sociolect.results.tables import Cell, Figure, Table, figure, scaled
from sociolect.statistics import LEVEL
from sociolect.statistics.model import Effect, Level, Model

ASSOCIATIONS = "All these are associations in one corpus, and none shows a cause."
# For a rise in each, and for a fall: the speakers, and the partners.
_YEARS = {
    "age": (("Older people", "older partners"), ("Younger people", "younger partners")),
    "birth_year": (
        ("People born later", "partners born later"),
        ("People born earlier", "partners born earlier"),
    ),
}
_GENDERS = {"female": "women", "male": "men"}
_SURER = 0.01
_DECADE = 10
_BLANK = Figure("")


@dataclass(frozen=True)
class Wording:
    """How to speak of one model.

    Attributes:
        noun: The outcome, as in "makes no difference to mixing".
        verb, often: What stands around "more", as in "answer in Welsh more often".
        personal: The speakers' attributes.
        conditions: For some terms, when they hold, as "after hearing a mixed utterance".
        units: For some quantities, what their odds ratio is for, as "for each".
        verdicts: For some terms, what it means if they raise the odds, and if they lower them.
        allowances: Terms that are there for the others' sake, and are told only at p < 0.01.
        remark: What a heading adds, to tell the model from another of the same outcome.
    """

    noun: str
    verb: str
    often: str = ""
    personal: Collection[str] = ()
    conditions: Mapping[str, str] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    verdicts: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    allowances: Collection[str] = ()
    remark: str = ""

    @property
    def heading(self) -> str:
        """The title of the model's charts and tables."""
        return f"Odds of {self.noun}{self.remark}"

    def does(self, more: bool) -> str:
        """The verb with its direction, as "mix less"."""
        return f"{self.verb} {'more' if more else 'less'}{self.often}"

    def title(self, factor: str) -> str:
        """A factor's name in plain words. One that a formula computes stays as it was typed."""
        if factor in self.conditions or not re.fullmatch(r"[\w:]+", factor):
            return self.conditions.get(factor, factor)
        if ":" in factor:
            return " × ".join(map(self.title, factor.split(":")))
        return re.sub("^partner_", "partner's ", factor).replace("_", " ")

    def label(self, term: Effect) -> str:
        """A term's name in plain words, with the values that it compares."""
        if term.contrast:
            return f"{self.title(term.factor)} ({term.contrast})"
        return self.title(term.term)

    def is_about_people(self, factor: str) -> bool:
        """Whether a factor is an attribute of the speaker or of the partner."""
        return factor in self.personal or factor.removeprefix("partner_") in self.personal


def sentences(model: Model, wording: Wording, factors: Iterable[str] | None = None) -> list[str]:
    """A sentence for each factor: first those with a clear effect, and then the rest."""
    clear, unclear, conditions = [], [], []
    for factor in model.factors if factors is None else factors:
        terms = model.factors[factor]
        if any({*factor.split(":")} < {*other.split(":")} for other in model.factors):
            title = wording.title(factor)
            unclear.append(f"The effect of {title} depends on another term: see its interaction.")
        elif is_told(model, factor, wording):
            clear += [_overall(model, factor, wording)] * (len(terms) > 1)
            clear += [_direction(model, term, wording) for term in terms if term.is_clear]
        elif factor in wording.conditions and factor not in wording.allowances:
            conditions.append(terms[0])
        elif factor not in wording.allowances:
            unclear.append(_overall(model, factor, wording))
    if conditions:
        each = (f"{wording.label(one)} ({ratio_text(model, one, wording)})" for one in conditions)
        drifts = any("drift" in term.checks for term in conditions)
        opening = "With drifting topics allowed for, there" if drifts else "There"
        unclear.append(f"{opening} is no clear change in {wording.noun} {'; nor '.join(each)}.")
    return clear + unclear


def is_told(model: Model, factor: str, wording: Wording) -> bool:
    """Whether a sentence claims a factor's effect.

    A sum of earlier outcomes takes up a little of its speaker's own rate, so it must be surer.
    """
    return factor_p(model, factor) < (_SURER if factor in wording.allowances else LEVEL)


def is_clear(model: Model, factor: str) -> bool:
    """Whether a factor has a clear effect. One of several values is judged by its one test."""
    return factor_p(model, factor) < LEVEL


def factor_p(model: Model, factor: str) -> float:
    """A factor's p: that of its one effect, or of the test of them all."""
    terms = model.factors[factor]
    test = model.test(factor) if len(terms) > 1 else None
    return test.p if test else min(1, len(terms) * min(term.p for term in terms))


def _overall(model: Model, factor: str, wording: Wording) -> str:
    """Say whether a factor makes a difference, with its odds ratio or the p of all its values."""
    terms, title = model.factors[factor], wording.title(factor)
    subject = f"The interaction of {title}" if ":" in factor else _opening(title)
    difference = "a difference" if is_clear(model, factor) else "no clear difference"
    figures = (
        f"p {_p_text(factor_p(model, factor))}"
        if terms[1:]
        else ratio_text(model, terms[0], wording)
    )
    return f"{subject} makes {difference} to {wording.noun} ({figures})."


def _opening(title: str) -> str:
    if title.startswith("partner's"):
        return f"The {title}"
    return title[:1].upper() + title[1:] if re.fullmatch(r"[\w ]+", title) else f"The term {title}"


def _direction(model: Model, term: Effect, wording: Wording) -> str:
    """Say who does it more, or when."""
    up, ratio, name = term.estimate > 0, ratio_text(model, term, wording), term.factor
    does, title = wording.does(up), wording.title(name)
    partners = name not in wording.personal and wording.is_about_people(name)
    attribute = name.removeprefix("partner_") if partners else name
    if name in wording.verdicts:
        return f"{wording.verdicts[name][not up]}: they {does} {title} ({ratio})."
    if name in wording.conditions:
        return f"People {does} {title} ({ratio})."
    if ":" in name:
        change = f"{'raises' if up else 'lowers'} the odds of {wording.noun}"
        return f"The interaction of {wording.label(term)} {change} ({ratio})."
    if not wording.is_about_people(name):
        holds = "is higher" if name in model.ranges else "holds"
        when = f"is {term.level} than where it is {term.reference}" if term.level else holds
        return f"People {does} where {title} {when} ({ratio})."
    if term.level:
        some, others = (
            _group(wording.title(attribute), value, "partners" if partners else "people")
            for value in (term.level, term.reference)
        )
        if partners:
            return f"People {does} with {some} than with {others} ({ratio})."
        return f"{some[0].upper()}{some[1:]} {does} than {others} ({ratio})."
    if attribute not in _YEARS:
        higher = f"whose {wording.title(attribute)} is higher"
        who = f"People {does} with partners {higher}" if partners else f"People {higher} {does}"
        return f"{who} ({ratio})."
    speakers, listeners = _YEARS[attribute][not up]
    more = wording.does(True)
    years = step(model, term)
    changes = sorted(abs(own**years - 1) for own in (term.low, term.high))
    who = f"People {more} with {listeners}" if partners else f"{speakers} {more}"
    span = ("decade" if years > 1 else "year") + " of age" * (attribute == "age")
    return (
        f"{who}: the odds {'rise' if up else 'fall'} by {_share(abs(term.odds_ratio**years - 1))} "
        f"with each {span} (95% interval {' to '.join(map(_share, changes))})."
    )


def _group(attribute: str, value: str, people: str) -> str:
    if attribute == "gender" and value in _GENDERS:
        return _GENDERS[value]
    return f"{people} whose {attribute} is {value}"


def _share(share: float) -> str:
    return f"{share:.0%}" if share >= 0.015 else f"{100 * share:.1g}%"


def step(model: Model, term: Effect) -> int:
    """How many units to tell an odds ratio for: ten years, where the people span two decades."""
    low, high = model.ranges.get(term.term, (0, 0))
    in_years = term.term.removeprefix("partner_") in _YEARS
    return _DECADE if in_years and high - low >= 2 * _DECADE else 1


def ratio_text(model: Model, term: Effect, wording: Wording) -> str:
    """An odds ratio with its interval, as a sentence gives them in brackets."""
    units = step(model, term)
    ratio, low, high = odds(term, units)
    each = "a decade" if units > 1 else wording.units.get(term.term, "for each unit")
    each = f" {each}" if term.term in model.ranges else ""
    return f"odds ratio {ratio}{each}, 95% interval {low} to {high}"


def odds(term: Effect, units: int = 1) -> list[Figure]:
    """An odds ratio and its bounds, with enough decimals to tell them apart."""
    values = [own**units for own in (term.odds_ratio, term.low, term.high)]
    places = min(max(2, 1 - floor(log10(max(values[2] - values[1], 1e-9)))), 6)
    return [Figure(f"{value:.{places}f}") for value in values]


def p_cell(p: float) -> Figure:
    """A p-value, to four decimals."""
    return Figure("<0.0001" if p < 0.0001 else f"{p:.4f}")


def _p_text(p: float) -> str:
    return "< 0.0001" if p < 0.0001 else f"= {p:.2g}"


def _title(model: Model, wording: Wording) -> str:
    return (
        f"{wording.heading}: {counted(model.rows, model.unit)} of "
        f"{counted(model.speakers, 'speaker')} in {counted(model.conversations, 'conversation')}"
    )


def _figures(term: Effect) -> list[Cell]:
    errors = (figure(own, ".4f") for own in (term.estimate, term.standard_error))
    return [*odds(term), *errors, p_cell(term.p)]


_FIGURES = ("odds ratio", "95% low", "95% high", "log odds", "SE", "p")


def effects_table(name: str, model: Model, wording: Wording) -> Table:
    """A row for each effect."""
    rows = [[wording.label(term), *_figures(term)] for term in model.terms]
    return Table(name, _title(model, wording), ("term", *_FIGURES), rows)


def paper_table(name: str, model: Model, wording: Wording) -> Table:
    """The whole model, as a journal expects it. A factor's own row has its test."""
    counts = (plural(model.unit), "%", "speakers")
    columns = ("factor", "level", *counts, *_FIGURES[:-1], "chi-square", "df", "p")
    rows = [[row.get(own, _BLANK) for own in columns] for row in _paper_rows(model, wording)]
    return Table(name, _title(model, wording), columns, rows)


def _paper_rows(model: Model, wording: Wording) -> Iterator[dict[str, Cell]]:
    """Each row's cells, by their columns."""
    if model.intercept is None:
        return
    whole = _counts(model, Level("", "", model.rows, model.outcomes, model.speakers))
    yield whole | {"factor": "intercept", "log odds": figure(model.intercept, ".4f")}
    for factor in model.factors:
        row: dict[str, Cell] = {"factor": wording.title(factor)}
        if test := model.test(factor):
            row |= {
                "chi-square": figure(test.chi_square, ".2f"),
                "df": test.df,
                "p": p_cell(test.p),
            }
        yield row
        yield from _level_rows(model, factor, wording)
    yield {"factor": "random effects' standard deviations"}
    for group, deviation in model.deviations.items():
        yield {"level": f"{group} ({model.groups[group]:,})", "log odds": figure(deviation, ".4f")}


def _counts(model: Model, level: Level) -> dict[str, Cell]:
    share = scaled(level.outcomes / level.rows)
    return {plural(model.unit): level.rows, "%": share, "speakers": level.speakers}


def _level_rows(model: Model, factor: str, wording: Wording) -> Iterator[dict[str, Cell]]:
    """A row for each of a category's values, or else for each of a factor's effects."""
    terms = model.factors[factor]
    figures = {term: dict(zip(_FIGURES, _figures(term), strict=True)) for term in terms}
    levels = [level for level in model.levels if level.factor == factor]
    for level in levels:
        own = next((figures[one] for one in terms if (one.level or "1") == level.level), {})
        name = level.level if terms[0].level else {"0": "no", "1": "yes"}[level.level]
        yield {"level": name, **_counts(model, level), **own}
    for term in () if levels else terms:
        span = "{:.4g} to {:.4g}".format(*model.ranges[factor]) if factor in model.ranges else ""
        yield {"level": wording.units.get(factor, span or term.contrast), **figures[term]}
        if (years := step(model, term)) > 1:
            yield {
                "level": f"for {years} years",
                **dict(zip(_FIGURES, odds(term, years), strict=False)),
            }
