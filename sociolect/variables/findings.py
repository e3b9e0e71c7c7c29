"""What was found about a variable, in sentences."""

from typing import TYPE_CHECKING

from sociolect.errors import counted, plural
from sociolect.results.courses import convergence_sentence
from sociolect.results.effects import (
    ASSOCIATIONS,
    Wording,
    factor_p,
    is_clear,
    ratio_text,
    sentences,
)
from sociolect.statistics import FEWEST_PEOPLE, LEVEL
from sociolect.statistics.model import Model
from sociolect.variables.models import HABIT, OWN_LAST, PARTNER_LAST, RECENT, Fits, outcome_name

if TYPE_CHECKING:
    from sociolect.variables.results import VariableAnalysis

_VERDICTS = {
    "matching": "So people seem to match how their partner talks.",
    "audience design": "So people seem to adapt to who their partner is, with no clear matching.",
    "both": "So people seem to match how their partner talks, and who she is may matter too.",
    "neither": "",
    "unknown": "So this corpus can't tell who the partner is from how she talks.",
}
_NO_PROOF = (
    "A habit is measured with error, so an effect beside it is no proof that people adapt to who "
    "their partner is."
)


def findings(results: "VariableAnalysis") -> list[str]:
    """Put the results into paragraphs to quote."""
    paragraphs = [_size(results)]
    for name, fits in results.fits.items():
        told = sentences(fits.model, wording_of(results, name, fits.model))
        paragraphs += [" ".join(told), " ".join(_matching(results, name))]
    noun = f"their use of “{results.variants[0]}”"
    course = convergence_sentence(results.convergence, noun, plural(results.unit))
    return [*filter(None, paragraphs), course, ASSOCIATIONS]


def wording_of(results: "VariableAnalysis", variant: str, model: Model) -> Wording:
    """How to speak of one of a variant's models."""
    said, personal = f"“{variant}”", list(results.attributes)
    conditions = {HABIT: f"with partners who use {said} more elsewhere"}
    units = {HABIT: "for each unit of its log odds", **dict.fromkeys(RECENT, "for each")}
    if model.outcome != outcome_name(variant):
        return Wording(model.outcome, f"meet the condition {model.outcome}", " often", personal)
    if model.term(RECENT[0]) or model.term(RECENT[1]):
        last = "utterance had" if len(results.variants) == 1 else "token was"
        conditions |= {
            PARTNER_LAST: f"when their partner's last {last} {said}",
            OWN_LAST: f"when their own last {last} {said}",
            RECENT[0]: f"when more of their own last three had {said}",
            RECENT[1]: f"when more of the others' last three had {said}",
        }
    return Wording(f"using {said}", f"use {said}", "", personal, conditions, units)


def verdict(results: "VariableAnalysis", variant: str) -> str:
    """Tell matching how a partner talks from audience design, which is adapting to who she is."""
    fits = results.fits[variant]
    if not (fits.same_rows and (habit := fits.matching.term(HABIT))):
        return "unknown"
    before, after = (_clear_of_partners(results, own) for own in (fits.same_rows, fits.matching))
    if habit.is_clear and habit.estimate > 0:
        return "both" if before & after else "matching"
    if before & after:
        return "audience design"
    return "unknown" if before or habit.is_clear else "neither"


def _clear_of_partners(results: "VariableAnalysis", model: Model) -> set[str]:
    """The partner's attributes that have a clear effect, even allowing for how many are tested."""
    theirs = {f"partner_{name}" for name in results.attributes}
    tested = [name for name in model.factors if theirs & {*name.split(":")}]
    return {name for name in tested if factor_p(model, name) * len(tested) < LEVEL}


def _size(results: "VariableAnalysis") -> str:
    whole = results.corpus.to_dict("records")[0]
    people = f" by {counted(whole['people'], 'speaker')}" * bool(whole["people"])
    size = (
        f"The corpus has {counted(whole['total'], results.unit)}{people} in "
        f"{counted(whole['conversations'], 'conversation')}"
    )
    form = ".1%" if len(results.variants) > 1 else ".2%"
    shares = (
        f"{whole[f'n_{name}']:,} of “{name}” ({whole[f'share_{name}']:{form}})"
        for name in results.variants
    )
    rest = " Each variant is set against the rest." * (len(results.fits) > 1)
    return f"{size}, with {' and '.join(shares)}.{rest}"


def _matching(results: "VariableAnalysis", variant: str) -> list[str]:
    """Say what the partner's habit, or else her last token, does."""
    fits = results.fits[variant]
    model, wording = fits.matching, wording_of(results, variant, fits.matching)
    if model.intercept is None:
        return []
    if fits.same_rows is None:
        return [
            f"Under {FEWEST_PEOPLE} partners have enough talk with someone else to show a habit, "
            "so who a partner is can't be told apart from how she talks.",
            *sentences(model, wording, {PARTNER_LAST} & {*model.factors}),
        ]
    if not model.term(HABIT):
        return []
    before, after = (_clear_of_partners(results, own) for own in (fits.same_rows, model))
    found = verdict(results, variant)
    changed = [
        name for name in model.factors if name in before | after and fits.same_rows is not model
    ]
    return [
        *sentences(model, wording, [HABIT]),
        *(_change(fits, wording, name, name in before, name in after) for name in changed),
        *filter(None, [_VERDICTS[found], _NO_PROOF * bool(after and found != "audience design")]),
    ]


def _change(fits: Fits, wording: Wording, factor: str, before: bool, after: bool) -> str:
    """Say what becomes of the effect of one attribute of the partner's, beside her habit."""
    assert fits.same_rows
    state = "remains" if before else "appears"
    if not after:
        state = "is less clear" if is_clear(fits.matching, factor) else "is no longer clear"
    text = f"With that habit allowed for, the effect of the {wording.title(factor)} {state}"
    terms = [own.factors.get(factor, []) for own in (fits.matching, fits.same_rows)]
    if list(map(len, terms)) != [1, 1]:
        return f"{text}."
    now, then = (
        ratio_text(fits.matching, terms[0][0], wording),
        ratio_text(fits.same_rows, terms[1][0], wording),
    )
    contrast = f"{terms[0][0].contrast}: " * bool(terms[0][0].contrast)
    return (
        f"{text} ({contrast}{now}; without it, on the same {plural(fits.matching.unit)}, {then})."
    )
