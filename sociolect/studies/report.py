"""Put a study's results into tables and sentences."""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import isnan
from pathlib import Path

from sociolect.errors import format_list
from sociolect.results.scores import find_score
from sociolect.results.summary import Summary
from sociolect.results.tables import (
    Cell,
    FormattedNumber,
    Table,
    formatted_number_cell,
    number_cell,
    p_value_cell,
    percent_cell,
)
from sociolect.results.wording import p_text
from sociolect.runs.failed_fits import FAILED_FIT
from sociolect.statistics import SIGNIFICANCE_LEVEL
from sociolect.statistics.ranks import min_mann_whitney_p_value
from sociolect.studies.comparison import (
    Comparison,
    PhraseComparison,
    Row,
    ScoreSample,
    compare_phrases,
    compare_study_tables,
    read_outcome,
)
from sociolect.studies.folds import (
    POOLED_TABLE_NOTE,
    PooledScores,
    pool_folds,
    pooled_findings,
    pooled_table,
)
from sociolect.studies.guesses import guesses_table
from sociolect.studies.settings import FOLD
from sociolect.studies.trials import SCORED_STATES, SKIP_REASON, State, Trial, trial_states

MEANS_TABLE_NOTE = (
    "Mean ± population standard deviation over runs, with shares in %. * differs from the baseline "
    f"at p < {SIGNIFICANCE_LEVEL}, by Mann-Whitney U with Holm's correction over the table."
)
_MAX_NAMED_SETTINGS = 6  # in one sentence
_MAX_NAMED_POOLED_SETTINGS = 3


