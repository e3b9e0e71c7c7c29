"""The page of a study."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace

from sociolect.errors import format_count
from sociolect.results.charts import Bar, Chart, bars, heat_map
from sociolect.results.disclosure import PrivateValues
from sociolect.results.evidence import About
from sociolect.results.page import (
    Block,
    Choice,
    Page,
    Personal,
    Searchable,
    Settings,
    data_table,
    without_folders,
)
from sociolect.results.scores import find_score
from sociolect.results.tables import Table
from sociolect.runs.methods import run_software, training_sentence
from sociolect.studies.comparison import Comparison, PhraseComparison
from sociolect.studies.folds import POOLED_TABLE_NOTE, PooledScores
from sociolect.studies.report import (
    KEY,
    StudyResults,
    statistics_table,
    summary_table,
    with_pooled_key,
)
from sociolect.studies.settings import FOLD
from sociolect.studies.trials import SCORED_STATES, Trial
from sociolect.style.schemes import PWR_AXES, STYLE_DESCRIPTIONS

_FILE_NAME = re.compile(r"^…/|\.[A-Za-z]{3,7}$")
_TESTS = (
    "Scores are means over seeds, and each setting is tested against the baseline by Mann-Whitney "
    "U, with Holm's correction."
)


def study_page(trials: Sequence[Trial]) -> Page:
    """The page of a study's tables, phrases and runs."""
    results, study, about = StudyResults(trials), trials[0].study, _about(trials)
    first, *rest = results.comparisons
    scores = _plain(summary_table(first)).with_notes(KEY)
    if scores.title == study.title:
        scores = replace(scores, title="The mean of each setting's runs")
    predictions = (with_pooled_key(_plain(table)) for table in results.prediction_tables())
    sections: dict[str, list[Block]] = {"Scores": list(predictions)}
    charts = [*_pooled_chart(results.pooled), *_charts(first)]
    sections["Scores"] += [scores, *charts[1:]]
    sections["Fits that failed"] = [*map(_plain, results.chance_tables())]
    sections["More tables"] = [
        b for one in rest for b in (_plain(summary_table(one)).with_notes(KEY), *_crossed(one))
    ]
    if results.phrases:
        sections["Do the models rest on the same phrases?"] = [
            "A phrase is influential if LIL says that removing it flips the prediction. An example "
            "is contested if most baseline models get it wrong, and most of the others right. "
            "Chance depends on the number of models, so read each bar against its own.",
            *_agreement(results.phrases),
            *map(_plain, results.phrase_tables()),
        ]
    title = "Each score's mean over runs, and its test against the baseline"
    tests = {
        one.name: [Searchable(replace(_plain(statistics_table(one)), title=title))]
        for one in results.comparisons
    }
    sections["Tests"] = [Choice("Table", tests)]
    runs = _plain(results.runs())
    rows = [(*row[:-1], without_folders(str(row[-1]))) for row in runs.rows]
    sections["Runs"] = [Personal([Searchable(replace(runs, rows=rows))])]
    cells = {str(t): t.run for t in trials if t.seed == study.seeds[0]}
    sections["Data and settings"] = [
        *data_table(about),
        Settings("The study", asdict(study)),
        *(Settings.read(run.config, without_folders(name)) for name, run in cells.items() if run),
    ]
    methods = [POOLED_TABLE_NOTE if results.pooled else _TESTS]
    if "at chance" in results.states:
        methods.append(results.chance_finding())
    if first_run := next((run for run in cells.values() if run), None):
        methods = [
            training_sentence(first_run).replace("Its", "The first run's", 1),
            *methods,
            run_software(first_run),
        ]
    levels = (without_folders(level) for trial in trials for level in trial.levels.values())
    files = dict.fromkeys(filter(_FILE_NAME.search, levels))
    return Page(
        title=study.title,
        about=about,
        findings=results.findings(),
        sections=sections,
        warnings=results.warnings(),
        methods=" ".join(methods),
        private=PrivateValues(aliases={name: f"file {n}" for n, name in enumerate(files, start=1)}),
        summary=results.summary(),
        chart=charts[0] if charts else None,
    )


