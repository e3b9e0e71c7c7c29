"""Write the results of a variable's analysis as sentences: a short summary, and full findings."""

from sociolect.errors import format_count, format_list, plural
from sociolect.results.convergence_report import convergence_sentence
from sociolect.results.effects import (
    ASSOCIATIONS,
    finding_sentences,
    model_labelled_rows_sentence,
    summary_lines,
)
from sociolect.results.summary import Summary
from sociolect.results.wording import Wording, decimals_for_measurements, effect_size_text, p_text
from sociolect.statistics import MIN_PEOPLE_FOR_FINDING, SIGNIFICANCE_LEVEL
from sociolect.statistics.crosstabs import EMPTY, KNOCKOUT
from sociolect.statistics.expressions import readable_variable_name
from sociolect.statistics.model import Model
from sociolect.variables.models import (
    HABIT,
    OWN_LAST,
    PARTNER_LAST,
    VariantModels,
    fitted_outcome_name,
)
from sociolect.variables.results import VariableAnalysis
from sociolect.variables.switch_points import SWITCH_VARIANTS
from sociolect.variables.tokens import VARIANT

_VERDICT_CONCLUSIONS = {
    "matching": "So people seem to match how their partner talks.",
    "audience design": "So people seem to adapt to who their partner is, with no sign of matching.",
    "both": "So people seem to match how their partner talks, and who she is may matter too.",
    "unknown": "So this corpus can't separate the effect of who a partner is from how she talks.",
}
_VERDICT_SUMMARIES = {
    "matching": "People seem to match their partner's habit (her rate with other people). With "
    "that in the model, her attributes have no significant effect.",
    "audience design": "People seem to adapt to who their partner is, with no sign of matching.",
    "both": "People seem to match how their partner talks, and who she is may matter too.",
}
_TOO_FEW_HABITS = (
    f"Fewer than {MIN_PEOPLE_FOR_FINDING} partners talk enough with someone else to measure their "
    "habit, so the effect of who a partner is can't be separated from how she talks."
)
_MEASUREMENT_ERROR_CAVEAT = (
    "A habit is measured with error, so an effect that remains with it in the model is no proof "
    "that people adapt to who their partner is."
)


def summary(analysis: VariableAnalysis) -> Summary:
    """Summarise a linguistic variable's analysis as its research question and one-line findings.

    The findings are from the regression of the first variant, or of the numeric outcome.
    """
    models = analysis.fits[analysis.first_outcome]
    wording = model_wording(analysis, analysis.first_outcome, models.model)
    lines = [_describe_counts(analysis), *summary_lines(models.model, wording)]
    if models.comparison:
        aics = models.comparison.aics
        best_formula = aics.index(min(aics)) + 1
        lines.append(
            f"These findings are from formula 1. Formula {best_formula} has the lowest AIC."
        )
    if _reports_on_partners(analysis) and models.verdict in _VERDICT_SUMMARIES:
        lines.append(_VERDICT_SUMMARIES[models.verdict])
    return Summary(_research_question(analysis), lines)


def findings(analysis: VariableAnalysis) -> list[str]:
    """Return a linguistic variable's counts and regression results as paragraphs to quote.

    If the user gave a formula, they cover its terms in place of the default tests about partners.
    """
    paragraphs = [
        " ".join([_describe_counts(analysis), *analysis.collapsed]),
        model_labelled_rows_sentence(analysis.model),
    ]
    for variant, models in analysis.fits.items():
        wording = model_wording(analysis, variant, models.model)
        paragraphs.append(" ".join(finding_sentences(models.model, wording)))
        paragraphs.append(" ".join(_describe_formula_comparison(models, wording)))
        if _reports_on_partners(analysis):
            paragraphs.append(" ".join(_describe_matching(analysis, variant)))
    if _reports_on_partners(analysis):
        noun = f"their use of “{analysis.variants[0]}”"
        paragraphs.append(convergence_sentence(analysis.convergence, noun, plural(analysis.unit)))
    else:
        paragraphs.append(_describe_empty_cells_and_knockouts(analysis))
    paragraphs.append(ASSOCIATIONS)
    return [paragraph for paragraph in paragraphs if paragraph]


