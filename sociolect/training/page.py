"""The page of a run: what its kind of model adds, between its scores and its settings."""

import logging
from collections.abc import Iterator, Mapping
from pathlib import Path

from sociolect.codeswitch.explain.excerpts import read_excerpts
from sociolect.codeswitch.page import EXPLAINED_TALK, explained_talk
from sociolect.errors import SociolectError, format_list
from sociolect.hardware import Hardware
from sociolect.results.evidence import About
from sociolect.results.page import (
    Block,
    Page,
    Personal,
    Searchable,
    Settings,
    data_table,
    without_folders,
)
from sociolect.results.summary import Summary
from sociolect.runs.folder import PREDICTIONS_FILE, RunFolder
from sociolect.runs.methods import run_software, training_sentence
from sociolect.runs.saved import SavedModel
from sociolect.training.report import every_score
from sociolect.training.run import Run

log = logging.getLogger(__name__)

_WINDOW = "the window model, a neural network that reads the last few utterances"
_MODELS = {
    "TreePredictor": "trees on the history of the talk",
    "StreamPredictor": "the stream model, a neural network that reads the talk word by word",
    "WindowPredictor": _WINDOW,
    "LabelPredictor": _WINDOW,
    "StyleGenerator": "the routed generator, a neural network that learns each style",
    "SteeredGenerator": "a pretrained language model, steered towards each style's words",
}


_LIGHT = 15e6  # weights in an encoder's layers; a larger one has time for one excerpt only


def run_page(folder: RunFolder, device: str) -> Page:
    """The page of a run's latest test or else its latest validation, which is done if need be."""
    run = Run(SavedModel(folder.best_checkpoint, folder), device)
    if not run.metrics:
        why = "They were of earlier weights." if folder.stale_commands() else "Let its fit finish."
        raise SociolectError(f"{run.folder} has no scores. {why}")
    if not folder.folder_with_scores("test", "validate").latest_evaluation:
        log.info("This run has no predictions yet, so it is validated first.")
        try:
            run.validate(Hardware.for_inference(device).as_settings())
        except SociolectError as error:
            log.warning(f"The report has only the fit's scores: {error}")

    scored = folder.folder_with_scores("test", "validate")
    about, command = scored.about(), scored.latest_evaluation
    files = [folder.config, folder.folder / "run.json"]
    if command:
        scored.check_predictions(command)
        page = _task_page(run, scored.results_folder_for(command), about, scored.metrics()[command])
        files.append(scored.results_folder_for(command) / f"{command}.yaml")
    else:
        only_fit = "It has not been evaluated, so there are only the scores of its fit."
        page = _page_without_charts(about, only_fit)
    settings = [Settings.read(file) for file in files if file.exists()]
    scores = every_score(folder.task, folder.metrics() | scored.metrics())
    last: dict[str, list[Block]] = {
        "Every score": [Searchable(scores), *_kept_apart(folder)],
        "Data and settings": [*data_table(about), *settings],
    }
    training = ""
    if folder.config.exists():
        name = run.saved.settings()["model"]["class_path"].rpartition(".")[2]
        if name in _MODELS:
            about = about._replace(text=f"{about.text} The model is {_MODELS[name]}.")
        training = training_sentence(folder)
    methods = " ".join(filter(None, [training, page.methods, run_software(folder)]))
    return page._replace(
        title=f"{page.title} in {about.corpus}",
        about=about,
        sections={**page.sections, **last},
        warnings=list(dict.fromkeys([*folder.warnings(), *scored.warnings()])),
        methods=methods,
    )


def _page_without_charts(about: About, reason: str) -> Page:
    return Page("A run", about, [reason], {}, summary=Summary("How did the run score?", [reason]))


def _kept_apart(folder: RunFolder) -> Iterator[str]:
    for other in folder.other_score_folders():
        for command in other.metrics():
            changes = format_list(other.changes(command))
            yield f"{other.folder.name} has {command} scores with another {changes}."


def _task_page(run: Run, results: Path, about: About, scores: Mapping[str, float]) -> Page:
    make_page = run.saved.task.make_page
    if not (make_page and (results / PREDICTIONS_FILE).exists()):
        return _page_without_charts(about, "It wrote no predictions, so there are only its scores.")
    page: Page = make_page(results, about, scores)
    if EXPLAINED_TALK not in page.sections:
        return page
    explained = Personal(list(_explained_talk(run, scores)))
    return page._replace(sections={**page.sections, EXPLAINED_TALK: [explained]})


def _explained_talk(run: Run, scores: Mapping[str, float]) -> Iterator[Block]:
    folder = RunFolder(run.folder)
    if not (folder.best_checkpoint.exists() and folder.excerpts.exists()):
        yield "This needs the run's best.ckpt and excerpts.json."
        return
    excerpts = read_excerpts(folder.excerpts)
    model, data = run.switch_model()
    try:
        explainer = model.explainer(data)
    except SociolectError as error:  # a user's own model may have no explainer
        yield f"None is shown: {without_folders(str(error))}"
        return
    encoder = getattr(model.network, "encoder", None)
    if encoder and encoder.num_parameters(exclude_embeddings=True) >= _LIGHT:
        excerpts = excerpts[:1]
    faithful = scores.get("lil_correlation") or 0
    yield from explained_talk(explainer, data.languages or (), excerpts, faithful)
