"""Export a trained model for others: its weights, its settings and a model card."""

import re
from collections.abc import Mapping, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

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
    describe_origin,
    write_export,
)
from sociolect.runs.folder import RunFolder
from sociolect.runs.saved import SavedModel
from sociolect.runs.tasks import Task
from sociolect.training.report import every_score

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
{needs}{elsewhere}
## Scores

{scores}

## What it holds of its corpus

It holds no transcript, speaker table, conversation name or optimizer state. It does hold:

- The weights, which were learnt from the corpus, and may have memorised parts of it.
- {holds}

## Training data and licence

To its author: name the corpus here, with its licence and its speakers' consent. Share this model
only as far as those allow, and add a `license` to the header above.
"""


def export(saved: SavedModel, scored: RunFolder | None, folder: Path) -> Path:
    """Write an export, which appears only once it is whole and has been opened again.

    Its content is asked afresh of the model and the data, so it has none of a checkpoint's
    optimizer state, callbacks' state or conversations' names.
    """
    model, data = restore(saved)
    checkpoint: Stored = {"state_dict": model.state_dict()}
    model.on_save_checkpoint(checkpoint)
    checkpoint |= describe_origin(model, data) | {"settings": None}
    checkpoint["pytorch-lightning_version"] = lightning.__version__
    if isinstance(data, ShardedData):
        state, settings = data.exported_state(), _public(saved.settings(), data.corpus_settings)
    else:
        state, settings = data.state_dict(), _public(saved.settings(), {})
    checkpoint[type(data).__qualname__] = state

    metrics, warnings = (scored.metrics(), scored.warnings()) if scored else ({}, [])
    warnings = [PrivateValues().shared_sentence(warning) for warning in warnings]

    def fill(draft: Path) -> None:
        library = LibraryWeights()
        if isinstance(model, ShardedModule):
            library = model.write_library_files(draft)
        write_export(checkpoint, draft, library)
        text = yaml.safe_dump(settings, allow_unicode=True, sort_keys=False)
        (draft / EXPORT_SETTINGS_FILE).write_text(text, encoding="utf-8")
        name, base = folder.resolve().name, getattr(model, "base_model", None)
        elsewhere = model.library_usage_markdown(data) if isinstance(model, ShardedModule) else ""
        card = model_card(saved.task, name, settings, metrics, warnings, data, base, elsewhere)
        (draft / MODEL_CARD_FILE).write_text(card, encoding="utf-8")
        if not getattr(model, "base_folder", None):  # the export doesn't know of that copy
            restore(SavedModel(draft / EXPORT_WEIGHTS_FILE))

    refusal = f"{folder} holds something other than an export. Name another folder."
    build_folder(folder, fill, marker=EXPORT_MANIFEST_FILE, keep=False, refusal=refusal)
    return folder


def _public(settings: dict[str, Any], corpus_settings: Mapping[str, object]) -> dict[str, Any]:
    """A model's and its data's settings, without the corpus or any path on this machine."""
    settings = deepcopy(settings)
    data = settings["data"].get("init_args", {})
    data.update({name: value for name, value in corpus_settings.items() if name in data})
    if "base_folder" in (model := settings["model"].get("init_args", {})):
        model["base_folder"] = None
    for section in settings.values():
        arguments = section.get("init_args", {})
        for name, value in arguments.items():
            if isinstance(value, str) and _is_local(value):
                arguments[name] = Path(value).name
    return settings


def _is_local(text: str) -> bool:
    return Path(text).is_absolute() or text.startswith(("~", "./", "../"))


def model_card(
    task: Task,
    name: str,
    settings: Mapping[str, Any],
    metrics: Mapping[str, Mapping[str, float]],
    warnings: Sequence[str],
    data: object,
    base: tuple[str, str | None] | None = None,
    elsewhere: str = "",
) -> str:
    """The text of `README.md`, with the header that the Hugging Face hub reads.

    `base` is the name and the commit, or the folder, of a pretrained model that isn't included.
    `elsewhere` says how other libraries open the export, which it calls `{repository}`.
    """
    header: dict[str, object] = {"library_name": "sociolect", "tags": ["sociolect", *task.tags]}
    codes = map(language_code, getattr(data, "languages", None) or ())
    if languages := [code for code in codes if re.fullmatch("[a-z]{2,3}", code)]:
        header["language"] = languages
    packages = {section["class_path"].partition(".")[0] for section in settings.values()}
    own = ", ".join(f"`{p}`" for p in sorted(packages - {"lightning_modules", "datamodules"}))
    needs = [f"It needs its author's own code, which isn't here: {own}."] if own else []
    if base and base[1]:
        header["base_model"] = base[0]
        needs.append(f"It downloads `{base[0]}`, at the commit {base[1]}, under its own licence.")
    elif base:
        needs.append(
            "It needs the language model that it was made with, which isn't here. `export.json` "
            "has that model's folder; to use a copy, name it as `base_folder` in `config.yaml`."
        )
    name = re.sub(r"[^\w.-]+", "-", name)
    scores = "None were recorded."
    if metrics:
        scores = f"{every_score(task, metrics).as_markdown()}\nThey hold for its own corpus alone."
    return _CARD.format(
        header=yaml.safe_dump(header, sort_keys=False),
        name=name,
        elsewhere=elsewhere and "\n" + elsewhere.replace("{repository}", f"OWNER/{name}") + "\n",
        purpose=task.purpose,
        version=VERSION,
        usage=task.usage,
        needs="".join(f"\n{sentence}\n" for sentence in needs),
        scores="\n\n".join([scores, *warnings]),
        holds=task.export_contents,
    )
