"""A study's results as tables and sentences."""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import isnan
from pathlib import Path

from sociolect.errors import format_list
from sociolect.results.scores import find_score
from sociolect.results.summary import Summary
from sociolect.results.tables import Cell, Figure, Table, figure, figure_of, p_value, scaled
from sociolect.results.wording import p_text
from sociolect.runs.failed_fits import FAILED_FIT
from sociolect.statistics import LEVEL
from sociolect.statistics.ranks import least_p
from sociolect.studies.comparison import (
    Comparison,
    PhraseComparison,
    Row,
    Spread,
    compare_phrases,
    comparisons,
    outcome_of,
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

KEY = (
    "Mean ± population deviation over runs, with shares in %. * differs from the baseline at "
    f"p < {LEVEL}, by Mann-Whitney U with Holm's correction over the table."
)


class StudyResults:
    """Everything that a study's finished runs show."""

    def __init__(self, trials: Sequence[Trial]) -> None:
        self.trials = trials
        self.states = trial_states(trials)
        self.comparisons = comparisons(trials)
        self.phrases = compare_phrases(trials)
        self.pooled = pool_folds(trials, self.states)
        self._guesses = guesses_table(trials, self.states)

    def save(self, folder: Path) -> None:
        """Write every table."""
        tables = [*self.chance_tables(), *self.phrase_tables(), self.runs()]
        for comparison in self.comparisons:
            tables += [summary_table(comparison).with_notes(KEY), statistics_table(comparison)]
        for table in self.prediction_tables():
            tables.append(with_pooled_key(table))
        for table in tables:
            table.save(folder)

    def chance_tables(self) -> list[Table]:
        """The first table's scores for each run that ended at chance, if there is any."""
        comparison = self.comparisons[0]
        rows: list[list[Cell]] = []
        for trial, state in zip(self.trials, self.states, strict=True):
            if state == "at chance":
                scores = outcome_of(trial, state).scores
                cells = [figure(scores.get(score), ".1f") for score in comparison.scores]
                rows.append([*trial.levels.values(), trial.seed, *cells])
        names = [*self.trials[0].levels, "seed"]
        columns = [*names, *map(comparison.heading, comparison.scores)]
        title = "Runs that ended not significantly better than the majority class, with shares in %"
        return [Table("at-chance", title, columns, rows, len(names))] if rows else []

    def chance_finding(self) -> str:
        """Say how many runs ended at chance, and what the tables do with them."""
        finding = (
            f"{self.states.count('at chance')} of {len(self.trials)} runs ended at chance: not "
            "significantly better than the majority class on the validation data. They are in no "
            "test between seeds, and in a mean only where a row has no other run."
        )
        if self.pooled:
            finding += " The scores over all the folds together include them."
        return finding

    def runs(self) -> Table:
        """Each run's state, and why it failed."""
        rows: list[tuple[Cell, ...]] = []
        for trial, state in zip(self.trials, self.states, strict=True):
            reason = trial.failure_file.read_text("utf-8") if state == "failed" else ""
            reason = SKIP_REASON if state == "skipped" else reason
            rows.append((*trial.levels.values(), trial.seed, state, reason))
        names = (*self.trials[0].levels, "seed")
        return Table(
            "runs", "How far each run has got", (*names, "state", "reason"), rows, len(names)
        )

    def prediction_tables(self) -> list[Table]:
        """The scores over all the folds together, and those of guessing, where there are such."""
        factors = [name for name in self.trials[0].levels if name != FOLD]
        tables = (pooled_table(factors, self.pooled), self._guesses)
        return [table for table in tables if table.rows]

    def phrase_tables(self) -> list[Table]:
        """Agreement, the influential phrases' language and distance, and the attributes' ranks."""
        return list(_phrase_tables(self.phrases)) if self.phrases else []

    def warnings(self) -> list[str]:
        """The runs' reasons to doubt their scores, each once."""
        where = "In a single fold: " if self.pooled else ""
        runs = (trial.run for trial in self.trials if trial.run)
        warnings = dict.fromkeys(warning for run in runs for warning in run.warnings())
        # The findings count the fits that failed.
        return [where + warning for warning in warnings if warning != FAILED_FIT]

    def summary(self) -> Summary:
        """Say in a few short lines which setting is best, and whether that is significant."""
        study = self.trials[0].study
        n_finished = sum(state in SCORED_STATES for state in self.states)
        progress = f"{n_finished} of {len(self.trials)} runs finished"
        if "at chance" in self.states:
            progress += f", and {self.states.count('at chance')} of those ended at chance"
        lines = (
            _pooled_summary(self.pooled) if self.pooled else _differences(self.comparisons[0], 1)
        )
        factors = " and ".join(name for name in study.grid if name != FOLD)
        question = (
            f"What difference does the {factors} make?" if factors else "How good is the model?"
        )
        return Summary(question, [*lines, f"{progress}."], study.title)

    def findings(self) -> list[str]:
        """How far the study is, and what its first table and its phrases show."""
        states = Counter(self.states)
        finished = sum(states[state] for state in SCORED_STATES)
        rest = "".join(
            f"; {n} {state}" for state, n in states.items() if state not in SCORED_STATES
        )
        found = [f"{finished} of {len(self.trials)} runs finished{rest}."]
        if states["at chance"]:
            found.append(self.chance_finding())
        if states["on other data"]:
            found.append("Runs that were trained on other data than the rest are in no table.")
        if states["skipped"]:
            found.append(f"The skipped runs are no ablations: {SKIP_REASON}")
        found += pooled_findings(self.pooled) if self.pooled else _differences(self.comparisons[0])
        gains = [gain for cell in self.pooled for gain in cell.gains.values()]
        if any(gain.p >= LEVEL and (gain.low > 0 or gain.high < 0) for gain in gains):
            found.append(
                "A difference whose interval leaves out 0 is not significant here unless its p is, "
                "since only p allows for the number of tests."
            )
        for side in self.phrases.sides if self.phrases else ():
            if (singles := side.agreement["singles"])["examples"]:
                found.append(
                    f'For "{side.name}", agreement on single phrases is {singles["mean"]:.0%}, '
                    f"where chance for {side.models} models is {singles['chance']:.0%}."
                )
        if self.phrases and not isnan((test := self.phrases.tests["singles"])[1]):
            (lead, p), (first, second) = test, (side.name for side in self.phrases.sides)
            verdict = (
                f"agree {'more' if lead > 0 else 'less'}"
                if p < LEVEL
                else "don't agree significantly more"
            )
            found.append(f'On single phrases, "{first}" {verdict} than "{second}" ({p_text(p)}).')
        return found


def with_pooled_key(table: Table) -> Table:
    """Put the note on how folds are pooled under the table that pools them."""
    return table.with_notes(POOLED_TABLE_NOTE) if table.name == "pooled" else table


def _pooled_summary(cells: Sequence[PooledScores]) -> Iterator[str]:
    """Name the best cell by the first pooled score, and those that differ from the baseline."""
    key = next(iter(cells[0].scores))
    title = find_score(key, cells[0].task.name).title
    best = max(cells, key=lambda cell: cell.scores[key].value)
    value = 100 * best.scores[key].value
    yield f'Over all the folds, the best test {title} is that of "{best}", at {value:.1f}.'
    tested = [cell for cell in cells if key in cell.gains and not isnan(cell.gains[key].p)]
    differing = [
        f'"{cell}" is {"higher" if cell.gains[key].value > 0 else "lower"}'
        for cell in tested
        if cell.gains[key].p < LEVEL
    ]
    if differing:
        yield f"These differ significantly from the baseline: {format_list(differing, 3, '; ')}."
    elif tested:
        yield f"No difference from the baseline in {title} is significant."


def summary_table(comparison: Comparison) -> Table:
    """A line for each row, as in a paper."""
    rows = comparison.rows
    columns = [*comparison.factors, "runs"]
    lines: list[list[Cell]] = [[*row.levels, _count(row)] for row in rows]
    for score in comparison.scores:
        columns.append(comparison.heading(score))
        largest = max((abs(row.samples[score].mean or 0) for row in rows), default=0)
        for line, row in zip(lines, rows, strict=True):
            line.append(_spread(row.samples[score], largest))
        if any(row.samples[score].paper is not None for row in rows):
            columns.append(f"paper's {comparison.heading(score)}")
            for line, row in zip(lines, rows, strict=True):
                line.append(figure(row.samples[score].paper, "g"))
    title = comparison.title
    if title == "Scores":
        title = "The mean of each setting's runs, with shares in %"
    table = Table(comparison.name, title, columns, lines, len(comparison.factors))
    return table.with_even_decimals()


def statistics_table(comparison: Comparison) -> Table:
    """A line for each score of each row, with its tests."""
    counted_states: list[State] = ["failed"]
    if any(row.states["at chance"] for row in comparison.rows):
        counted_states.append("at chance")
    lines: list[list[Cell]] = []
    for row in comparison.rows:
        for score, sample in row.samples.items():
            counts = [len(sample.values), *(row.states[state] for state in counted_states)]
            tests = [p_value(sample.p), p_value(sample.corrected)]
            figures = [sample.mean, sample.deviation, *tests, sample.paper]
            lines.append([*row.levels, score, *counts, *figures])
    columns = ("score", "runs", *counted_states, "mean", "deviation", "p", "Holm p", "paper")
    title = f"{comparison.title}: tests against the baseline, with shares in %"
    names = (*comparison.factors, *columns)
    return Table(f"{comparison.name}-statistics", title, names, lines, len(comparison.factors) + 1)


def _count(row: Row) -> Figure:
    others = (f", {n} {state}" for state, n in row.states.items() if state != "finished")
    return Figure(f"{row.states['finished']}{''.join(others)}")


def _spread(sample: Spread, largest: float = 0) -> Figure | None:
    """Write a mean and its deviation, to the decimals that suit the largest mean of its column."""
    if sample.mean is None:
        return None
    size = max(largest, abs(sample.mean))
    digits = 3 if size < 1 else 2 if size < 10 else 1
    text = f"{sample.mean:.{digits}f}"
    if len(sample.shown) > 1:
        text += f" ± {sample.deviation:.{max(digits, 2)}f}"
    if _differs(sample):
        return Figure(f"{text}*")
    return Figure(text) if len(sample.shown) > 1 else figure_of(sample.mean, text)


def _differs(sample: Spread) -> bool:
    return sample.corrected is not None and sample.corrected < LEVEL


def _tied_with(row: Row, rows: Sequence[Row], score: str) -> tuple[str, Figure | None]:
    """The names of the rows that have one row's mean, and its figure."""
    tied = [f'"{one}"' for one in rows if one.samples[score].mean == row.samples[score].mean]
    own = row.samples[score]
    return format_list(tied, 6, " and "), _spread(
        Spread(own.shown if len(tied) == 1 else [own.mean or 0])
    )


def _differences(comparison: Comparison, n_scores: int = 2) -> Iterator[str]:
    tested = [score for score in comparison.scores if score.startswith("test/")]
    for score in (tested or comparison.scores)[:n_scores]:
        rows = [row for row in comparison.rows if row.samples[score].shown]
        rows.sort(key=lambda row: row.samples[score].mean or 0)
        if len(rows) > 1:
            better = comparison.kind(score).better
            last, first = (rows[-1], rows[0]) if better == "lower" else (rows[0], rows[-1])
            ends, title = (
                ("best", "worst") if better else ("highest", "lowest"),
                comparison.heading(score),
            )
            (top, at_top), (bottom, at_bottom) = (
                _tied_with(one, rows, score) for one in (first, last)
            )
            yield (
                f"Every setting has a mean {title} of {at_top}."
                if top == bottom
                else f"The {ends[0]} mean {title} is that of {top}, at {at_top}, and the {ends[1]} "
                f"that of {bottom}, at {at_bottom}."
            )
    tests = [
        (f"{row} in {comparison.heading(score)}", sample, row.baseline.samples[score])
        for row in comparison.rows
        for score, sample in row.samples.items()
        if row.baseline and sample.p is not None
    ]
    differing = [
        f"{name} is {'higher' if (sample.mean or 0) > (other.mean or 0) else 'lower'}"
        for name, sample, other in tests
        if _differs(sample)
    ]
    if differing:
        yield f"These differ significantly from the baseline: {format_list(differing, 6, '; ')}."
    elif tests:
        least = len(tests) * min(least_p(len(a.values), len(b.values)) for _, a, b in tests)
        power = " With so few seeds, none could be." if least >= LEVEL else ""
        yield f"No difference from the baseline is significant.{power}"


def _phrase_tables(found: PhraseComparison) -> Iterator[Table]:
    rows: list[list[Cell]] = [
        [
            side.name,
            group,
            *(figure(scaled(one[key])) for key in ("mean", "deviation", "chance")),
            one["examples"],
            one["left out"],
        ]
        for side in found.sides
        for group, one in side.agreement.items()
    ]
    title = (
        f"Agreement on phrases, in %, on the {found.contested:,} contested of {found.examples:,} "
        "validation examples"
    )
    title += "" if found.switches is None else f" ({found.switches:,} are switches)"
    columns = ["models", "groups", "agreement", "deviation", "chance", "examples", "left out"]
    yield Table("agreement", title, columns, rows, names=2)

    rows = [[group, scaled(lead), p_value(p)] for group, (lead, p) in found.tests.items()]
    title = f'How much more the models of "{found.sides[0].name}" agree than the others, in points'
    note = (
        "The test is on a sample of all the validation examples, and not only the contested ones. "
        "There is none where a side has no agreement to show."
    )
    yield Table("agreement-test", title, ["groups", "lead", "p"], rows, notes=[note])

    languages = ("same", "other", "mixed", "unclear")
    rows = [
        [
            side.name,
            label,
            one["phrases"],
            *(figure(scaled(one[key])) for key in languages),
            figure(one["distance"]),
        ]
        for side in found.sides
        for label, one in side.profiles.items()
    ]
    title = "Influential phrases: % in the language in use, and median words to the boundary"
    if rows:
        columns = ["models", "truth", "phrases", *languages, "distance"]
        yield Table("influences", title, columns, rows, 2)

    rows = [
        [side.name, name, *(figure(scaled(share)) for share in shares)]
        for side in found.sides
        for name, shares in side.attributes.items()
    ]
    if rows:
        title = "Speaker attributes: % of prompts where each matters most, and flips the prediction"
        yield Table("attribute-ranks", title, ["models", "attribute", "top", "flips"], rows, 2)
