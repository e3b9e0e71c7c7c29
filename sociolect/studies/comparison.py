"""Gather a study's scores and phrases, and set each group of runs beside the baseline."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from math import nan
from statistics import fmean, pstdev
from typing import NamedTuple

from sociolect.errors import closest_match
from sociolect.folders import read_json
from sociolect.prediction.agreement import (
    PHRASE_GROUP_SIZES,
    ModelExplanations,
    agreement_test,
    agreements,
    contested_examples,
    rank_attributes,
    read_explanations,
    shared_examples,
    summarise_influences,
)
from sociolect.results.scores import Score, find_score
from sociolect.runs.folder import BY_STYLE_FILE, PHRASES_FILE, RunFolder
from sociolect.runs.tasks import SWITCH
from sociolect.statistics.ranks import holm, mann_whitney
from sociolect.studies.settings import FOLD, STYLE, TableSettings
from sociolect.studies.trials import SCORED_STATES, State, Trial, trial_states

log = logging.getLogger(__name__)

_USUAL = (
    "accuracy",
    "f1",
    "auc",
    "average_precision",
    "bleu",
    "dist_1",
    "acc",
    "counterfactual_acc",
)


class Outcome(NamedTuple):
    """A run's levels, its state, its scores by `command/name` with shares in %, and its task."""

    levels: Mapping[str, str]
    state: State
    scores: Mapping[str, float]
    task: str | None = None
    seed: int = 0


@dataclass
class Spread:
    """One score of one row's runs, its p against the baseline, and the paper's figure.

    Attributes:
        values: The scores of the runs that learnt something. Only those are tested.
        at_chance: The scores of the runs that are no better than the majority class.
    """

    values: list[float] = field(default_factory=list)
    at_chance: list[float] = field(default_factory=list)
    p: float | None = None
    corrected: float | None = None
    paper: float | None = None

    @property
    def shown(self) -> list[float]:
        """The scores that a table sums up: those at chance only if the row has no others."""
        return self.values or self.at_chance

    @property
    def mean(self) -> float | None:
        """The mean over the runs."""
        return fmean(self.shown) if self.shown else None

    @property
    def deviation(self) -> float | None:
        """The population standard deviation over the runs, as in the code-switching paper."""
        return pstdev(self.shown) if self.shown else None


@dataclass
class Row:
    """The runs that share some levels, and the row that they are tested against, if any."""

    levels: tuple[str, ...]
    states: Counter[State]
    samples: dict[str, Spread]
    baseline: "Row | None" = None

    def __str__(self) -> str:
        return ", ".join(self.levels) or "all runs"


class Comparison(NamedTuple):
    """A table's worth of rows."""

    name: str
    title: str
    factors: Sequence[str]
    scores: Sequence[str]
    rows: list[Row]
    task: str | None

    def kind(self, score: str) -> Score:
        """Look up a score such as `test/f1` in the table of scores."""
        return find_score(score.partition("/")[2], self.task)

    def heading(self, score: str) -> str:
        """Name a score in words, as `validation F1`."""
        command = score.partition("/")[0].replace("validate", "validation")
        return f"{command} {self.kind(score).title}"


def comparisons(trials: Sequence[Trial]) -> list[Comparison]:
    """A study's tables; if it names none, one of the usual scores that its runs have."""
    study = trials[0].study
    states = trial_states(trials)
    whole, tables = list(map(outcome_of, trials, states)), study.tables
    if not tables:
        wanted = (f"{command}/{name}" for command in study.evaluate for name in _USUAL)
        scores = [score for score in wanted if any(score in one.scores for one in whole)]
        tables = {"scores": TableSettings(scores)}
    found = []
    for name, table in tables.items():
        by_style = STYLE in (table.by or []) and STYLE not in study.grid
        outcomes = list(chain(*map(_by_style, trials, states))) if by_style else whole
        if FOLD in study.grid and FOLD not in (*(table.by or []), *table.only):
            outcomes = _over_folds(outcomes)
        found.append(compare(name, table, outcomes, study.baseline))
    return found


