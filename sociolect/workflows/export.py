"""Export a trained model for others: its weights, its settings and a model card."""

from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

import lightning
import yaml

from datamodules import ShardedData
from sociolect.folders import build_folder
from sociolect.report.card import model_card
from sociolect.runs import exports
from sociolect.runs.checkpoints import describe_origin
from sociolect.runs.folder import RunFolder
from sociolect.runs.saved import Saved
from sociolect.workflows.restore import restore


def export(saved: Saved, scored: RunFolder | None, folder: Path) -> Path:
    """Write an export, which appears only once it is whole and has been opened again.

    Its content is asked afresh of the model and the data, so it has none of a checkpoint's
    optimizer state, callbacks' state or conversations' names.
    """
    model, data = restore(saved)
    checkpoint = {"state_dict": model.state_dict()}
    model.on_save_checkpoint(checkpoint)
    checkpoint |= describe_origin(model, data) | {"settings": None}
    checkpoint["pytorch-lightning_version"] = lightning.__version__
    sharded = isinstance(data, ShardedData)
    checkpoint[type(data).__qualname__] = data.exported_state() if sharded else data.state_dict()
    settings = _public(saved.settings(), data.corpus_settings if sharded else {})

    metrics, warnings = (scored.metrics(), scored.warnings()) if scored else ({}, [])

    def fill(draft: Path) -> None:
        exports.write_export(checkpoint, draft)
        text = yaml.safe_dump(settings, allow_unicode=True, sort_keys=False)
        (draft / exports.SETTINGS).write_text(text, encoding="utf-8")
        name, base = folder.resolve().name, getattr(model, "base_model", None)
        card = model_card(saved.task, name, settings, metrics, warnings, data, base)
        (draft / exports.CARD).write_text(card, encoding="utf-8")
        if not getattr(model, "base_folder", None):  # the export doesn't know of that copy
            restore(Saved(draft / exports.WEIGHTS))

    refusal = f"{folder} holds something other than an export. Name another folder."
    build_folder(folder, fill, marker=exports.MANIFEST, keep=False, refusal=refusal)
    return folder


def _public(settings: dict[str, Any], corpus_settings: Mapping[str, Any]) -> dict[str, Any]:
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