def model_wording(analysis: VariableAnalysis, variant: str, model: Model) -> Wording:
    """Return the phrases with which sentences and tables name a model's outcome and terms."""
    if analysis.outcome:
        name = (
            variant if model.outcome == analysis.outcome else readable_variable_name(model.outcome)
        )
        return Wording(noun=f"“{name}”", is_linear=model.is_linear, keeps_column_names=True)
    speaker_attributes = list(analysis.attributes)
    if model.outcome != fitted_outcome_name(variant):
        noun = f"“{readable_variable_name(model.outcome)}”"
        return Wording(noun=noun, speaker_attributes=speaker_attributes, is_linear=model.is_linear)
    if tuple(analysis.variants) == SWITCH_VARIANTS:
        return Wording(noun="switching", verb="switch", speaker_attributes=speaker_attributes)

    conditions = {HABIT: f"with partners who use “{variant}” more elsewhere"}
    if not analysis.has_formula:  # in a user's formula, these columns hold the variants' names
        occasion = "utterance had" if len(analysis.variants) == 1 else "token was"
        conditions[PARTNER_LAST] = f"when their partner's last {occasion} “{variant}”"
        conditions[OWN_LAST] = f"when their own last {occasion} “{variant}”"
    return Wording(
        noun=f"using “{variant}”",
        verb=f"use “{variant}”",
        speaker_attributes=speaker_attributes,
        conditions=conditions,
        units={HABIT: "for each unit of its log odds"},
    )


def _reports_on_partners(analysis: VariableAnalysis) -> bool:
    """Return whether the findings should say if speakers match their partner's use of a variant.

    Only the default model of transcripts tests that: not a user's formula, nor a token table's.
    """
    return not analysis.has_formula and not analysis.outcome


def _research_question(analysis: VariableAnalysis) -> str:
    """Return the question that heads the summary, such as who uses one variant over another."""
    outcome = analysis.first_outcome
    if not analysis.variants:
        return f"What makes “{outcome}” higher or lower?"
    if tuple(analysis.variants) == SWITCH_VARIANTS:
        return "Where do people switch languages?"
    other_variants = analysis.variants[1:]
    if not other_variants or other_variants[0] == f"not {outcome}":
        return f"Who uses “{outcome}”, and when?"
    alternatives = format_list((f"“{name}”" for name in other_variants), limit=3, separator=" or ")
    return f"Who uses “{outcome}” rather than {alternatives}, and when?"


def _describe_counts(analysis: VariableAnalysis) -> str:
    """Return text on the numbers of tokens and speakers, and the variants' rates or the mean."""
    totals = analysis.corpus.to_dict("records")[0]
    size = format_count(totals["total"], analysis.unit)
    if totals["people"]:
        size += f" by {format_count(totals['people'], 'speaker')}"
    if not analysis.outcome:
        size += f" in {format_count(totals['conversations'], 'conversation')}"

    if analysis.variants:
        share_format = ".1%" if len(analysis.variants) > 1 else ".2%"
        figures = []
        for variant in analysis.variants:
            share = format(totals[f"share_{variant}"], share_format)
            figures.append(f"{totals[f'n_{variant}']:,} of “{variant}” ({share})")
    else:
        decimals = decimals_for_measurements([totals["standard_deviation"]])
        figures = [
            f"a mean “{analysis.outcome}” of {totals['mean']:.{decimals}f}",
            f"a standard deviation of {totals['standard_deviation']:.{decimals}f}",
        ]
    listed_figures = figures[-1]
    if len(figures) > 1:
        listed_figures = f"{', '.join(figures[:-1])} and {figures[-1]}"

    text = f"The {analysis.subject} has {size}, with {listed_figures}."
    if VARIANT in analysis.model_labelled:
        labelled = format_count(analysis.model_labelled[VARIANT], f"model-labelled {analysis.unit}")
        text += f" The counts include {labelled}."
    if len(analysis.fits) > 1:
        text += " Each variant is modelled against all the others."
    return text


