"""Gather a study's scores and phrases, and compare each group of runs with the baseline."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import nan
from statistics import fmean, pstdev
from typing import NamedTuple

from sociolect.errors import closest_match
from sociolect.folders import read_json
from sociolect.prediction.agreement import (
    PHRASE_GROUP_SIZES,
    ModelExplanations,
    agreement_by_set_size,
    agreement_test,
    examples_helped_by_prompts,
    rank_attributes,
    read_explanations,
    shared_examples,
    summarise_influences,
)
from sociolect.results.scores import Score, find_score
from sociolect.runs.folder import BY_STYLE_FILE, PHRASES_FILE, RunFolder
from sociolect.runs.tasks import SWITCH
from sociolect.statistics import SIGNIFICANCE_LEVEL
from sociolect.statistics.ranks import holm_adjust, mann_whitney_p_value
from sociolect.studies.settings import FOLD, STYLE, TableSettings
from sociolect.studies.trials import SCORED_STATES, State, Trial, trial_states

log = logging.getLogger(__name__)

_DEFAULT_SCORES = (
    "accuracy",
    "f1",
    "auc",
    "average_precision",
    "bleu",
    "dist_1",
    "acc",
    "counterfactual_acc",
)
_MIN_MODELS_FOR_AGREEMENT = 2  # on each side


class Outcome(NamedTuple):
    """The result of one run of a study.

    Attributes:
        levels: Its level of each factor of the grid.
        scores: Its scores by `command/name`, such as `test/f1`, with proportions as percentages.
    """

    levels: Mapping[str, str]
    state: State
    scores: Mapping[str, float]
    task: str | None = None
    seed: int = 0


@dataclass
class ScoreSample:
    """The values of one score over the runs of one setting, and their test against the baseline.

    Attributes:
        values: The scores of the runs that learnt something. Only those are tested.
        at_chance: The scores of the runs that are no better than the majority class.
        p: The p-value of a Mann-Whitney U test against the baseline's values.
        corrected_p: That p-value after Holm's correction.
        paper: The published figure for this setting, if the study gives one.
    """

    values: list[float] = field(default_factory=list)
    at_chance: list[float] = field(default_factory=list)
    p: float | None = None
    corrected_p: float | None = None
    paper: float | None = None

    @property
    def reported_values(self) -> list[float]:
        """The runs' scores to average in a table, without those of runs that learnt nothing.

        If every run is no better than the majority class, all their scores are used.
        """
        return self.values or self.at_chance

    @property
    def mean(self) -> float | None:
        """The mean of the score over the runs."""
        return fmean(self.reported_values) if self.reported_values else None

    @property
    def standard_deviation(self) -> float | None:
        """The population standard deviation over the runs, as in Ostapenko et al. (2022)."""
        return pstdev(self.reported_values) if self.reported_values else None

    @property
    def is_significant(self) -> bool:
        """Whether the score differs significantly from the baseline's, after Holm's correction."""
        return self.corrected_p is not None and self.corrected_p < SIGNIFICANCE_LEVEL


@dataclass
class Row:
    """A row of a study's results table: the runs with the same level of each of its factors.

    Attributes:
        states: How many of its runs are in each state.
        samples: The runs' values of each score.
        baseline: The row that it is tested against, if any.
    """

    levels: tuple[str, ...]
    states: Counter[State]
    samples: dict[str, ScoreSample]
    baseline: "Row | None" = None

    def __str__(self) -> str:
        return ", ".join(self.levels) or "all runs"


class Comparison(NamedTuple):
    """The content of one of a study's tables: some scores for each combination of some factors."""

    name: str
    title: str
    factors: Sequence[str]
    scores: Sequence[str]
    rows: list[Row]
    task: str | None

    @property
    def main_scores(self) -> Sequence[str]:
        """The scores on the test data or, if there are none, all the scores."""
        test_scores = [score for score in self.scores if score.startswith("test/")]
        return test_scores or self.scores

    def definition(self, score: str) -> Score:
        """Return the title, unit and direction of a score such as `test/f1`."""
        return _define_score(score, self.task)

    def heading(self, score: str) -> str:
        """Return the name in words of a score such as `validate/f1`: "validation F1"."""
        command = score.partition("/")[0].replace("validate", "validation")
        return f"{command} {self.definition(score).title}"


