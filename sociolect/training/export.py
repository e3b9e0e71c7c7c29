"""Export a trained model for others: its weights, its settings and a model card."""

import re
from collections.abc import Mapping, Sequence
from copy import deepcopy
from pathlib import Path

import lightning
import yaml

from datamodules import ShardedData
from lightning_modules import ShardedModule
from sociolect.corpora.languages import language_code
from sociolect.formats import Stored
from sociolect.inference.restore import restore
from sociolect.outputs import build_folder
from sociolect.packaged import VERSION
from sociolect.results.disclosure import PrivateValues
from sociolect.runs.checkpoints import (
    EXPORT_MANIFEST_FILE,
    EXPORT_SETTINGS_FILE,
    EXPORT_WEIGHTS_FILE,
    MODEL_CARD_FILE,
    LibraryWeights,
    task_and_settings_entries,
    write_export,
)
from sociolect.runs.folder import RunFolder
from sociolect.runs.saved import SavedModel
from sociolect.runs.tasks import Task
from sociolect.training.report import all_scores_table

_NEEDS_LOCAL_BASE_MODEL = (
    "It needs the language model that it was made with, which isn't here. `export.json` has that "
    "model's folder; to use a copy, name it as `base_folder` in `config.yaml`."
)
_CARD = """\
---
{header}---

# {name}

{purpose}

It was trained with sociolect {version}. Its settings are in `config.yaml`.

## Use

```python
import sociolect

run = sociolect.open_run("OWNER/{name}")  # or this folder
{usage}
```
{requirements}{library_usage}
## Scores

{scores}

## What it holds of its corpus

It holds no transcript, speaker table, conversation name or optimizer state. It does hold:

- The weights, which were learnt from the corpus, and may have memorised parts of it.
- {contents}

## Training data and licence

To its author: name the corpus here, with its licence and its speakers' consent. Share this model
only as far as those allow, and add a `license` to the header above.
"""


def export(saved: SavedModel, scores_folder: RunFolder | None, folder: Path) -> Path:
    """Write a model's weights, settings and model card into a folder, and return the folder.

    The export appears only once it is complete and has been opened again. Its state is taken from
    the restored model and data, so it has none of a checkpoint's optimizer state, callbacks' state
    or conversation names.

    Args:
        saved: The trained model.
        scores_folder: The run whose scores and warnings go into the card, if there is one.
        folder: Where to write the export.
    """
    model, data = restore(saved)
    checkpoint: Stored = {"state_dict": model.state_dict()}
    model.on_save_checkpoint(checkpoint)
    checkpoint |= task_and_settings_entries(model, data)
    checkpoint["settings"] = None
    checkpoint["pytorch-lightning_version"] = lightning.__version__
    if isinstance(data, ShardedData):
        data_state = data.exported_state()
        settings = _public_settings(saved.settings(), data.corpus_settings)
    else:
        data_state = data.state_dict()
        settings = _public_settings(saved.settings(), {})
    checkpoint[type(data).__qualname__] = data_state

    def write_files(draft: Path) -> None:
        library_weights = LibraryWeights()
        library_usage = ""
        if isinstance(model, ShardedModule):
            library_weights = model.write_library_files(draft)
            library_usage = model.library_usage_markdown(data)
        write_export(checkpoint, draft, library_weights)
        settings_text = yaml.safe_dump(settings, allow_unicode=True, sort_keys=False)
        (draft / EXPORT_SETTINGS_FILE).write_text(settings_text, encoding="utf-8")
        card = _model_card(
            task=saved.task,
            name=folder.resolve().name,
            settings=settings,
            scores=_scores_section(saved.task, scores_folder),
            languages=getattr(data, "languages", None) or (),
            base_model=getattr(model, "base_model", None),
            library_usage=library_usage,
        )
        (draft / MODEL_CARD_FILE).write_text(card, encoding="utf-8")
        # The export doesn't record a local copy of the base model, so it couldn't find that one.
        if not getattr(model, "base_folder", None):
            restore(SavedModel(draft / EXPORT_WEIGHTS_FILE))

    refusal = f"{folder} holds something other than an export. Name another folder."
    build_folder(folder, write_files, marker=EXPORT_MANIFEST_FILE, keep=False, refusal=refusal)
    return folder


