"""The words for the outcomes and the terms of the models of mixing."""

from collections.abc import Collection, Sequence

from sociolect.mixing.utterances import ChoiceColumns
from sociolect.results.effects import Wording
from sociolect.results.evidence import language_name
from sociolect.statistics.model import Model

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
}
_UNITS = {"log(clear)": "for 2.7 times the length"}
_FOLLOWING = (
    "People follow their partner's language",
    "People go against their partner's language",
)


def outcome_names(languages: Sequence[str]) -> dict[str, str]:
    """What a sentence calls each outcome that the table of utterances has."""
    choices = {ChoiceColumns.of(tag).chosen: f"speaking {language_name(tag)}" for tag in languages}
    return {"mixed": "mixing", **choices}


def wording_of(model: Model, languages: Sequence[str], personal: Collection[str]) -> Wording:
    """How to speak of a model, where the speakers have some `personal` attributes."""
    conditions, units = dict(_CONDITIONS), dict(_UNITS)
    verb, often, verdicts = f"meet the condition {model.outcome}", " often", {}
    if model.outcome == "mixed":
        verb, often = "mix", ""
    for tag in languages:
        columns, name = ChoiceColumns.of(tag), language_name(tag)
        conditions |= {
            columns.partner: f"right after hearing {name}",
            columns.last: f"when they last spoke {name}",
            columns.own_recent: f"when more of their last three utterances were {name}",
            columns.heard_recent: f"when more of the others' last three utterances were {name}",
        }
        if model.outcome == columns.chosen:
            verb, verdicts = f"speak {name}", {columns.partner: _FOLLOWING}
    recent = [name for name in conditions if name.startswith(("own_recent_", "heard_recent_"))]
    units |= dict.fromkeys(recent, "for each")
    runs = (f"People {verb} in runs, which may just be topics", "People alternate")
    together = ("Partners share such runs", "Partners take turns at it")
    verdicts |= {name: runs if name.startswith("own_") else together for name in recent}
    noun = outcome_names(languages).get(model.outcome, model.outcome)
    return Wording(noun, verb, often, personal, conditions, units, verdicts, [*recent, "continues"])