def _define_score(score: str, task: str | None) -> Score:
    """Look up a score named as `command/key` in the task's table of scores."""
    _, _, key = score.partition("/")
    return find_score(key, task)


def compare_study_tables(trials: Sequence[Trial]) -> list[Comparison]:
    """Compute each results table in a study's settings, or a default table if it lists none."""
    study = trials[0].study
    states = trial_states(trials)
    run_outcomes = list(map(read_outcome, trials, states))
    tables = study.tables or {"scores": _default_table(study.evaluate, run_outcomes)}
    results = []
    for name, table in tables.items():
        row_factors = table.by or []
        outcomes = run_outcomes
        if STYLE in row_factors and STYLE not in study.grid:
            outcomes = []
            for trial, state in zip(trials, states, strict=True):
                outcomes += _read_outcomes_by_style(trial, state)
        if FOLD in study.grid and FOLD not in row_factors and FOLD not in table.only:
            outcomes = _average_over_folds(outcomes)
        results.append(compare(name, table, outcomes, study.baseline))
    return results


def _default_table(commands: Sequence[str], outcomes: Sequence[Outcome]) -> TableSettings:
    """Return the settings of the default results table, for a study that defines none.

    Its columns are the standard scores, such as `test/f1`, that at least one run has.
    """
    available = {score for outcome in outcomes for score in outcome.scores}
    candidates = [f"{command}/{key}" for command in commands for key in _DEFAULT_SCORES]
    return TableSettings([score for score in candidates if score in available])


