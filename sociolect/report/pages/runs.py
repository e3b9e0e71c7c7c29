"""The page of a run: what its kind of model adds, between its scores and its settings."""

from sociolect.inference.runs import Run
from sociolect.report.page import Block, Code, Page, Searchable
from sociolect.report.pages.classifiers import classifier_page
from sociolect.report.pages.replies import generator_page
from sociolect.report.pages.switches import switch_page
from sociolect.report.tables import Table

_SPLITS = {"test": "test", "validate": "validation"}


def run_page(run: Run) -> Page:
    """About its latest test or, failing that, its latest validation."""
    metrics = run.metrics()
    command = next((command for command in _SPLITS if command in metrics), None)
    page = Page(
        "A run", ["It has not been evaluated, so there are only the scores of its fit."], {}
    )
    if command and (folder := run.results(command)).joinpath("predictions.csv").exists():
        kinds = {"encoder": switch_page, "decoding": generator_page, "network": classifier_page}
        for setting in kinds.keys() & run.settings("model").keys():
            page = kinds[setting](run, folder, _SPLITS[command], metrics[command])

    names = dict.fromkeys(name for scores in metrics.values() for name in scores)
    rows = [(name, *(_figure(own.get(name)) for own in metrics.values())) for name in names]
    title = "The best validation of the fit, and the latest of each other command"
    every = Table("scores", title, ("score", *metrics), rows)
    files = [run.config, run.folder / "run.json"]
    files += [run.results(command) / f"{command}.yaml"] if command else []
    settings: list[Block] = [Code(f.name, f.read_text("utf-8")) for f in files if f.exists()]
    last: dict[str, list[Block]] = {"Every score": [Searchable(every)], "Settings": settings}
    name = "/".join(run.folder.resolve().parts[-2:])
    return Page(f"{page.title}: {name}", page.findings, {**page.sections, **last})


def _figure(score: float | None) -> float | None:
    """Counts are logged as floats."""
    return int(score) if score and score > 1 and score % 1 == 0 else score
