"""What was found about a variable, in sentences."""

from sociolect.errors import format_count, format_list, plural
from sociolect.results.courses import convergence_sentence
from sociolect.results.effects import ASSOCIATIONS, labels_sentence, sentences, summary_lines
from sociolect.results.summary import Summary
from sociolect.results.wording import Wording, decimals_for, p_text, ratio_text
from sociolect.statistics import FEWEST_PEOPLE, LEVEL
from sociolect.statistics.crosstabs import EMPTY, KNOCKOUT
from sociolect.statistics.expressions import readable
from sociolect.statistics.model import Model
from sociolect.variables.models import HABIT, OWN_LAST, PARTNER_LAST, Fits, outcome_name
from sociolect.variables.results import VariableAnalysis
from sociolect.variables.switch_points import SWITCH_VARIANTS
from sociolect.variables.tokens import VARIANT

_VERDICTS = {
    "matching": "So people seem to match how their partner talks.",
    "audience design": "So people seem to adapt to who their partner is, with no sign of matching.",
    "both": "So people seem to match how their partner talks, and who she is may matter too.",
    "unknown": "So this corpus can't tell who the partner is from how she talks.",
}
_SHORT_VERDICTS = {
    "matching": "People seem to match their partner's habit. Beside that, who she is has no "
    "significant effect.",
    "audience design": "People seem to adapt to who their partner is, with no sign of matching.",
    "both": "People seem to match how their partner talks, and who she is may matter too.",
}
_NO_HABITS = (
    f"Under {FEWEST_PEOPLE} partners have enough talk with someone else to show a habit, so who a "
    "partner is can't be told apart from how she talks."
)
_NO_PROOF = (
    "A habit is measured with error, so an effect beside it is no proof that people adapt to who "
    "their partner is."
)


def summary(analysis: VariableAnalysis) -> Summary:
    """Say in a few short lines how common the first variant is, and what goes with it."""
    first = analysis.first_outcome
    fits = analysis.fits[first]
    wording = wording_of(analysis, first, fits.model)
    lines = [_size(analysis), *summary_lines(fits.model, wording)]
    if fits.comparison:
        aics = fits.comparison.aics
        best = aics.index(min(aics)) + 1
        lines.append(f"These findings are from formula 1. Formula {best} has the lowest AIC.")
    if not (analysis.has_formula or analysis.outcome) and fits.verdict in _SHORT_VERDICTS:
        lines.append(_SHORT_VERDICTS[fits.verdict])

    rivals = format_list((f"“{variant}”" for variant in analysis.variants[1:]), 3, " or ")
    if not analysis.variants:
        return Summary(f"What makes “{first}” higher or lower?", lines)
    if tuple(analysis.variants) == SWITCH_VARIANTS:
        return Summary("Where do people switch languages?", lines)
    if rivals and analysis.variants[1] != f"not {first}":
        return Summary(f"Who uses “{first}” rather than {rivals}, and when?", lines)
    return Summary(f"Who uses “{first}”, and when?", lines)


def findings(analysis: VariableAnalysis) -> list[str]:
    """Put the results into paragraphs to quote. A user's formula gets only those of its terms."""
    paragraphs = [" ".join([_size(analysis), *analysis.collapsed]), labels_sentence(analysis.model)]
    is_about_partners = not (analysis.has_formula or analysis.outcome)
    for variant, fits in analysis.fits.items():
        wording = wording_of(analysis, variant, fits.model)
        paragraphs.append(" ".join(sentences(fits.model, wording)))
        paragraphs.append(" ".join(_comparison(fits, wording)))
        if is_about_partners:
            paragraphs.append(" ".join(_matching(analysis, variant)))
    if analysis.has_formula or analysis.outcome:
        paragraphs.append(_gaps(analysis))
    if is_about_partners:
        noun = f"their use of “{analysis.variants[0]}”"
        paragraphs.append(convergence_sentence(analysis.convergence, noun, plural(analysis.unit)))
    return [*filter(None, paragraphs), ASSOCIATIONS]


def wording_of(analysis: VariableAnalysis, variant: str, model: Model) -> Wording:
    """Choose the words for one of a variant's models."""
    personal = list(analysis.attributes)
    if analysis.outcome:
        name = variant if model.outcome == analysis.outcome else readable(model.outcome)
        return Wording(noun=f"“{name}”", is_linear=model.is_linear, keeps_names=True)
    if model.outcome != outcome_name(variant):
        noun = f"“{readable(model.outcome)}”"
        return Wording(noun=noun, personal=personal, is_linear=model.is_linear)
    if tuple(analysis.variants) == SWITCH_VARIANTS:
        return Wording(noun="switching", verb="switch", personal=personal)
    conditions = {HABIT: f"with partners who use “{variant}” more elsewhere"}
    if not analysis.has_formula:  # in a formula, these columns hold the variants' names
        last = "utterance had" if len(analysis.variants) == 1 else "token was"
        conditions[PARTNER_LAST] = f"when their partner's last {last} “{variant}”"
        conditions[OWN_LAST] = f"when their own last {last} “{variant}”"
    return Wording(
        noun=f"using “{variant}”",
        verb=f"use “{variant}”",
        personal=personal,
        conditions=conditions,
        units={HABIT: "for each unit of its log odds"},
    )


