"""Build the report page of a study."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace

from sociolect.errors import format_count
from sociolect.results.charts import Bar, Chart, bar_chart, heat_map
from sociolect.results.disclosure import PrivateValues
from sociolect.results.evidence import DataDescription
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
from sociolect.results.tables import Cell, Table
from sociolect.runs.folder import RunFolder
from sociolect.runs.methods import describe_run_software, training_sentence
from sociolect.studies.comparison import Comparison, PhraseComparison
from sociolect.studies.folds import POOLED_TABLE_NOTE, PooledScores
from sociolect.studies.report import (
    MEANS_TABLE_NOTE,
    StudyResults,
    mean_scores_table,
    statistics_table,
)
from sociolect.studies.settings import FOLD
from sociolect.studies.trials import SCORED_STATES, Trial
from sociolect.style.schemes import PWR_AXES, STYLE_DESCRIPTIONS

_FILE_NAME = re.compile(r"^…/|\.[A-Za-z]{3,7}$")
_MAX_SCORE_CHARTS = 2
_METHODS = (
    "Scores are means over seeds, and each setting is tested against the baseline by Mann-Whitney "
    "U, with Holm's correction."
)
_AGREEMENT_NOTE = (
    "A phrase is influential if LIL says that removing it flips the prediction. An example is "
    "contested if most baseline models get it wrong, and most of the others right. Chance depends "
    "on the number of models, so read each bar against its own."
)


def study_page(trials: Sequence[Trial]) -> Page:
    """Build a study's report page: its scores, significance tests and the state of each run.

    If the study asks, the page also shows how far models agree on which phrases matter.
    """
    results = StudyResults(trials)
    study = trials[0].study
    about = _describe_study(trials)
    first_seed_runs = {
        str(trial): trial.run for trial in trials if trial.run and trial.seed == study.seeds[0]
    }
    charts = _score_charts(results.comparisons[0])
    if results.pooled:
        charts.insert(0, _pooled_chart(results.pooled))
    opening_chart = charts.pop(0) if charts else None

    sections: dict[str, Sequence[Block]] = {
        "Scores": [*_main_tables(results), *charts],
        "Fits that failed": [_for_display(table) for table in results.at_chance_tables()],
        "More tables": _comparison_blocks(results.comparisons[1:]),
    }
    if results.phrases:
        sections["Do the models rely on the same phrases?"] = [
            _AGREEMENT_NOTE,
            *_agreement_charts(results.phrases),
            *map(_for_display, results.phrase_tables()),
        ]
    sections["Tests"] = [_statistics_menu(results.comparisons)]
    sections["Runs"] = [Personal([Searchable(_runs_table(results))])]
    sections["Data and settings"] = [
        *data_table(about),
        Settings("The study", asdict(study)),
        *_run_settings(first_seed_runs),
    ]
    return Page(
        title=study.title,
        about=about,
        findings=results.findings(),
        sections=sections,
        warnings=results.warnings(),
        methods=_methods(results, first_run=next(iter(first_seed_runs.values()), None)),
        private=PrivateValues(aliases=_file_aliases(trials)),
        summary=results.summary(),
        chart=opening_chart,
    )


def _describe_study(trials: Sequence[Trial]) -> DataDescription:
    """Describe the data of the finished runs, and what the study varies."""
    study = trials[0].study
    descriptions = [
        trial.run.about() for trial in trials if trial.run and trial.state in SCORED_STATES
    ]
    about = (
        descriptions[0] if descriptions else DataDescription("not known until a run has finished")
    )
    corpora = dict.fromkeys(description.corpus for description in descriptions)
    if len(corpora) > 1:
        about = DataDescription(" and ".join(corpora))
    elif any(description != about for description in descriptions):
        about = DataDescription(
            about.corpus, "The runs divide it, or choose what to score, in several ways."
        )

    design = "The study trains a model"
    factors = ["fold" if name == FOLD else name for name in study.grid]
    if factors:
        design += f" for each {' and '.join(factors)}"
    design += f", with {format_count(len(study.seeds), 'seed')}."
    for factor, level in study.baseline.items():
        design += f" Its baseline is {factor} “{level}”."
    figures = {**about.figures, "seeds": len(study.seeds), "runs": len(trials)}
    return DataDescription(about.corpus, f"{about.text} {without_folders(design)}", figures)


def _methods(results: StudyResults, first_run: RunFolder | None) -> str:
    """Return the paragraph on how the runs were trained and compared."""
    sentences = []
    if first_run:
        sentences.append(training_sentence(first_run).replace("Its", "The first run's", 1))
    sentences.append(POOLED_TABLE_NOTE if results.pooled else _METHODS)
    if "at chance" in results.states:
        sentences.append(results.at_chance_finding())
    if first_run:
        sentences.append(describe_run_software(first_run))
    return " ".join(sentences)


def _file_aliases(trials: Sequence[Trial]) -> dict[str, str]:
    """Map each factor level that is a file's name to an anonymous one, such as "file 1"."""
    levels = [without_folders(level) for trial in trials for level in trial.levels.values()]
    file_names = dict.fromkeys(level for level in levels if _FILE_NAME.search(level))
    return {name: f"file {number}" for number, name in enumerate(file_names, start=1)}


def _run_settings(runs: Mapping[str, RunFolder]) -> list[Settings]:
    """Read each run's config, to show under the run's name."""
    return [Settings.read(run.config, without_folders(name)) for name, run in runs.items()]


def _for_display(table: Table) -> Table:
    """Return a table with style codes spelt out, and no directories in its row labels."""
    labels = {}
    for row in table.rows:
        for level in row[: table.names]:
            if isinstance(level, str):
                labels[level] = without_folders(level)
    table = table.relabelled(labels, *table.columns[: table.names])
    return table.relabelled(STYLE_DESCRIPTIONS, "style")