def _public_settings(settings: Stored, corpus_settings: Mapping[str, object]) -> Stored:
    """Return a copy of the model's and data's settings without any path on this machine.

    `corpus_settings` has the values that replace those which name or describe the corpus.
    """
    settings = deepcopy(settings)
    data_arguments = settings["data"].get("init_args", {})
    for name, value in corpus_settings.items():
        if name in data_arguments:
            data_arguments[name] = value
    model_arguments = settings["model"].get("init_args", {})
    if "base_folder" in model_arguments:
        model_arguments["base_folder"] = None
    for arguments in (section.get("init_args", {}) for section in settings.values()):
        for name, value in arguments.items():
            if isinstance(value, str) and _is_local_path(value):
                arguments[name] = Path(value).name
    return settings


def _is_local_path(text: str) -> bool:
    return Path(text).is_absolute() or text.startswith(("~", "./", "../"))


def _scores_section(task: Task, scores_folder: RunFolder | None) -> str:
    """Return the model card's table of scores and its warnings, in Markdown."""
    metrics = scores_folder.metrics() if scores_folder else {}
    warnings = scores_folder.warnings() if scores_folder else []
    table = "None were recorded."
    if metrics:
        table = (
            f"{all_scores_table(task, metrics).as_markdown()}\nThey hold for its own corpus alone."
        )
    shared_warnings = [PrivateValues().anonymise_text(warning) for warning in warnings]
    return "\n\n".join([table, *shared_warnings])


def _model_card(
    task: Task,
    name: str,
    settings: Stored,
    scores: str,
    languages: Sequence[str],
    base_model: tuple[str, str | None] | None,
    library_usage: str,
) -> str:
    """Return the text of an export's `README.md`, with the header that the Hugging Face hub reads.

    Args:
        task: What the model does.
        name: The name of the export's folder.
        settings: The model's and its data's settings.
        scores: The section on scores, in Markdown.
        languages: The languages of its corpus.
        base_model: The name and the commit of a pretrained model that isn't included. A local
            folder has no commit.
        library_usage: How other libraries open the export, which this calls `{repository}`.
    """
    header: dict[str, object] = {"library_name": "sociolect", "tags": ["sociolect", *task.tags]}
    codes = [code for code in map(language_code, languages) if re.fullmatch("[a-z]{2,3}", code)]
    if codes:
        header["language"] = codes

    requirements = []
    packages = {section["class_path"].partition(".")[0] for section in settings.values()}
    user_packages = sorted(packages - {"lightning_modules", "datamodules"})
    if user_packages:
        names = ", ".join(f"`{package}`" for package in user_packages)
        requirements.append(f"It needs its author's own code, which isn't here: {names}.")
    if base_model:
        base_name, commit = base_model
        if commit:
            header["base_model"] = base_name
            requirements.append(
                f"It downloads `{base_name}`, at the commit {commit}, under its own licence."
            )
        else:
            requirements.append(_NEEDS_LOCAL_BASE_MODEL)

    name = re.sub(r"[^\w.-]+", "-", name)
    if library_usage:
        library_usage = "\n" + library_usage.replace("{repository}", f"OWNER/{name}") + "\n"
    return _CARD.format(
        header=yaml.safe_dump(header, sort_keys=False),
        name=name,
        purpose=task.purpose,
        version=VERSION,
        usage=task.usage,
        requirements="".join(f"\n{sentence}\n" for sentence in requirements),
        library_usage=library_usage,
        scores=scores,
        contents=task.export_contents,
    )
