"""The page of a study."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

import yaml

from sociolect.report.charts import Bar, Chart, bars, heat_map
from sociolect.report.page import Block, Choice, Code, Page, Searchable
from sociolect.report.studies import KEY, StudyResults, score_title, statistics, summary
from sociolect.report.tables import Table
from sociolect.studies.comparison import Comparison
from sociolect.studies.phrases import PhraseComparison
from sociolect.studies.trials import Trial


def study_page(trials: Sequence[Trial]) -> Page:
    """The page of a study's tables, phrases and runs."""
    results, study = StudyResults(trials), trials[0].study
    first, *rest = results.comparisons
    sections: dict[str, list[Block]] = {"Scores": [summary(first), KEY, *_charts(first)]}
    sections["More tables"] = [block for one in rest for block in (summary(one), *_crossed(one))]
    if results.phrases:
        sections["Do the models rest on the same phrases?"] = [
            "A phrase is influential if LIL says that removing it flips the prediction. An example "
            "is contested if most baseline models get it wrong, and most of the others right. "
            "Chance depends on the number of models, so read each bar against its own.",
            *_agreement(results.phrases),
            *results.phrase_tables(),
        ]
    tests = {one.name: [Searchable(statistics(one))] for one in results.comparisons}
    sections["Tests"] = [Choice("Table", tests)]
    sections["Runs"] = [Searchable(results.runs())]
    settings = yaml.safe_dump(asdict(study), allow_unicode=True, sort_keys=False)
    cells = {str(t): t.run for t in trials if t.seed == study.seeds[0]}
    sections["Settings"] = [
        Code("The study", settings),
        *(Code(name, run.config.read_text("utf-8")) for name, run in cells.items() if run),
    ]
    return Page(study.title, results.findings(), sections, results.warnings())


def _charts(comparison: Comparison) -> Iterator[Chart]:
    for score in comparison.scores[:2]:
        values = [
            Bar(str(row), "", mean, mean - spread, mean + spread, sample.paper)
            for row in comparison.rows
            for sample in [row.samples[score]]
            if (mean := sample.mean) is not None and (spread := sample.deviation) is not None
        ]
        paper = ", and the paper's (◆)" * any(bar.mark is not None for bar in values)
        axes = (score_title(score), ", ".join(comparison.factors))
        if values:
            yield bars(score.replace("/", "-"), f"Mean ± deviation{paper}", axes, values)


def _crossed(comparison: Comparison) -> Iterator[Chart | str]:
    """The heat map of a table of cross-style PWR."""
    if comparison.scores and all("/pwr_of_" in score for score in comparison.scores):
        columns = ["", *(score.partition("pwr_of_")[2] for score in comparison.scores)]
        rows = [(str(r), *(sample.mean for sample in r.samples.values())) for r in comparison.rows]
        table = Table(comparison.name, "Cross-style PWR, in %", columns, rows)
        yield heat_map(table, ("Pivots of", "Replies in"), ".0f")


def _agreement(found: PhraseComparison) -> Iterator[Chart]:
    values = [
        Bar(group, side.name, mean, max(0, mean - spread), min(100, mean + spread), chance)
        for side in found.sides
        for group, one in side.agreement.items()
        for mean, spread, chance in [(100 * one[key] for key in ("mean", "deviation", "chance"))]
        if one["examples"]
    ]
    if values:
        title = "Agreement: mean ± deviation over examples, and chance (◆)"
        yield bars("agreement", title, ("Models that share a group, %", "Phrases"), values)