def _means_table(comparison: Comparison) -> Table:
    """Return a comparison's table of mean scores, with its note."""
    return _for_display(mean_scores_table(comparison)).with_notes(MEANS_TABLE_NOTE)


def _main_tables(results: StudyResults) -> list[Table]:
    """Return the tables that open a study's report page.

    They are the scores pooled over cross-validation folds and the scores of constant guesses, where
    those exist, and then the first table of means over runs.
    """
    means = _means_table(results.comparisons[0])
    if means.title == results.trials[0].study.title:
        means = replace(means, title="The mean of each setting's runs")
    return [*map(_for_display, results.prediction_tables()), means]


def _comparison_blocks(comparisons: Sequence[Comparison]) -> list[Block]:
    """Return each comparison's table of mean scores, for the report page.

    A table of pivot word recall (how much each style's replies use each style's key words) is
    followed by a heat map.
    """
    blocks: list[Block] = []
    for comparison in comparisons:
        blocks.append(_means_table(comparison))
        if comparison.scores and all("/pwr_of_" in score for score in comparison.scores):
            blocks.append(_cross_style_heat_map(comparison))
    return blocks


def _statistics_menu(comparisons: Sequence[Comparison]) -> Choice:
    """Build a drop-down menu of each comparison's significance tests against the baseline."""
    title = "Each score's mean over runs, and its test against the baseline"
    options = {}
    for comparison in comparisons:
        table = replace(_for_display(statistics_table(comparison)), title=title)
        options[comparison.name] = [Searchable(table)]
    return Choice("Table", options)


def _runs_table(results: StudyResults) -> Table:
    """Return the table of each run's state, with directories removed from its error messages."""
    table = _for_display(results.runs_table())
    rows = [(*cells, without_folders(str(reason))) for *cells, reason in table.rows]
    return replace(table, rows=rows)


def _pooled_chart(cells: Sequence[PooledScores]) -> Chart:
    """Draw each setting's first score, pooled over all the folds."""
    key = next(iter(cells[0].scores))
    title = find_score(key, cells[0].task.name).title
    values = []
    for cell in cells:
        score = cell.scores[key]
        label = without_folders(str(cell))
        values.append(Bar(label, "", 100 * score.value, 100 * score.low, 100 * score.high))
    chart = bar_chart(
        "pooled", f"The test {title} over all the folds", (f"test {title}, %", ""), values
    )
    return chart.with_key("A line is a 95% interval.")


def _score_charts(comparison: Comparison) -> list[Chart]:
    """Draw each setting's mean and standard deviation, for a comparison's main scores."""
    factors = ", ".join(comparison.factors)
    charts = []
    for score in comparison.main_scores[:_MAX_SCORE_CHARTS]:
        values = _mean_bars(comparison, score)
        if not values:
            continue
        heading = comparison.heading(score)
        axis = f"{heading}, %" if comparison.definition(score).unit == "share" else heading
        key = "A bar is the mean over runs, and its line one standard deviation each way."
        if any(bar.mark is not None for bar in values):
            key += " A diamond is the paper's figure."
        title = f"The {heading}, by {factors}"
        charts.append(
            bar_chart(score.replace("/", "-"), title, (axis, factors), values).with_key(key)
        )
    return charts


def _mean_bars(comparison: Comparison, score: str) -> list[Bar]:
    """Return a chart bar for each row of a study's table: its runs' mean `score`, ± one SD.

    A bar is marked with the published value, if there is one. Rows without the score are left out.
    """
    bars = []
    for row in comparison.rows:
        sample = row.samples[score]
        if sample.mean is not None and sample.standard_deviation is not None:
            low = sample.mean - sample.standard_deviation
            high = sample.mean + sample.standard_deviation
            bars.append(Bar(without_folders(str(row)), "", sample.mean, low, high, sample.paper))
    return bars


def _cross_style_heat_map(comparison: Comparison) -> Block:
    """Draw how much the replies in each style use each style's pivot words.

    A pivot word is one that the bag-of-words classifier needs in order to recognise a style.
    """
    pivot_styles = [score.partition("pwr_of_")[2] for score in comparison.scores]
    rows: list[list[Cell]] = []
    for row in comparison.rows:
        means = [sample.mean for sample in row.samples.values()]
        rows.append([without_folders(str(row)), *means])
    title = "Whose pivots each style's replies use"
    table = Table(comparison.name, title, ["", *pivot_styles], rows)
    return heat_map(table.relabelled(STYLE_DESCRIPTIONS, ""), PWR_AXES, ".0f")


def _agreement_charts(phrases: PhraseComparison) -> list[Chart]:
    """Chart how far models agree on influential phrases, for the baselines and for the others.

    A phrase is influential if removing it is estimated to flip the prediction. The list has one
    chart, or none if agreement couldn't be measured on any example.
    """
    values = []
    for side in phrases.sides:
        for group, agreement in side.agreement.items():
            if not agreement["examples"]:
                continue
            mean = 100 * agreement["mean"]
            deviation = 100 * agreement["deviation"]
            bar = Bar(
                label=group,
                series=without_folders(side.name),
                value=mean,
                low=max(0, mean - deviation),
                high=min(100, mean + deviation),
                mark=100 * agreement["chance"],
            )
            values.append(bar)
    if not values:
        return []
    axes = ("Models that share a group of phrases, %", "Phrases")
    key = (
        "A bar is the mean over examples, its line one standard deviation each way, and a diamond "
        "is chance."
    )
    return [bar_chart("agreement", "Agreement between seeds", axes, values).with_key(key)]
