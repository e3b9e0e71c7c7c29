"""Find the settings that differ between two runs."""

from collections.abc import Collection, Mapping
from typing import Any

# A model's scores still belong to it when one of these settings changes.
_INCIDENTAL_SETTINGS = {
    # How the model is run.
    "batch_size",
    "gradient_checkpointing",
    "compile",
    "base_folder",
    "base_precision",
    # What evaluates it, and on how much.
    "codes",
    "kit",
    "fluency_model",
    "strengths",
    "strength_posts",
    "posts",
    "posts_while_fitting",
    "scored_while_fitting",
    # What is computed beside it.
    "baselines",
    "lil_examples",
}
_SECTIONS = ("model", "data")
_MAX_DEPTH = 3  # a key is named as far as `model.decoding.strength`


def changed_settings(first: Mapping[str, Any], second: Mapping[str, Any]) -> list[str]:
    """List the dotted keys under `model` and `data` that differ and could change a score."""
    flat_first = flatten_settings({section: first.get(section) for section in _SECTIONS})
    flat_second = flatten_settings({section: second.get(section) for section in _SECTIONS})
    changes = []
    for key in flat_first | flat_second:
        names = key.split(".")[:_MAX_DEPTH]
        if flat_first.get(key) != flat_second.get(key) and names[-1] not in _INCIDENTAL_SETTINGS:
            changes.append(".".join(names))
    return list(dict.fromkeys(changes))


def flatten_settings(settings: Mapping[str, Any], whole: Collection[str] = ()) -> dict[str, Any]:
    """Flatten nested settings to their command-line keys, such as `model.layers`.

    A setting that is named in `whole` keeps its nested value.
    """
    flat: dict[str, Any] = {}
    for name, value in settings.items():
        if isinstance(value, Mapping) and name not in whole:
            prefix = "" if name == "init_args" else f"{name}."
            for inner_key, inner_value in flatten_settings(value, whole).items():
                flat[f"{prefix}{inner_key}"] = inner_value
        else:
            flat[name] = value
    return flat
