"""Build a run's report page: its task's sections, followed by every score and the settings."""

import logging
from collections.abc import Iterator, Mapping
from pathlib import Path

from sociolect.codeswitch.explain.excerpts import read_excerpts
from sociolect.codeswitch.page import EXCERPTS_HEADING, explained_excerpts
from sociolect.errors import SociolectError, format_list
from sociolect.hardware import Hardware
from sociolect.results.evidence import DataDescription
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
from sociolect.runs.methods import describe_run_software, training_sentence
from sociolect.runs.saved import SavedModel
from sociolect.training.report import all_scores_table
from sociolect.training.run import Run

log = logging.getLogger(__name__)

_WINDOW_MODEL = "the window model, a neural network that reads the last few utterances"
_MODEL_DESCRIPTIONS = {
    "TreePredictor": "trees on the conversation's history",
    "StreamPredictor": "the stream model, a neural network that reads a conversation word by word",
    "WindowPredictor": _WINDOW_MODEL,
    "LabelPredictor": _WINDOW_MODEL,
    "StyleGenerator": "the routed generator, a neural network that learns each style",
    "SteeredGenerator": "a pretrained language model, steered towards each style's words",
}
# An encoder with this many weights outside its embeddings is slow, so it explains one excerpt.
_LARGE_ENCODER_WEIGHTS = 15e6


def run_page(folder: RunFolder, device: str) -> Page:
    """Build the HTML report of a run's latest test or, failing that, its latest validation.

    A run that has neither is validated first, on `device`.
    """
    run = Run(SavedModel(folder.best_checkpoint, folder), device)
    if not run.metrics:
        hint = "They were of earlier weights." if folder.stale_commands() else "Let its fit finish."
        raise SociolectError(f"{run.folder} has no scores. {hint}")
    if not folder.folder_with_scores("test", "validate").latest_evaluation_command:
        log.info("This run has no predictions yet, so it is validated first.")
        try:
            run.validate(Hardware.for_inference(device).as_settings())
        except SociolectError as error:
            log.warning(f"The report has only the fit's scores: {error}")

    scores_folder = folder.folder_with_scores("test", "validate")
    about = scores_folder.about()
    command = scores_folder.latest_evaluation_command
    settings_files = [folder.config, folder.folder / "run.json"]
    if command:
        scores_folder.check_predictions(command)
        results_folder = scores_folder.results_folder_for(command)
        page = _task_page(run, results_folder, about, scores_folder.metrics()[command])
        settings_files.append(results_folder / f"{command}.yaml")
    else:
        reason = "It has not been evaluated, so there are only the scores of its fit."
        page = _page_without_charts(about, reason)

    settings = [Settings.read(file) for file in settings_files if file.exists()]
    score_table = all_scores_table(folder.task, folder.metrics() | scores_folder.metrics())
    sections = dict(page.sections)
    sections["Every score"] = [Searchable(score_table), *_notes_on_other_scores(folder)]
    sections["Data and settings"] = [*data_table(about), *settings]

    methods = [page.methods, describe_run_software(folder)]
    if folder.config.exists():
        methods.insert(0, training_sentence(folder))
        class_name = run.saved.settings()["model"]["class_path"].rpartition(".")[2]
        description = _MODEL_DESCRIPTIONS.get(class_name)
        if description:
            about = about._replace(text=f"{about.text} The model is {description}.")
    return page._replace(
        title=f"{page.title} in {about.corpus}",
        about=about,
        sections=sections,
        warnings=list(dict.fromkeys([*folder.warnings(), *scores_folder.warnings()])),
        methods=" ".join(text for text in methods if text),
    )


def _page_without_charts(about: DataDescription, reason: str) -> Page:
    """Build a report page without charts, which only gives `reason` for having just the scores."""
    summary = Summary("How did the run score?", [reason])
    return Page("A run", about, findings=[reason], sections={}, summary=summary)


def _notes_on_other_scores(folder: RunFolder) -> Iterator[str]:
    """Yield a note for a run's report on each evaluation that used other data or settings."""
    for other in folder.other_score_folders():
        for command in other.metrics():
            changes = format_list(other.changes(command))
            yield f"{other.folder.name} has {command} scores with another {changes}."


def _task_page(
    run: Run, results_folder: Path, about: DataDescription, scores: Mapping[str, float]
) -> Page:
    """Build the sections of a run's report that are particular to its kind of model."""
    make_page = run.saved.task.make_page
    if not (make_page and (results_folder / PREDICTIONS_FILE).exists()):
        return _page_without_charts(about, "It wrote no predictions, so there are only its scores.")
    page: Page = make_page(results_folder, about, scores)
    if EXCERPTS_HEADING not in page.sections:
        return page
    sections = dict(page.sections)
    sections[EXCERPTS_HEADING] = [Personal(_excerpts_section(run, scores))]
    return page._replace(sections=sections)


def _excerpts_section(run: Run, scores: Mapping[str, float]) -> list[Block]:
    """Return the report section that shows a code-switch model's predictions on sample dialogue.

    If the model or the run's saved excerpts can't be used, the section says why.
    """
    folder = RunFolder(run.folder)
    if not (folder.best_checkpoint.exists() and folder.excerpts.exists()):
        return ["This needs the run's best.ckpt and excerpts.json."]
    excerpts = read_excerpts(folder.excerpts)
    model, data = run.switch_model()
    try:
        explainer = model.explainer(data)
    except SociolectError as error:  # a user's own model may have no explainer
        return [f"None is shown: {without_folders(str(error))}"]
    encoder = getattr(model.network, "encoder", None)
    if encoder and encoder.num_parameters(exclude_embeddings=True) >= _LARGE_ENCODER_WEIGHTS:
        excerpts = excerpts[:1]
    lil_correlation = scores.get("lil_correlation") or 0
    return explained_excerpts(explainer, data.languages or (), excerpts, lil_correlation)
