"""The page of a run: what its kind of model adds, between its scores and its settings."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from sociolect.about import About, corpus_title
from sociolect.folders import read_json
from sociolect.report.page import Block, Page, Searchable, Settings, data_table
from sociolect.report.pages.classifiers import classifier_page
from sociolect.report.pages.replies import generator_page
from sociolect.report.pages.switches import Trained, switch_page
from sociolect.report.scores import every_score
from sociolect.runs.folder import RunFolder
from sociolect.runs.predictions import ABOUT_FILE, PREDICTIONS_FILE
from sociolect.runs.tasks import CLASSIFIER, GENERATOR, SWITCH, Task

_SPLITS = {"test": "test", "validate": "validation"}
_MODELS = {
    "TreePredictor": "trees on the history of the talk",
    "StreamPredictor": "the stream model, a neural network that reads the talk word by word",
    "WindowPredictor": "the window model, a neural network that reads the last few utterances",
    "StyleGenerator": "the routed generator, a neural network that learns each style",
    "SteeredGenerator": "a pretrained language model, steered towards each style's words",
}


def run_page(run: RunFolder, trained: Trained) -> Page:
    """The page of a run's latest test or, failing that, its latest validation."""
    metrics = run.metrics()
    command = next((command for command in _SPLITS if command in metrics), None)
    about = about_run(run)
    only_fit = ["It has not been evaluated, so there are only the scores of its fit."]
    page = Page("A run", about, [] if command else only_fit, {})
    pages: dict[Task, Callable[[Path, About, Any], Page]] = {
        SWITCH: partial(switch_page, run, trained),
        GENERATOR: generator_page,
        CLASSIFIER: classifier_page,
    }
    own_page = pages.get(run.task)
    if command and own_page and (run.results(command) / PREDICTIONS_FILE).exists():
        page = own_page(run.results(command), about, metrics[command])

    files = [run.config, run.folder / "run.json"]
    files += [run.results(command) / f"{command}.yaml"] if command else []
    settings: list[Block] = [Settings.read(file) for file in files if file.exists()]
    last: dict[str, list[Block]] = {
        "Every score": [Searchable(every_score(metrics))],
        "Data and settings": [*data_table(about), *settings],
    }
    if model := _MODELS.get(str(_setting(run.config, "model", "class_path")).rpartition(".")[2]):
        about = about._replace(text=f"{about.text} The model is {model}.")
    title = f"{page.title} in {about.corpus}"
    return Page(title, about, page.findings, {**page.sections, **last}, run.warnings())


def about_run(run: RunFolder) -> About:
    """The data of a run's latest test or validation. The first release recorded only its name."""
    command = next((command for command in _SPLITS if command in run.metrics()), None)
    if command and (path := run.results(command) / ABOUT_FILE).exists():
        return About(**read_json(path))
    scored = run.results(command or "") / f"{command}.yaml"
    corpus = _setting(scored if scored.exists() else run.config, "data", "init_args", "corpus")
    text = f"The scores are for its {_SPLITS[command]} part." if command else ""
    return About(corpus_title(corpus), text)


def _setting(file: Path, *keys: str) -> Any:
    found = Settings.read(file).content if file.exists() else None
    for key in keys:
        found = found.get(key) if isinstance(found, dict) else None
    return found