class StudyResults:
    """The comparisons of a study's finished runs, as tables and sentences.

    Attributes:
        states: Each trial's state, in the order of `trials`.
        comparisons: One for each of the study's tables. The first is the main one.
        phrases: The agreement between seeds on influential phrases, if the study asks for it.
        pooled: Each setting's scores over all the folds together, if the study has folds.
    """

    def __init__(self, trials: Sequence[Trial]) -> None:
        self.trials = trials
        self.states = trial_states(trials)
        self.comparisons = compare_study_tables(trials)
        self.phrases = compare_phrases(trials)
        self.pooled = pool_folds(trials, self.states)
        self._guesses = guesses_table(trials, self.states)

    def save(self, folder: Path) -> None:
        """Write every table of the study into a folder."""
        tables = [*self.at_chance_tables(), *self.phrase_tables(), self.runs_table()]
        for comparison in self.comparisons:
            tables.append(mean_scores_table(comparison).with_notes(MEANS_TABLE_NOTE))
            tables.append(statistics_table(comparison))
        tables += self.prediction_tables()
        for table in tables:
            table.save(folder)

    def main_table(self) -> Table:
        """Return the study's main results table.

        That is the scores pooled over cross-validation folds if there are folds, and otherwise the
        first table of means over runs.
        """
        if self.pooled:
            return self._pooled_table()
        return mean_scores_table(self.comparisons[0]).with_notes(MEANS_TABLE_NOTE)

    def _pooled_table(self) -> Table:
        factors = [name for name in self.trials[0].levels if name != FOLD]
        return pooled_table(factors, self.pooled).with_notes(POOLED_TABLE_NOTE)

    def prediction_tables(self) -> list[Table]:
        """Return the tables of scores pooled over folds, and of constant-guess baselines.

        An empty table is left out.
        """
        return [table for table in (self._pooled_table(), self._guesses) if table.rows]

    def at_chance_tables(self) -> list[Table]:
        """Return a table of the runs that did no better than the majority class, if any."""
        comparison = self.comparisons[0]
        rows: list[list[Cell]] = []
        for trial, state in zip(self.trials, self.states, strict=True):
            if state == "at chance":
                scores = read_outcome(trial, state).scores
                cells = [number_cell(scores.get(score), ".1f") for score in comparison.scores]
                rows.append([*trial.levels.values(), trial.seed, *cells])
        if not rows:
            return []
        name_columns = [*self.trials[0].levels, "seed"]
        columns = [*name_columns, *map(comparison.heading, comparison.scores)]
        title = "Runs that ended not significantly better than the majority class, with shares in %"
        return [Table("at-chance", title, columns, rows, names=len(name_columns))]

    def at_chance_finding(self) -> str:
        """Say how many runs did no better than the majority class, and how tables treat them."""
        finding = (
            f"{self.states.count('at chance')} of {len(self.trials)} runs ended at chance: not "
            "significantly better than the majority class on the validation data. They are in no "
            "test between seeds, and in a mean only where a row has no other run."
        )
        if self.pooled:
            finding += " The scores over all the folds together include them."
        return finding

    def runs_table(self) -> Table:
        """Tabulate each run's state, with the reason if it failed or was skipped."""
        rows: list[tuple[Cell, ...]] = []
        for trial, state in zip(self.trials, self.states, strict=True):
            reason = ""
            if state == "failed":
                reason = trial.failure_file.read_text("utf-8")
            elif state == "skipped":
                reason = SKIP_REASON
            rows.append((*trial.levels.values(), trial.seed, state, reason))
        name_columns = (*self.trials[0].levels, "seed")
        columns = (*name_columns, "state", "reason")
        return Table("runs", "How far each run has got", columns, rows, names=len(name_columns))

    def phrase_tables(self) -> list[Table]:
        """Return the tables on which phrases and speaker attributes the models rely on.

        They include how far the models agree on those phrases. There are none unless the study
        compares phrases.
        """
        if not self.phrases:
            return []
        tables = [
            _agreement_table(self.phrases),
            _agreement_test_table(self.phrases),
            _influence_table(self.phrases),
            _attribute_rank_table(self.phrases),
        ]
        return [table for table in tables if table.rows]

    def warnings(self) -> list[str]:
        """Return the runs' warnings about their scores, without duplicates."""
        prefix = "In a single fold: " if self.pooled else ""
        runs = [trial.run for trial in self.trials if trial.run]
        warnings = dict.fromkeys(warning for run in runs for warning in run.warnings())
        # The findings already count the fits that failed.
        return [prefix + warning for warning in warnings if warning != FAILED_FIT]

    def summary(self) -> Summary:
        """Summarise which setting is best, whether that is significant, and the runs' progress."""
        study = self.trials[0].study
        factors = " and ".join(name for name in study.grid if name != FOLD)
        question = "How good is the model?"
        if factors:
            question = f"What difference does the {factors} make?"
        if self.pooled:
            lines = list(_pooled_summary(self.pooled))
        else:
            lines = list(_comparison_findings(self.comparisons[0], n_scores=1))
        lines.append(self._progress())
        n_at_chance = self.states.count("at chance")
        if n_at_chance:
            lines.append(f"{n_at_chance} of those ended at chance.")
        return Summary(question, lines, study.title)

    def _progress(self) -> str:
        """Say how many runs finished, and how many are in each other state."""
        n_finished = sum(state in SCORED_STATES for state in self.states)
        clauses = [f"{n_finished} of {len(self.trials)} runs finished"]
        for state, count in Counter(self.states).items():
            if state not in SCORED_STATES:
                clauses.append(f"{count} {state}")
        return "; ".join(clauses) + "."

    def findings(self) -> list[str]:
        """Return sentences on the study's progress, its scores, and agreement on key phrases."""
        findings = [self._progress()]
        if "at chance" in self.states:
            findings.append(self.at_chance_finding())
        if "on other data" in self.states:
            findings.append("Runs that were trained on other data than the rest are in no table.")
        if "skipped" in self.states:
            findings.append(f"The skipped runs are no ablations: {SKIP_REASON}")
        if self.pooled:
            findings += pooled_findings(self.pooled)
        else:
            findings += _comparison_findings(self.comparisons[0], n_scores=2)
        gains = [gain for cell in self.pooled for gain in cell.gains.values()]
        if any(gain.p >= SIGNIFICANCE_LEVEL and (gain.low > 0 or gain.high < 0) for gain in gains):
            findings.append(
                "A difference whose interval leaves out 0 is not significant here unless its p is, "
                "since only p allows for the number of tests."
            )
        if self.phrases:
            findings += _agreement_findings(self.phrases)
        return findings