def _pooled_chart(cells: Sequence[PooledScores]) -> Iterator[Chart]:
    """Draw each cell's first pooled score, if the study has folds."""
    if not cells:
        return
    key = next(iter(cells[0].scores))
    title = find_score(key, cells[0].task.name).title
    values = [
        Bar(without_folders(str(cell)), "", *(100 * share for share in cell.scores[key][:3]))
        for cell in cells
    ]
    chart = bars("pooled", f"The test {title} over all the folds", (f"test {title}, %", ""), values)
    yield chart.with_key("A line is a 95% interval.")


def _about(trials: Sequence[Trial]) -> About:
    """The data of the finished runs, and what the study varies."""
    study = trials[0].study
    found = [t.run.about() for t in trials if t.run and t.state in SCORED_STATES]
    about = found[0] if found else About("not known until a run has finished")
    if len(corpora := dict.fromkeys(own.corpus for own in found)) > 1:
        about = About(" and ".join(corpora))
    elif any(own != about for own in found):
        about = About(about.corpus, "The runs divide it, or choose what to score, in several ways.")
    factors = ["fold" if name == FOLD else name for name in study.grid]
    varied = f" for each {' and '.join(factors)}" if factors else ""
    design = f"The study trains a model{varied}, with {format_count(len(study.seeds), 'seed')}."
    design += "".join(
        f" Its baseline is {name} “{level}”." for name, level in study.baseline.items()
    )
    figures = {**about.figures, "seeds": len(study.seeds), "runs": len(trials)}
    return About(about.corpus, f"{about.text} {without_folders(design)}", figures)


def _plain(table: Table) -> Table:
    """A table with its styles in words, and with no folder in a factor's levels."""
    levels = {cell for row in table.rows for cell in row[: table.names] if isinstance(cell, str)}
    labels = {level: without_folders(level) for level in levels}
    return table.relabelled(labels, *table.columns[: table.names]).relabelled(
        STYLE_DESCRIPTIONS, "style"
    )


def _charts(comparison: Comparison) -> Iterator[Chart]:
    tested = [score for score in comparison.scores if score.startswith("test/")]
    for score in (tested or comparison.scores)[:2]:
        values = [
            Bar(without_folders(str(row)), "", mean, mean - spread, mean + spread, sample.paper)
            for row in comparison.rows
            for sample in [row.samples[score]]
            if (mean := sample.mean) is not None and (spread := sample.deviation) is not None
        ]
        key = "A bar is the mean over runs, and its line one standard deviation each way."
        if any(bar.mark is not None for bar in values):
            key += " A diamond is the paper's figure."
        name, factors = comparison.heading(score), ", ".join(comparison.factors)
        axes = (f"{name}, %" if comparison.kind(score).unit == "share" else name, factors)
        if values:
            title = f"The {name}, by {factors}"
            yield bars(score.replace("/", "-"), title, axes, values).with_key(key)


def _crossed(comparison: Comparison) -> Iterator[Chart | str]:
    """The heat map of a table of cross-style PWR."""
    if comparison.scores and all("/pwr_of_" in score for score in comparison.scores):
        columns = ["", *(score.partition("pwr_of_")[2] for score in comparison.scores)]
        rows = [
            (without_folders(str(r)), *(sample.mean for sample in r.samples.values()))
            for r in comparison.rows
        ]
        table = Table(comparison.name, "Whose pivots each style's replies use", columns, rows)
        yield heat_map(table.relabelled(STYLE_DESCRIPTIONS, ""), PWR_AXES, ".0f")


def _agreement(found: PhraseComparison) -> Iterator[Chart]:
    values = [
        Bar(
            group,
            without_folders(side.name),
            mean,
            max(0, mean - spread),
            min(100, mean + spread),
            chance,
        )
        for side in found.sides
        for group, one in side.agreement.items()
        for mean, spread, chance in [(100 * one[key] for key in ("mean", "deviation", "chance"))]
        if one["examples"]
    ]
    if values:
        axes = ("Models that share a group of phrases, %", "Phrases")
        yield bars("agreement", "Agreement between seeds", axes, values).with_key(
            "A bar is the mean over examples, its line one standard deviation each way, and a "
            "diamond is chance."
        )
