"""Read a checkpoint, and record in one what it was made from."""

from pathlib import Path
from typing import Any

import torch

from sociolect.errors import SociolectError
from sociolect.runs.exports import is_export, read_export
from sociolect.runs.formats import CHECKPOINT
from sociolect.runs.tasks import OWN


def describe_origin(model: object, data: object) -> dict[str, Any]:
    """The entries by which a checkpoint can be opened with no run folder and no recipe."""
    made = {"model": model, "data": data}
    settings = {name: getattr(own, "construction", None) for name, own in made.items()}
    return CHECKPOINT.stamped(
        {
            "settings": settings if all(settings.values()) else None,
            "task": getattr(model, "task", OWN).name,
            "data_key": None if data is None else type(data).__qualname__,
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