def _over_folds(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """One outcome for each seed of each cell, with the mean of its folds once all are finished."""
    alike: dict[str, list[Outcome]] = {}
    for one in outcomes:
        levels = {factor: level for factor, level in one.levels.items() if factor != FOLD}
        alike.setdefault(repr((levels, one.seed)), []).append(one._replace(levels=levels))
    found = []
    for folds in alike.values():
        shared = set.intersection(*({*one.scores} for one in folds))
        means = {name: fmean(one.scores[name] for one in folds) for name in shared}
        unscored = [fold for fold in folds if fold.state not in SCORED_STATES]
        at_chance = [fold for fold in folds if fold.state == "at chance"]
        found.append((unscored or at_chance or folds)[0]._replace(scores=means))
    return found


def compare(
    name: str, table: TableSettings, outcomes: Sequence[Outcome], baseline: Mapping[str, str]
) -> Comparison:
    """Group outcomes into one table's rows. Holm's correction covers all the table's tests."""
    factors = list(outcomes[0].levels) if table.by is None else table.by
    merged = {level: label for label, levels in table.merge.items() for level in levels}
    rows: dict[tuple[str, ...], Row] = {}
    for levels, state, scores, *_ in outcomes:
        if any(levels[factor] not in kept for factor, kept in table.only.items()):
            continue
        key = tuple(merged.get(levels[factor], levels[factor]) for factor in factors)
        row = rows.setdefault(key, Row(key, Counter(), {score: Spread() for score in table.scores}))
        row.states[state] += 1
        for score in scores.keys() & row.samples.keys():
            sample = row.samples[score]
            (sample.at_chance if state == "at chance" else sample.values).append(scores[score])

    known = {score for outcome in outcomes for score in outcome.scores}
    for score in (score for score in table.scores if known and score not in known):
        log.warning(f"tables.{name}: no run has {score}. Closest: {closest_match(score, known)}.")
    against = {factor: merged.get(level, level) for factor, level in baseline.items()}
    for key, row in rows.items():
        other = rows.get(tuple(map(against.get, factors, key)))
        row.baseline = None if other is row else other
        for score, figure in zip(table.scores, table.paper.get(str(row), []), strict=False):
            row.samples[score].paper = figure
    _test(list(rows.values()))
    task = next((outcome.task for outcome in outcomes if outcome.task), None)
    title = table.title or "Scores"
    return Comparison(name, title, factors, table.scores, list(rows.values()), task)


def _test(rows: Sequence[Row]) -> None:
    pairs = [
        (sample, row.baseline.samples[score])
        for row in rows
        for score, sample in row.samples.items()
        if row.baseline and sample.values and row.baseline.samples[score].values
    ]
    ps = [mann_whitney(ours.values, theirs.values) for ours, theirs in pairs]
    for (sample, _), p, corrected in zip(pairs, ps, holm(ps), strict=True):
        sample.p, sample.corrected = p, corrected


def outcome_of(trial: Trial, state: State) -> Outcome:
    """Gather a trial's scores, if it has them all."""
    stored = trial.run.metrics() if trial.run and state in SCORED_STATES else {}
    scores = {f"{command}/{n}": v for command, own in stored.items() for n, v in own.items()}
    return _in_percent(trial, trial.levels, state, scores)


def _by_style(trial: Trial, state: State) -> Iterator[Outcome]:
    """An outcome for each style of a generator, or a single empty one."""
    found: dict[str, dict[str, float | None]] = {}
    if trial.run and state in SCORED_STATES:
        for command in trial.study.evaluate:
            for style, scores in _style_scores(trial.run, command):
                found.setdefault(style, {}).update(scores)
    for style, scores in (found or {"": {}}).items():
        yield _in_percent(trial, {**trial.levels, STYLE: style}, state, scores)


def _style_scores(run: RunFolder, command: str) -> Iterator[tuple[str, dict[str, float | None]]]:
    if not (path := run.results_folder_for(command) / BY_STYLE_FILE).exists():
        return
    stored = read_json(path)
    for place, style in enumerate(stored["styles"]):
        own = {name: values[place] for name, values in stored["model"].items()}
        own.pop("cross_pwr_20", None)
        recalls = zip(stored["pivots_of"], own.pop("cross_pwr"), strict=True)
        own |= {f"pwr_of_{code}": recall for code, recall in recalls}
        yield style["code"], {f"{command}/{name}": score for name, score in own.items()}


def _in_percent(
    trial: Trial, levels: Mapping[str, str], state: State, scores: Mapping[str, float | None]
) -> Outcome:
    """Make a trial's outcome, with each of its task's shares in %, and other scores as logged."""
    task, shown = trial.run.task.name if trial.run else None, {}
    for name, value in scores.items():
        if value is not None:
            is_share = find_score(name.partition("/")[2], task).unit == "share"
            shown[name] = 100 * value if is_share else value
    return Outcome(levels, state, shown, task, trial.seed)


class Side(NamedTuple):
    """The phrases that a group of models rests on, in contested examples. Profiles are by label."""

    name: str
    models: int
    agreement: dict[str, dict[str, float]]
    profiles: dict[str, dict[str, float]]
    attributes: dict[str, tuple[float, float]]


class PhraseComparison(NamedTuple):
    """The validation examples, how many are contested and are switches too, and both sides.

    Attributes:
        tests: For singles, pairs and trios: the first side's lead in agreement, and its p. Both are
            NaN where a side has no agreement to show.
    """

    examples: int
    contested: int
    switches: int | None
    sides: list[Side]
    tests: dict[str, tuple[float, float]]


def compare_phrases(trials: Sequence[Trial]) -> PhraseComparison | None:
    """Compare the phrases, if the study asks and each side has two finished runs with phrases."""
    study = trials[0].study
    if study.agreement is None:
        return None
    ((factor, baseline),) = study.baseline.items()
    others = " + ".join(level for level in study.grid[factor] if level != baseline)
    compared = [
        trial
        for trial, state in zip(trials, trial_states(trials), strict=True)
        if state in SCORED_STATES and trial.matches(study.agreement)
    ]
    baseline_trials = [trial for trial in compared if trial.levels[factor] == baseline]
    other_trials = [trial for trial in compared if trial.levels[factor] != baseline]
    others, other_models = _read_side(others, other_trials)
    baseline, baseline_models = _read_side(baseline, baseline_trials)
    groups = {others: other_models, baseline: baseline_models}
    if min(map(len, groups.values())) < 2:
        log.warning("Phrase agreement needs two finished window models on each side.")
        return None

    of_switches = any(trial.run and trial.run.task is SWITCH for trial in trials)
    examples, sides = contested_examples(groups[others], groups[baseline]), []
    for name, models in groups.items():
        explained = [model[place] for model in models for place in examples]
        profiles = {
            label: summarise_influences([one for one in explained if one.switch == switch])
            for label, switch in (("switch", True), ("no switch", False))
            if of_switches
        }
        agreed = agreements(models, examples)
        sides.append(Side(name, len(models), agreed, profiles, rank_attributes(explained)))
    every = shared_examples([*groups[others], *groups[baseline]])
    switches = sum(groups[baseline][0][place].switch for place in examples) if of_switches else None
    tests = dict.fromkeys(PHRASE_GROUP_SIZES, (nan, nan))
    for name, size in PHRASE_GROUP_SIZES.items():
        if all(side.agreement[name]["examples"] for side in sides):
            tests[name] = agreement_test(groups[others], groups[baseline], size)
    return PhraseComparison(len(every), len(examples), switches, sides, tests)


def _read_side(name: str, trials: Sequence[Trial]) -> tuple[str, list[ModelExplanations]]:
    """Name one side, and read its phrases. Runs at chance count only if it has too few others."""
    learnt = [trial for trial in trials if trial.state == "finished"]
    if len(learnt) >= 2:
        trials = learnt
    elif len(learnt) < len(trials):
        name = f"{name} ({len(trials) - len(learnt)} at chance)"
    paths = [
        trial.run.results_folder_for("validate") / PHRASES_FILE for trial in trials if trial.run
    ]
    return name, [read_explanations(path) for path in paths if path.exists()]
