"""Give the outcomes and the terms of the models of mixing their words in a sentence."""

from typing import NamedTuple

from sociolect.corpora.conversation import AFTER_PAUSE, AFTER_RETRACE
from sociolect.mixing.description import Description
from sociolect.mixing.models import outcome_words
from sociolect.mixing.utterances import ChoiceColumns
from sociolect.results.evidence import language_name
from sociolect.results.model_tables import NamedModel
from sociolect.results.wording import Wording
from sociolect.statistics.expressions import readable_variable_name
from sociolect.statistics.model import Model

# How a sentence says that each predictor holds, or is higher.
_CONDITIONS = {
    "own_mixed": "right after a mixed utterance of their own",
    "heard_mixed": "right after hearing a mixed utterance",
    "shared": "in utterances with a shared word",
    "own_shared": "right after saying a shared word",
    "heard_shared": "right after hearing a shared word",
    "log(clear)": "in longer utterances",
    "continues": "when they go on with a turn",
    "own_recent_mixed": "when more of their last three utterances were mixed",
    "heard_recent_mixed": "when more of the others' last three utterances were mixed",
    AFTER_PAUSE: "after a pause",
    AFTER_RETRACE: "after a retrace",
}
# What a positive effect means, and what a negative one does.
_FOLLOWING = (
    "people follow their partner's language",
    "people go against their partner's language",
)
_OWN_RUNS = ("it comes in runs, which may just be topics", "people alternate")
_SHARED_RUNS = ("partners share runs, which may just be topics", "partners take turns at it")


class DescriptionModels(NamedTuple):
    """A corpus's regressions of mixing and of language choice, with phrases to report each."""

    mixing: NamedModel
    choice: NamedModel


def named_models(description: Description) -> DescriptionModels:
    """Return the regressions of mixing and of language choice, with phrases to report each."""
    mixing = description.mixing_model
    choice = description.choice_model
    return DescriptionModels(
        mixing=NamedModel("mixing_model", mixing, _build_wording(description, mixing)),
        choice=NamedModel("choice_model", choice, _build_wording(description, choice)),
    )


def _build_wording(description: Description, model: Model) -> Wording:
    """Build the English phrases that reports use for a regression's outcome and predictors.

    For example, the outcome `mixed` gets the verb "mix".
    """
    conditions = dict(_CONDITIONS)
    verdicts = {}
    verb = "mix" if model.outcome == "mixed" else None
    for language in description.languages:
        columns = ChoiceColumns.for_language(language)
        name = language_name(language)
        last_three = f"last three utterances were {name}"
        conditions[columns.partner] = f"right after hearing {name}"
        conditions[columns.last] = f"when they last spoke {name}"
        conditions[f"own_recent_{columns.outcome}"] = f"when more of their {last_three}"
        conditions[f"heard_recent_{columns.outcome}"] = f"when more of the others' {last_three}"
        if model.outcome == columns.outcome:
            verb = f"speak {name}"
            verdicts[columns.partner] = _FOLLOWING

    units = {"log(clear)": "for each doubling of length"}
    for column in conditions:
        if "_recent_" in column:
            units[column] = "for each"
            verdicts[column] = _OWN_RUNS if column.startswith("own_") else _SHARED_RUNS
    words = outcome_words(description.languages).get(model.outcome)
    return Wording(
        noun=words.noun if words else f"“{readable_variable_name(model.outcome)}”",
        verb=verb,
        adverb="" if model.outcome == "mixed" else "often",
        speaker_attributes=list(description.attributes),
        conditions=conditions,
        units=units,
        verdicts=verdicts,
        is_linear=model.is_linear,
    )