def _average_over_folds(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """Merge the folds of each setting and seed into one outcome, with their mean scores.

    It has scores only once every fold has them, and takes the state of its least successful fold.
    """
    folds_by_run: dict[str, list[Outcome]] = defaultdict(list)
    for outcome in outcomes:
        levels = {factor: level for factor, level in outcome.levels.items() if factor != FOLD}
        folds_by_run[repr((levels, outcome.seed))].append(outcome._replace(levels=levels))
    averaged = []
    for folds in folds_by_run.values():
        shared_scores = set.intersection(*(set(fold.scores) for fold in folds))
        means = {score: fmean(fold.scores[score] for fold in folds) for score in shared_scores}
        unscored = [fold for fold in folds if fold.state not in SCORED_STATES]
        at_chance = [fold for fold in folds if fold.state == "at chance"]
        least_successful = (unscored or at_chance or folds)[0]
        averaged.append(least_successful._replace(scores=means))
    return averaged


def compare(
    name: str, table: TableSettings, outcomes: Sequence[Outcome], baseline: Mapping[str, str]
) -> Comparison:
    """Group runs' results into the rows of one table, and test each row against its baseline.

    `baseline` maps some factors to their baseline level. A row is tested against the row that has
    those levels and is otherwise the same. `table.by` names the factors that define the rows,
    `table.merge` combines levels, and `table.paper` has published scores to show beside them.
    """
    factors = list(outcomes[0].levels) if table.by is None else table.by
    merged_names = {level: label for label, levels in table.merge.items() for level in levels}
    rows = _group_into_rows(table, outcomes, factors, merged_names)
    _warn_of_unknown_scores(name, table, outcomes)

    baseline_levels = {factor: merged_names.get(level, level) for factor, level in baseline.items()}
    for levels, row in rows.items():
        baseline_key = tuple(
            baseline_levels.get(factor, level)
            for factor, level in zip(factors, levels, strict=True)
        )
        if baseline_key != levels:
            row.baseline = rows.get(baseline_key)
        for score, published in zip(table.scores, table.paper.get(str(row), []), strict=False):
            row.samples[score].paper = published
    _test_against_baselines(list(rows.values()))
    return Comparison(
        name=name,
        title=table.title or "Scores",
        factors=factors,
        scores=table.scores,
        rows=list(rows.values()),
        task=next((outcome.task for outcome in outcomes if outcome.task), None),
    )


def _group_into_rows(
    table: TableSettings,
    outcomes: Sequence[Outcome],
    factors: Sequence[str],
    merged_names: Mapping[str, str],
) -> dict[tuple[str, ...], Row]:
    """Collect the outcomes that a table includes into rows, by their levels of `factors`.

    `merged_names` gives the shared name of the levels that the table merges into one.
    """
    rows: dict[tuple[str, ...], Row] = {}
    for outcome in outcomes:
        if any(outcome.levels[factor] not in allowed for factor, allowed in table.only.items()):
            continue
        levels = [outcome.levels[factor] for factor in factors]
        key = tuple(merged_names.get(level, level) for level in levels)
        if key not in rows:
            rows[key] = Row(key, Counter(), {score: ScoreSample() for score in table.scores})
        rows[key].states[outcome.state] += 1
        for score, sample in rows[key].samples.items():
            if score not in outcome.scores:
                continue
            if outcome.state == "at chance":
                sample.at_chance.append(outcome.scores[score])
            else:
                sample.values.append(outcome.scores[score])
    return rows


def _warn_of_unknown_scores(name: str, table: TableSettings, outcomes: Sequence[Outcome]) -> None:
    """Log a warning for each score of a table that no run has, once any run has scores."""
    available = {score for outcome in outcomes for score in outcome.scores}
    for score in table.scores:
        if available and score not in available:
            closest = closest_match(score, available)
            log.warning(f"tables.{name}: no run has {score}. Closest: {closest}.")


def _test_against_baselines(rows: Sequence[Row]) -> None:
    """Set each score's Mann-Whitney p-value, and Holm's correction of it over all the rows."""
    tested = []
    p_values = []
    for row in rows:
        for score, sample in row.samples.items():
            if row.baseline and sample.values and row.baseline.samples[score].values:
                tested.append(sample)
                p_values.append(
                    mann_whitney_p_value(sample.values, row.baseline.samples[score].values)
                )
    for sample, p, corrected in zip(tested, p_values, holm_adjust(p_values), strict=True):
        sample.p = p
        sample.corrected_p = corrected


def read_outcome(trial: Trial, state: State) -> Outcome:
    """Read the scores of one run of a study into an `Outcome`; an unfinished run has none."""
    scores = {}
    if trial.run and state in SCORED_STATES:
        for command, values in trial.run.metrics().items():
            for key, value in values.items():
                scores[f"{command}/{key}"] = value
    return _build_outcome(trial, trial.levels, state, scores)


def _read_outcomes_by_style(trial: Trial, state: State) -> list[Outcome]:
    """Read a generator run's scores separately for each style, as one `Outcome` each.

    A run with no scores by style gives a single outcome with no scores.
    """
    scores_by_style: dict[str, dict[str, float | None]] = defaultdict(dict)
    if trial.run and state in SCORED_STATES:
        for command in trial.study.evaluate:
            for style, scores in _read_style_scores(trial.run, command):
                scores_by_style[style].update(scores)
    if not scores_by_style:
        scores_by_style[""] = {}
    return [
        _build_outcome(trial, {**trial.levels, STYLE: style}, state, scores)
        for style, scores in scores_by_style.items()
    ]


def _read_style_scores(
    run: RunFolder, command: str
) -> Iterator[tuple[str, dict[str, float | None]]]:
    """Yield each style's code and its scores, from one evaluation of a generator."""
    path = run.results_folder_for(command) / BY_STYLE_FILE
    if not path.exists():
        return
    stored = read_json(path)
    for index, style in enumerate(stored["styles"]):
        scores = {key: values[index] for key, values in stored["model"].items()}
        scores.pop("cross_pwr_20", None)
        for code, recall in zip(stored["pivots_of"], scores.pop("cross_pwr"), strict=True):
            scores[f"pwr_of_{code}"] = recall
        yield style["code"], {f"{command}/{key}": value for key, value in scores.items()}


def _build_outcome(
    trial: Trial, levels: Mapping[str, str], state: State, scores: Mapping[str, float | None]
) -> Outcome:
    """Build the `Outcome` of one run of a study, converting proportions to percentages.

    Other scores stay as logged, and those that are None are dropped.
    """
    task = trial.run.task.name if trial.run else None
    scaled_scores = {}
    for score, value in scores.items():
        if value is not None:
            is_share = _define_score(score, task).unit == "share"
            scaled_scores[score] = 100 * value if is_share else value
    return Outcome(levels, state, scaled_scores, task, trial.seed)


class Side(NamedTuple):
    """A summary of the phrases that one group of models relies on: the baselines, or the others.

    It covers the examples that most baseline models get wrong and most others get right. A phrase
    is influential if removing it is estimated to flip the prediction.

    Attributes:
        agreement: How far its models agree on sets of one, two and three influential phrases.
        influences: The phrases' language and distance from the point of prediction, for examples
            with and without a code-switch.
        attribute_ranks: For each speaker attribute, the shares of the prompts in which it ranks
            first, and in which it flips the prediction.
    """

    name: str
    n_models: int
    agreement: dict[str, dict[str, float]]
    influences: dict[str, dict[str, float]]
    attribute_ranks: dict[str, tuple[float, float]]


class PhraseComparison(NamedTuple):
    """A comparison of the phrases that the baseline's models and the other models rely on.

    Attributes:
        n_examples: The number of validation examples.
        n_contested: How many of them most baseline models get wrong, and most others right.
        n_switches: How many of those are switches, if the models predict switches.
        sides: The other models, and then the baseline's.
        tests: For sets of one, two and three phrases: how much more the other models agree on them
            than the baseline's do, and its p-value. Both are NaN where a side has no agreement to
            show.
    """

    n_examples: int
    n_contested: int
    n_switches: int | None
    sides: list[Side]
    tests: dict[str, tuple[float, float]]


def compare_phrases(trials: Sequence[Trial]) -> PhraseComparison | None:
    """Compare the phrases that the baseline's models rely on with those of the other models.

    Return None unless the study sets `agreement`, and both groups have two finished runs that saved
    their influential phrases.
    """
    study = trials[0].study
    if study.agreement is None:
        return None
    ((factor, baseline_level),) = study.baseline.items()
    other_levels = [level for level in study.grid[factor] if level != baseline_level]
    compared = [
        trial
        for trial, state in zip(trials, trial_states(trials), strict=True)
        if state in SCORED_STATES and trial.matches(study.agreement)
    ]
    baseline_trials = [trial for trial in compared if trial.levels[factor] == baseline_level]
    other_trials = [trial for trial in compared if trial.levels[factor] != baseline_level]
    other_name, other_models = _read_side(" + ".join(other_levels), other_trials)
    baseline_name, baseline_models = _read_side(baseline_level, baseline_trials)
    if min(len(other_models), len(baseline_models)) < _MIN_MODELS_FOR_AGREEMENT:
        log.warning("Phrase agreement needs two finished window models on each side.")
        return None

    is_switch_task = any(trial.run and trial.run.task is SWITCH for trial in trials)
    contested = examples_helped_by_prompts(other_models, baseline_models)
    sides = []
    for name, models in ((other_name, other_models), (baseline_name, baseline_models)):
        predictions = [model[example] for model in models for example in contested]
        influences = {}
        if is_switch_task:
            for label, is_switch in (("switch", True), ("no switch", False)):
                matching = [example for example in predictions if example.switch == is_switch]
                influences[label] = summarise_influences(matching)
        agreement = agreement_by_set_size(models, contested)
        sides.append(Side(name, len(models), agreement, influences, rank_attributes(predictions)))

    n_switches = None
    if is_switch_task:
        n_switches = sum(baseline_models[0][example].switch for example in contested)
    tests = dict.fromkeys(PHRASE_GROUP_SIZES, (nan, nan))
    for group, size in PHRASE_GROUP_SIZES.items():
        if all(side.agreement[group]["examples"] for side in sides):
            tests[group] = agreement_test(other_models, baseline_models, size)
    return PhraseComparison(
        n_examples=len(shared_examples([*other_models, *baseline_models])),
        n_contested=len(contested),
        n_switches=n_switches,
        sides=sides,
        tests=tests,
    )


def _read_side(name: str, trials: Sequence[Trial]) -> tuple[str, list[ModelExplanations]]:
    """Load the saved phrase explanations of one group of runs: the baseline's, or the others.

    Return the group's display name, and each model's explanations. Runs that are no better than the
    majority class are used only if too few others finished, and the name then says so.
    """
    successful = [trial for trial in trials if trial.state == "finished"]
    if len(successful) >= _MIN_MODELS_FOR_AGREEMENT:
        trials = successful
    elif len(successful) < len(trials):
        name = f"{name} ({len(trials) - len(successful)} at chance)"
    paths = [
        trial.run.results_folder_for("validate") / PHRASES_FILE for trial in trials if trial.run
    ]
    return name, [read_explanations(path) for path in paths if path.exists()]