def _size(analysis: VariableAnalysis) -> str:
    totals = analysis.corpus.to_dict("records")[0]
    size = format_count(totals["total"], analysis.unit)
    if totals["people"]:
        size += f" by {format_count(totals['people'], 'speaker')}"
    if not analysis.outcome:
        size += f" in {format_count(totals['conversations'], 'conversation')}"
    form = ".1%" if len(analysis.variants) > 1 else ".2%"
    amounts = [
        f"{totals[f'n_{name}']:,} of “{name}” ({totals[f'share_{name}']:{form}})"
        for name in analysis.variants
    ]
    if not analysis.variants:
        form = f".{decimals_for([totals['standard_deviation']])}f"
        amounts = [
            f"a mean “{analysis.outcome}” of {totals['mean']:{form}}",
            f"a standard deviation of {totals['standard_deviation']:{form}}",
        ]
    text = f"The {analysis.subject} has {size}, with {' and '.join(amounts)}."
    if VARIANT in analysis.model_labelled:
        n_labelled = analysis.model_labelled[VARIANT]
        text += (
            f" The counts include {format_count(n_labelled, f'model-labelled {analysis.unit}')}."
        )
    if len(analysis.fits) > 1:
        text += " Each variant is set against the rest."
    return text


def _comparison(fits: Fits, wording: Wording) -> list[str]:
    """Say which formula fits best, and what the test of each nested pair shows."""
    if fits.comparison is None:
        return []
    aics = fits.comparison.aics
    best, second = sorted(range(len(aics)), key=aics.__getitem__)[:2]
    model = fits.comparison.models[best]
    texts = [
        f"The findings about {wording.noun} are from formula 1. On the "
        f"{format_count(model.rows, model.unit)} that every formula can use, formula {best + 1} "
        f"has the lowest AIC, {aics[second] - aics[best]:.1f} below formula {second + 1}."
    ]
    for larger, smaller, test in fits.comparison.tests:
        verdict = "fits" if test.p < LEVEL else "doesn't fit"
        texts.append(
            f"Formula {larger} {verdict} significantly better than formula {smaller} "
            f"({p_text(test.p)})."
        )
    if any(each.checked_factors for each in (fits.model, *fits.others)):
        texts.append("Drifting topics could explain a better fit: see the terms marked †.")
    return texts


def _gaps(analysis: VariableAnalysis) -> str:
    """Count the cross-tabulations' empty cells and knockouts, if they have any."""
    cells = analysis.crosstabs
    marks = cells["mark"][cells["variant"] == analysis.first_outcome].tolist()
    if EMPTY not in marks and KNOCKOUT not in marks:
        return ""
    return (
        f"Of the {len(marks):,} cells in the factors' cross-tabulations, crosstabs.csv marks "
        f"{marks.count(EMPTY):,} as empty and {marks.count(KNOCKOUT):,} as knockouts."
    )


def _matching(analysis: VariableAnalysis, variant: str) -> list[str]:
    """Say what the partner's habit, or else her last token, does."""
    fits = analysis.fits[variant]
    matching = fits.matching
    if matching is None or matching.fit is None:
        return []
    wording = wording_of(analysis, variant, matching)
    if fits.same_rows is None:
        return [_NO_HABITS, *sentences(matching, wording, [PARTNER_LAST])]
    if HABIT not in matching.factors:
        return []

    texts = sentences(matching, wording, [HABIT])
    without_habit = fits.significant_attributes(fits.same_rows)
    with_habit = fits.significant_attributes(matching)
    for name in matching.factors:
        if name in without_habit | with_habit:
            texts.append(_change(fits, wording, name))
    if fits.verdict in _VERDICTS:
        texts.append(_VERDICTS[fits.verdict])
    if with_habit and fits.verdict != "audience design":
        texts.append(_NO_PROOF)
    return texts


def _change(fits: Fits, wording: Wording, name: str) -> str:
    """Say what becomes of the effect of one attribute of the partner's, beside her habit."""
    assert fits.matching and fits.same_rows
    if fits.matching.finding_p(name) >= LEVEL:
        state = "is no longer significant"
    elif not fits.matching.survives_checks(name):
        state = "is significant, but doesn't survive the measurement error check"
    elif name not in fits.significant_attributes(fits.matching):
        state = "is significant only if the number of attributes isn't allowed for"
    else:
        state = "remains" if name in fits.significant_attributes(fits.same_rows) else "appears"
        if any(check.factor == name for check in fits.matching.bias_checks):
            state += ", and survives the measurement error check"
    text = f"With that habit allowed for, the effect of {wording.mention(name)} {state}"

    with_habit = fits.matching.factors[name]
    without_habit = fits.same_rows.factors.get(name)
    if not (without_habit and without_habit.has_one_effect and with_habit.has_one_effect):
        return f"{text}."
    (effect,) = with_habit.effects
    figures = ratio_text(fits.matching, effect, wording)
    if effect.contrast:
        figures = f"{effect.contrast}: {figures}"
    earlier = ratio_text(fits.same_rows, without_habit.effects[0], wording)
    return f"{text} ({figures}; without it, on the same {plural(fits.matching.unit)}, {earlier})."
