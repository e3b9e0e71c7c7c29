"""Read and write checkpoints, and exports: their content as safetensors and JSON, unpickled."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import torch

from sociolect.errors import SociolectError
from sociolect.folders import read_json
from sociolect.formats import CHECKPOINT, EXPORT
from sociolect.runs.tasks import OWN

MANIFEST, WEIGHTS, SETTINGS, CARD = "export.json", "model.safetensors", "config.yaml", "README.md"
_TENSOR = "$tensor"  # in the manifest, the key of an object that stands for a tensor


class LibraryWeights(NamedTuple):
    """How an export's weights are stored, so that another library can open a part of the model.

    Attributes:
        prefix: Is taken off the names of that part's weights.
        added: Weights that the library expects, and that our model doesn't have.
    """

    prefix: str = ""
    added: Mapping[str, torch.Tensor] = {}


def describe_origin(model: object, data: object) -> dict[str, Any]:
    """The entries by which a checkpoint can be opened with no run folder and no recipe."""
    made = {"model": model, "data": data}
    settings = {name: getattr(own, "construction", None) for name, own in made.items()}
    return CHECKPOINT.stamped(
        {
            "settings": settings if all(settings.values()) else None,
            "task": getattr(model, "task", OWN).name,
            "data_key": None if data is None else type(data).__qualname__,
            "fingerprint": None,  # a fit fills it in
        }
    )


def read_checkpoint(path: Path, mapped: bool = True) -> dict[str, Any]:
    """A checkpoint of any release, or an export's weights file, in this release's format.

    Args:
        path: The file. No code in it is run.
        mapped: Leave the tensors on the disk until they are used.
    """
    if path.suffix == ".safetensors" and is_export(path.parent):
        return CHECKPOINT.up_to_date(read_export(path.parent), path)
    try:
        checkpoint = dict(torch.load(path, "cpu", weights_only=True, mmap=mapped))
    except FileNotFoundError as error:
        present = ", ".join(sorted(file.name for file in path.parent.glob("*.ckpt"))) or "none"
        raise SociolectError(
            f"{path}: no such checkpoint. Present there: {present}. Name one with --ckpt_path."
        ) from error
    except Exception as error:  # zip, pickle and torch each raise their own
        raise SociolectError(f"{path} is damaged, or is not a sociolect checkpoint.") from error
    return CHECKPOINT.up_to_date(checkpoint, path)


def is_export(folder: Path) -> bool:
    """Whether a folder holds an export."""
    return (folder / MANIFEST).is_file()


def write_export(checkpoint: Mapping[str, Any], folder: Path, library: LibraryWeights) -> None:
    """Write a checkpoint's tensors into the weights file, and the rest into the manifest."""
    from safetensors.torch import save_file

    prefix = library.prefix
    rest = dict(checkpoint)
    weights = rest.pop("state_dict")
    tensors = {name.removeprefix(prefix): own for name, own in weights.items()}
    tensors.update(library.added)
    renamed = {
        name.removeprefix(prefix): name for name in weights if prefix and name.startswith(prefix)
    }

    def set_aside(value: Any) -> dict[str, str]:
        if not isinstance(value, torch.Tensor):
            raise SociolectError(
                f"the checkpoint holds a {type(value).__name__}, which an export can't. Keep only "
                "text, numbers, lists, dicts and tensors in it."
            )
        tensors[name := f"{_TENSOR}.{len(tensors)}"] = value
        return {_TENSOR: name}

    content = {"checkpoint": rest, "renamed": renamed, "added": list(library.added)}
    manifest = json.dumps(EXPORT.stamped(content), default=set_aside)
    (folder / MANIFEST).write_text(manifest, encoding="utf-8")
    # Copies, since safetensors refuses weights that are tied to each other.
    copies = {name: tensor.detach().contiguous().clone() for name, tensor in tensors.items()}
    save_file(copies, folder / WEIGHTS, metadata={"format": "pt"})
    for file in folder.glob("*.safetensors"):  # that library lets only the owner read
        shutil.copymode(folder / MANIFEST, file)


def read_export(folder: Path) -> dict[str, Any]:
    """The checkpoint that `write_export` wrote."""
    from safetensors import SafetensorError
    from safetensors.torch import load_file

    def put_back(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(put_back, value))
        if not isinstance(value, dict):
            return value
        if value.keys() == {_TENSOR} and isinstance(value[_TENSOR], str):
            return tensors.pop(value[_TENSOR])
        return {name: put_back(own) for name, own in value.items()}

    manifest = EXPORT.up_to_date(read_json(folder / MANIFEST), folder)
    try:
        stored = load_file(folder / WEIGHTS)
        tensors = {
            manifest["renamed"].get(name, name): tensor
            for name, tensor in stored.items()
            if name not in manifest["added"]
        }
        return {**put_back(manifest["checkpoint"]), "state_dict": tensors}
    except (OSError, SafetensorError, KeyError) as error:
        raise SociolectError(f"{folder / WEIGHTS} is missing or damaged: {error}.") from error