def _pooled_summary(cells: Sequence[PooledScores]) -> Iterator[str]:
    """Yield sentences on the best setting over all folds, and on differences from the baseline."""
    key = next(iter(cells[0].scores))
    title = find_score(key, cells[0].task.name).title
    best = max(cells, key=lambda cell: cell.scores[key].value)
    value = 100 * best.scores[key].value
    yield f'Over all the folds, the best test {title} is that of "{best}", at {value:.1f}.'
    tested = [cell for cell in cells if key in cell.gains and not isnan(cell.gains[key].p)]
    significant = [
        f'"{cell}" is {"higher" if cell.gains[key].value > 0 else "lower"}'
        for cell in tested
        if cell.gains[key].p < SIGNIFICANCE_LEVEL
    ]
    if significant:
        differences = format_list(significant, _MAX_NAMED_POOLED_SETTINGS, "; ")
        yield f"These differ significantly from the baseline: {differences}."
    elif tested:
        yield f"No difference from the baseline in {title} is significant."


def mean_scores_table(comparison: Comparison) -> Table:
    """Tabulate each setting's mean scores and standard deviations, as a paper would."""
    columns = [*comparison.factors, "runs"]
    lines: list[list[Cell]] = [[*row.levels, _format_run_count(row)] for row in comparison.rows]
    for score in comparison.scores:
        samples = [row.samples[score] for row in comparison.rows]
        largest_mean = max((abs(sample.mean or 0) for sample in samples), default=0)
        has_paper_figures = any(sample.paper is not None for sample in samples)
        columns.append(comparison.heading(score))
        if has_paper_figures:
            columns.append(f"paper's {comparison.heading(score)}")
        for line, sample in zip(lines, samples, strict=True):
            line.append(_format_mean(sample, largest_mean))
            if has_paper_figures:
                line.append(number_cell(sample.paper, "g"))
    title = comparison.title
    if title == "Scores":
        title = "The mean of each setting's runs, with shares in %"
    table = Table(comparison.name, title, columns, lines, names=len(comparison.factors))
    return table.with_even_decimals()


def statistics_table(comparison: Comparison) -> Table:
    """Tabulate each score of each setting on a line of its own, with its p-values."""
    counted_states: list[State] = ["failed"]
    if any(row.states["at chance"] for row in comparison.rows):
        counted_states.append("at chance")
    lines: list[list[Cell]] = []
    for row in comparison.rows:
        state_counts = [row.states[state] for state in counted_states]
        for score, sample in row.samples.items():
            line: list[Cell] = [*row.levels, score, len(sample.values), *state_counts]
            line += [sample.mean, sample.standard_deviation]
            line += [p_value_cell(sample.p), p_value_cell(sample.corrected_p), sample.paper]
            lines.append(line)
    name_columns = (*comparison.factors, "score")
    columns = (*name_columns, "runs", *counted_states, "mean", "deviation", "p", "Holm p", "paper")
    title = f"{comparison.title}: tests against the baseline, with shares in %"
    return Table(f"{comparison.name}-statistics", title, columns, lines, names=len(name_columns))


def _format_run_count(row: Row) -> FormattedNumber:
    """Format a row's number of finished runs and of any others, as "5, 1 failed"."""
    parts = [str(row.states["finished"])]
    parts += [f"{count} {state}" for state, count in row.states.items() if state != "finished"]
    return FormattedNumber(", ".join(parts))