def _describe_formula_comparison(models: VariantModels, wording: Wording) -> list[str]:
    """Return sentences on which formula has the lowest AIC, and on each test of nested formulas."""
    comparison = models.comparison
    if comparison is None:
        return []
    aics = comparison.aics
    best, runner_up = sorted(range(len(aics)), key=lambda index: aics[index])[:2]
    best_model = comparison.models[best]
    texts = [
        f"The findings about {wording.noun} are from formula 1. On the "
        f"{format_count(best_model.rows, best_model.unit)} that every formula can use, formula "
        f"{best + 1} has the lowest AIC, {aics[runner_up] - aics[best]:.1f} below formula "
        f"{runner_up + 1}."
    ]
    for larger, smaller, test in comparison.tests:
        verb = "fits" if test.p < SIGNIFICANCE_LEVEL else "doesn't fit"
        texts.append(
            f"Formula {larger} {verb} significantly better than formula {smaller} "
            f"({p_text(test.p)})."
        )
    if any(model.checked_factors for model in (models.model, *models.other_models)):
        texts.append("Topic drift could explain a better fit: see the terms marked †.")
    return texts


def _describe_empty_cells_and_knockouts(analysis: VariableAnalysis) -> str:
    """Return a sentence that counts the cross-tabulations' empty cells and knockouts, or "".

    A knockout is a cell in which every token has the same outcome.
    """
    cells = analysis.crosstabs
    marks = cells["mark"][cells["variant"] == analysis.first_outcome].tolist()
    if EMPTY not in marks and KNOCKOUT not in marks:
        return ""
    return (
        f"Of the {len(marks):,} cells in the factors' cross-tabulations, crosstabs.csv marks "
        f"{marks.count(EMPTY):,} as empty and {marks.count(KNOCKOUT):,} as knockouts."
    )


def _describe_matching(analysis: VariableAnalysis, variant: str) -> list[str]:
    """Return sentences on whether speakers match their partner's use of a variant.

    The predictor is the partner's habit: their log odds of the variant with other people. If that
    is known for too few partners, the predictor is whether the partner's last token was the
    variant.
    """
    models = analysis.fits[variant]
    matching = models.matching
    if matching is None or matching.fit is None:
        return []
    wording = model_wording(analysis, variant, matching)
    if models.without_habit is None:
        return [_TOO_FEW_HABITS, *finding_sentences(matching, wording, [PARTNER_LAST])]
    if HABIT not in matching.factors:
        return []

    texts = finding_sentences(matching, wording, [HABIT])
    significant_without_habit = models.significant_partner_attributes(models.without_habit)
    significant_with_habit = models.significant_partner_attributes(matching)
    for attribute in matching.factors:
        if attribute in significant_without_habit | significant_with_habit:
            texts.append(_describe_attribute_given_habit(models, wording, attribute))
    if models.verdict in _VERDICT_CONCLUSIONS:
        texts.append(_VERDICT_CONCLUSIONS[models.verdict])
    if significant_with_habit and models.verdict != "audience design":
        texts.append(_MEASUREMENT_ERROR_CAVEAT)
    return texts


def _describe_attribute_given_habit(models: VariantModels, wording: Wording, attribute: str) -> str:
    """Say how a partner attribute's effect changes once the partner's habit is controlled for.

    The habit is the partner's log odds of the variant in conversations with other people.
    """
    matching = models.matching
    without_habit = models.without_habit
    assert matching and without_habit
    if matching.finding_p(attribute) >= SIGNIFICANCE_LEVEL:
        status = "is no longer significant"
    elif not matching.survives_checks(attribute):
        status = "is significant, but doesn't survive the measurement error check"
    elif attribute not in models.significant_partner_attributes(matching):
        status = "is significant only before the Bonferroni correction for several attributes"
    else:
        was_significant = attribute in models.significant_partner_attributes(without_habit)
        status = "remains significant" if was_significant else "becomes significant"
        if any(check.factor == attribute for check in matching.bias_checks):
            status += ", and survives the measurement error check"
    name = wording.name_in_sentence(attribute)
    text = f"With that habit in the model, the effect of {name} {status}"

    factor = matching.factors[attribute]
    unadjusted_factor = without_habit.factors.get(attribute)
    if not (unadjusted_factor and unadjusted_factor.has_one_effect and factor.has_one_effect):
        return f"{text}."
    effect = factor.effects[0]
    adjusted = effect_size_text(matching, effect, wording)
    if effect.contrast:
        adjusted = f"{effect.contrast}: {adjusted}"
    unadjusted = effect_size_text(without_habit, unadjusted_factor.effects[0], wording)
    return f"{text} ({adjusted}; without it, on the same {plural(matching.unit)}, {unadjusted})."
