"""Find the settings that differ between two runs."""

from collections.abc import Collection, Mapping
from typing import Any

# These leave a model's scores its own: how it is run, what judges it, and what else is tried.
_INCIDENTAL = {
    *("batch_size", "gradient_checkpointing", "compile", "base_folder", "base_precision"),
    *("codes", "kit", "fluency_model", "strengths", "strength_posts"),
    *("posts", "posts_while_fitting", "scored_while_fitting"),
    *("baselines", "lil_examples"),
}
_MAX_DEPTH = 3  # a key is named as far as `model.decoding.strength`


def changed_settings(first: Mapping[str, Any], second: Mapping[str, Any]) -> list[str]:
    """The dotted keys under `model` and `data` that differ, and that could change a score."""
    flat_first = dotted({name: first.get(name) for name in ("model", "data")})
    flat_second = dotted({name: second.get(name) for name in ("model", "data")})
    changes = []
    for key in flat_first | flat_second:
        names = key.split(".")[:_MAX_DEPTH]
        if flat_first.get(key) != flat_second.get(key) and names[-1] not in _INCIDENTAL:
            changes.append(".".join(names))
    return list(dict.fromkeys(changes))


def dotted(settings: Mapping[str, Any], whole: Collection[str] = ()) -> dict[str, Any]:
    """Flatten nested settings to their keys on a command line. Those in `whole` stay nested."""
    flat: dict[str, Any] = {}
    for name, value in settings.items():
        if isinstance(value, Mapping) and name not in whole:
            prefix = "" if name == "init_args" else f"{name}."
            flat |= {f"{prefix}{key}": inner for key, inner in dotted(value, whole).items()}
        else:
            flat[name] = value
    return flat