def _format_mean(sample: ScoreSample, largest_mean: float = 0) -> FormattedNumber | None:
    """Format a mean and its standard deviation, with a star if it differs from the baseline's.

    The number of decimals suits `largest_mean`, the largest in the same column.
    """
    if sample.mean is None:
        return None
    magnitude = max(largest_mean, abs(sample.mean))
    if magnitude < 1:
        decimals = 3
    elif magnitude < 10:
        decimals = 2
    else:
        decimals = 1
    text = f"{sample.mean:.{decimals}f}"
    has_several_runs = len(sample.reported_values) > 1
    if has_several_runs:
        text += f" ± {sample.standard_deviation:.{max(decimals, 2)}f}"
    if sample.is_significant:
        return FormattedNumber(f"{text}*")
    return FormattedNumber(text) if has_several_runs else formatted_number_cell(sample.mean, text)


def _comparison_findings(comparison: Comparison, n_scores: int) -> Iterator[str]:
    """Yield sentences on the best and worst settings, and on differences from the baseline.

    Settings are ranked by each of the first `n_scores` main scores.
    """
    for score in comparison.main_scores[:n_scores]:
        yield from _ranking_finding(comparison, score)
    yield from _significance_finding(comparison)


def _ranking_finding(comparison: Comparison, score: str) -> Iterator[str]:
    """Yield a sentence on the settings with the best and worst mean, if several have the score."""
    rows = [row for row in comparison.rows if row.samples[score].reported_values]
    if len(rows) < 2:
        return
    rows.sort(key=lambda row: row.samples[score].mean or 0)
    lowest = _describe_mean(rows[0], rows, score)
    highest = _describe_mean(rows[-1], rows, score)
    title = comparison.heading(score)
    better = comparison.definition(score).better
    mean = rows[0].samples[score].mean
    if mean is not None and mean == rows[-1].samples[score].mean:
        yield f"Every setting has a mean {title} of {_format_mean(ScoreSample([mean]))}."
    elif not better:
        yield f"The highest mean {title} is that of {highest}, and the lowest that of {lowest}."
    elif better == "lower":
        yield f"The best mean {title} is that of {lowest}, and the worst that of {highest}."
    else:
        yield f"The best mean {title} is that of {highest}, and the worst that of {lowest}."


def _describe_mean(row: Row, rows: Sequence[Row], score: str) -> str:
    """Format a results row's settings and its mean score, as `"a" and "b", at 70.0`.

    Every one of `rows` with the same mean is named.
    """
    sample = row.samples[score]
    names = [f'"{other}"' for other in rows if other.samples[score].mean == sample.mean]
    # Tied rows share a mean, but not a standard deviation.
    values = sample.reported_values if len(names) == 1 else [sample.mean or 0]
    mean = _format_mean(ScoreSample(values))
    return f"{format_list(names, _MAX_NAMED_SETTINGS, ' and ')}, at {mean}"


def _significance_finding(comparison: Comparison) -> Iterator[str]:
    """Yield a sentence on which scores differ significantly from the baseline, if any is tested."""
    significant = []
    least_p_values = []
    for row in comparison.rows:
        for score, sample in row.samples.items():
            if not row.baseline or sample.p is None:
                continue
            baseline = row.baseline.samples[score]
            least_p_values.append(
                min_mann_whitney_p_value(len(sample.values), len(baseline.values))
            )
            if sample.is_significant:
                direction = "higher" if (sample.mean or 0) > (baseline.mean or 0) else "lower"
                significant.append(f"{row} in {comparison.heading(score)} is {direction}")
    if significant:
        differences = format_list(significant, _MAX_NAMED_SETTINGS, "; ")
        yield f"These differ significantly from the baseline: {differences}."
    elif least_p_values:
        finding = "No difference from the baseline is significant."
        least_corrected_p = len(least_p_values) * min(least_p_values)
        if least_corrected_p >= SIGNIFICANCE_LEVEL:
            finding += " With so few seeds, none could be."
        yield finding


