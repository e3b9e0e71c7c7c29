"""Read checkpoints, and read and write exports.

An export holds a checkpoint's content as safetensors and JSON, so opening one unpickles nothing.
"""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import torch

from sociolect.errors import SociolectError
from sociolect.folders import read_json
from sociolect.formats import CHECKPOINT, EXPORT
from sociolect.runs.tasks import CUSTOM_TASK

Checkpoint = dict[str, Any]  # as Lightning writes it, with whatever a model or a callback adds

# The files of an export.
EXPORT_MANIFEST_FILE = "export.json"
EXPORT_WEIGHTS_FILE = "model.safetensors"
EXPORT_SETTINGS_FILE = "config.yaml"
MODEL_CARD_FILE = "README.md"

_TENSOR_KEY = "$tensor"  # in the manifest, the key of an object that stands for a tensor


class LibraryWeights(NamedTuple):
    """How an export's weights are stored, so that a library such as transformers can load them.

    Attributes:
        prefix: The text that is removed from the start of the weight names of the submodule that
            the library loads.
        added: Weights that the library expects, and that our model doesn't have.
    """

    prefix: str = ""
    added: Mapping[str, torch.Tensor] = {}


def task_and_settings_entries(model: object, data: object) -> Checkpoint:
    """Return checkpoint entries that record a model's task, and how it and its data were set up.

    `data` is the DataModule. With these entries, a checkpoint can be opened without its run folder
    or its config file.
    """
    settings = {
        "model": getattr(model, "construction", None),
        "data": getattr(data, "construction", None),
    }
    return CHECKPOINT.stamped(
        {
            "settings": settings if all(settings.values()) else None,
            "task": getattr(model, "task", CUSTOM_TASK).name,
            "data_key": None if data is None else type(data).__qualname__,
            "fingerprint": None,  # a fit fills it in
        }
    )


def read_checkpoint(path: Path, mapped: bool = True) -> Checkpoint:
    """Read a checkpoint or an exported model's weights file, upgraded to the current format.

    The file may come from any earlier release of sociolect.

    Args:
        path: The file. No code in it is run.
        mapped: Memory-map the tensors, so that they stay on the disk until they are used.
    """
    if path.suffix == ".safetensors" and is_export(path.parent):
        return CHECKPOINT.up_to_date(read_export(path.parent), path)
    try:
        checkpoint = dict(torch.load(path, map_location="cpu", weights_only=True, mmap=mapped))
    except FileNotFoundError as error:
        other_names = sorted(file.name for file in path.parent.glob("*.ckpt"))
        present = ", ".join(other_names) or "none"
        raise SociolectError(
            f"{path}: no such checkpoint. Present there: {present}. Name one with --ckpt_path."
        ) from error
    except Exception as error:  # zip, pickle and torch each raise their own
        raise SociolectError(f"{path} is damaged, or is not a sociolect checkpoint.") from error
    return CHECKPOINT.up_to_date(checkpoint, path)


def is_export(folder: Path) -> bool:
    """Return whether a folder holds a model saved by `sociolect export`, going by its manifest."""
    return (folder / EXPORT_MANIFEST_FILE).is_file()


def write_export(checkpoint: Mapping[str, Any], folder: Path, library: LibraryWeights) -> None:
    """Export a checkpoint into a folder: its tensors as safetensors, and the rest as JSON.

    `library` says how to rename and add weights, so that another library can load them.
    """
    from safetensors.torch import save_file

    entries = dict(checkpoint)
    state_dict = entries.pop("state_dict")
    tensors: dict[str, torch.Tensor] = {}
    original_names = {}
    for name, tensor in state_dict.items():
        stored_name = name.removeprefix(library.prefix)
        tensors[stored_name] = tensor
        if stored_name != name:
            original_names[stored_name] = name
    tensors.update(library.added)

    def store_tensor(value: object) -> dict[str, str]:
        """Add a tensor from outside the state dict to the weights, and return a reference to it."""
        if not isinstance(value, torch.Tensor):
            raise SociolectError(
                f"the checkpoint holds a {type(value).__name__}, which an export can't. Keep only "
                "text, numbers, lists, dicts and tensors in it."
            )
        name = f"{_TENSOR_KEY}.{len(tensors)}"
        tensors[name] = value
        return {_TENSOR_KEY: name}

    content = {"checkpoint": entries, "renamed": original_names, "added": list(library.added)}
    manifest = json.dumps(EXPORT.stamped(content), default=store_tensor)
    (folder / EXPORT_MANIFEST_FILE).write_text(manifest, encoding="utf-8")
    # Copies, since safetensors refuses weights that are tied to each other.
    copies = {name: tensor.detach().contiguous().clone() for name, tensor in tensors.items()}
    save_file(copies, folder / EXPORT_WEIGHTS_FILE, metadata={"format": "pt"})
    for file in folder.glob("*.safetensors"):  # that library lets only the owner read
        shutil.copymode(folder / EXPORT_MANIFEST_FILE, file)


def read_export(folder: Path) -> Checkpoint:
    """Read an exported model's safetensors and JSON files back into a checkpoint dict.

    This reverses `write_export`.
    """
    from safetensors import SafetensorError
    from safetensors.torch import load_file

    manifest = EXPORT.up_to_date(read_json(folder / EXPORT_MANIFEST_FILE), folder)
    try:
        tensors = {
            manifest["renamed"].get(name, name): tensor
            for name, tensor in load_file(folder / EXPORT_WEIGHTS_FILE).items()
            if name not in manifest["added"]
        }
        entries = _restore_tensors(manifest["checkpoint"], tensors)
        # `_restore_tensors` has popped the tensors that it used. The rest are the model's weights.
        return {**entries, "state_dict": tensors}
    except (OSError, SafetensorError, KeyError) as error:
        raise SociolectError(
            f"{folder / EXPORT_WEIGHTS_FILE} is missing or damaged: {error}."
        ) from error


def _restore_tensors(value: Any, tensors: dict[str, torch.Tensor]) -> Any:
    """Return parsed JSON with each tensor's placeholder replaced by that tensor from `tensors`.

    Each tensor that is used is removed from `tensors`.
    """
    if isinstance(value, list):
        return [_restore_tensors(item, tensors) for item in value]
    if not isinstance(value, dict):
        return value
    if value.keys() == {_TENSOR_KEY} and isinstance(value[_TENSOR_KEY], str):
        return tensors.pop(value[_TENSOR_KEY])
    return {key: _restore_tensors(item, tensors) for key, item in value.items()}
