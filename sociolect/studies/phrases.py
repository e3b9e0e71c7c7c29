"""Set the phrases of a study's baseline beside those of its other models."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

from sociolect.codeswitch.explain.agreement import (
    Model,
    agreements,
    contested,
    profile,
    rank_attributes,
    read_model,
    shared_examples,
)
from sociolect.runs.folder import PHRASES_FILE
from sociolect.studies.trials import Trial, states_of

log = logging.getLogger(__name__)


class Side(NamedTuple):
    """The phrases that a group of models rests on, in contested examples. Profiles are by label."""

    name: str
    models: int
    agreement: dict[str, dict[str, float]]
    profiles: dict[str, dict[str, float]]
    attributes: dict[str, tuple[float, float]]


class PhraseComparison(NamedTuple):
    """The validation examples, how many are contested and are switches too, and both sides."""

    examples: int
    contested: int
    switches: int
    sides: list[Side]


def compare_phrases(trials: Sequence[Trial]) -> PhraseComparison | None:
    """Compare the phrases, if the study asks and each side has two finished runs with phrases."""
    study = trials[0].study
    if study.agreement is None:
        return None
    ((factor, baseline),) = study.baseline.items()
    others = " + ".join(level for level in study.grid[factor] if level != baseline)
    groups: dict[str, list[Model]] = {others: [], baseline: []}
    for trial, state in zip(trials, states_of(trials), strict=True):
        if trial.run and state == "finished" and trial.matches(study.agreement):
            path = trial.run.results("validate") / PHRASES_FILE
            own = groups[baseline if trial.levels[factor] == baseline else others]
            own += [read_model(path)] if path.exists() else []
    if min(map(len, groups.values())) < 2:
        log.warning("Phrase agreement needs two finished window models on each side.")
        return None

    examples, sides = contested(groups[others], groups[baseline]), []
    for name, models in groups.items():
        explained = [model[place] for model in models for place in examples]
        profiles = {
            label: profile([one for one in explained if one.switch == switch])
            for label, switch in (("switch", True), ("no switch", False))
        }
        agreed = agreements(models, examples)
        sides.append(Side(name, len(models), agreed, profiles, rank_attributes(explained)))
    every = shared_examples([*groups[others], *groups[baseline]])
    switches = sum(groups[baseline][0][place].switch for place in examples)
    return PhraseComparison(len(every), len(examples), switches, sides)