def _agreement_findings(phrases: PhraseComparison) -> Iterator[str]:
    """Yield sentences on how far models agree on which single phrases are influential.

    There is a sentence on the agreement among the baseline models, one on that among the other
    models, and one that tests the difference. A phrase is influential if removing it is estimated
    to flip the prediction.
    """
    for side in phrases.sides:
        singles = side.agreement["singles"]
        if singles["examples"]:
            yield (
                f'For "{side.name}", agreement on single phrases is {singles["mean"]:.0%}, '
                f"where chance for {side.n_models} models is {singles['chance']:.0%}."
            )
    lead, p = phrases.tests["singles"]
    if isnan(p):
        return
    if p >= SIGNIFICANCE_LEVEL:
        verdict = "don't agree significantly more"
    elif lead > 0:
        verdict = "agree more"
    else:
        verdict = "agree less"
    first, second = phrases.sides
    yield f'On single phrases, "{first.name}" {verdict} than "{second.name}" ({p_text(p)}).'


def _agreement_table(phrases: PhraseComparison) -> Table:
    """Tabulate how far models agree on sets of one, two and three influential phrases.

    The baseline's models and the others have separate rows. A phrase is influential if removing it
    is estimated to flip the prediction.
    """
    rows: list[list[Cell]] = []
    for side in phrases.sides:
        for group, agreement in side.agreement.items():
            shares = [
                number_cell(percent_cell(agreement[key])) for key in ("mean", "deviation", "chance")
            ]
            rows.append([side.name, group, *shares, agreement["examples"], agreement["left out"]])
    title = (
        f"Agreement on phrases, in %, on the {phrases.n_contested:,} contested of "
        f"{phrases.n_examples:,} validation examples"
    )
    if phrases.n_switches is not None:
        title += f" ({phrases.n_switches:,} are switches)"
    columns = ["models", "groups", "agreement", "deviation", "chance", "examples", "left out"]
    return Table("agreement", title, columns, rows, names=2)


def _agreement_test_table(phrases: PhraseComparison) -> Table:
    """Tabulate how much more non-baseline models agree on influential phrases than baselines do.

    Each size of phrase set has a row, with the difference and its p-value. A phrase is influential
    if removing it is estimated to flip the prediction.
    """
    rows = [
        (set_size, percent_cell(agreement_difference), p_value_cell(p))
        for set_size, (agreement_difference, p) in phrases.tests.items()
    ]
    non_baseline_name = phrases.sides[0].name
    title = f'How much more the models of "{non_baseline_name}" agree than the others, in points'
    note = (
        "The test is on a sample of all the validation examples, and not only the contested ones. "
        "There is none where a side has no agreement to show."
    )
    return Table("agreement-test", title, ["groups", "lead", "p"], rows, notes=[note])


def _influence_table(phrases: PhraseComparison) -> Table:
    """Tabulate influential phrases' language, and their distance from the possible switch point.

    A phrase is influential if removing it is estimated to flip the prediction.
    """
    languages = ("same", "other", "mixed", "unclear")
    rows: list[list[Cell]] = []
    for side in phrases.sides:
        for label, influences in side.influences.items():
            shares = [number_cell(percent_cell(influences[language])) for language in languages]
            distance = number_cell(influences["distance"])
            rows.append([side.name, label, influences["phrases"], *shares, distance])
    title = "Influential phrases: % in the language in use, and median words to the boundary"
    columns = ["models", "truth", "phrases", *languages, "distance"]
    return Table("influences", title, columns, rows, names=2)


def _attribute_rank_table(phrases: PhraseComparison) -> Table:
    """Tabulate how often each speaker attribute matters most, and flips the prediction."""
    rows: list[list[Cell]] = []
    for side in phrases.sides:
        for attribute, (top, flips) in side.attribute_ranks.items():
            rows.append(
                [
                    side.name,
                    attribute,
                    number_cell(percent_cell(top)),
                    number_cell(percent_cell(flips)),
                ]
            )
    title = "Speaker attributes: % of prompts where each matters most, and flips the prediction"
    return Table("attribute-ranks", title, ["models", "attribute", "top", "flips"], rows, names=2)
