"""The page of a run: what its kind of model adds, between its scores and its settings."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from sociolect.evidence import people_and_conversations
from sociolect.report.page import Block, Code, Page, Searchable
from sociolect.report.pages.classifiers import classifier_page
from sociolect.report.pages.replies import generator_page
from sociolect.report.pages.switches import Trained, switch_page
from sociolect.report.scores import every_score
from sociolect.runs.folder import RunFolder
from sociolect.runs.predictions import PREDICTIONS_FILE
from sociolect.runs.tasks import CLASSIFIER, GENERATOR, SWITCH, Task

_SPLITS = {"test": "test", "validate": "validation"}


def run_page(run: RunFolder, trained: Trained) -> Page:
    """The page of a run's latest test or, failing that, its latest validation."""
    metrics = run.metrics()
    command = next((command for command in _SPLITS if command in metrics), None)
    only_fit = ["It has not been evaluated, so there are only the scores of its fit."]
    page = Page("A run", [] if command else only_fit, {})
    pages: dict[Task, Callable[[Path, str, Any], Page]] = {
        SWITCH: partial(switch_page, run, trained),
        GENERATOR: generator_page,
        CLASSIFIER: classifier_page,
    }
    own_page = pages.get(run.task)
    if command and own_page and (run.results(command) / PREDICTIONS_FILE).exists():
        page = own_page(run.results(command), _SPLITS[command], metrics[command])

    files = [run.config, run.folder / "run.json"]
    files += [run.results(command) / f"{command}.yaml"] if command else []
    settings: list[Block] = [Code(f.name, f.read_text("utf-8")) for f in files if f.exists()]
    last: dict[str, list[Block]] = {
        "Every score": [Searchable(every_score(metrics))],
        "Settings": settings,
    }
    name = "/".join(run.folder.resolve().parts[-2:])
    findings = list(page.findings)
    if command and "speakers" in metrics[command]:
        findings.append(f"These scores rest on {people_and_conversations(metrics[command])}.")
    return Page(f"{page.title}: {name}", findings, {**page.sections, **last}, run.warnings())
