"""Load a causal language model, and ask it for the logits of only some positions."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import torch
from torch import Tensor

from sociolect.errors import loading
from sociolect.private_names import model_file

Precision = Literal["auto", "float32", "bfloat16", "float16"]


def pinned(name: str, revision: str | None) -> tuple[str, str | None]:
    """A model's name and commit on the hub, or else its folder's whole path."""
    if (folder := Path(name).expanduser()).is_dir():
        folder = folder.resolve()
        at_home = folder.is_relative_to(Path.home())
        return str("~" / folder.relative_to(Path.home()) if at_home else folder), None
    with loading(name):
        if not (config := model_file(name, "config.json", revision)):
            raise ValueError("it has no config.json")
    return name, Path(config).parent.name


def load_causal(
    name: str, revision: str | None, dtype: torch.dtype, setting: str = "model.pretrained"
) -> tuple[Any, Any]:
    """A frozen model and its tokenizer. No code that comes with a model is run."""
    from transformers import AutoModelForCausalLM, AutoTokenizer

    source = str(Path(name).expanduser()) if name.startswith("~") else name
    options = {"revision": revision, "trust_remote_code": False}
    with loading(name, setting):
        loaded: Any = AutoModelForCausalLM.from_pretrained(
            source, dtype=dtype, output_loading_info=True, **options
        )
        model, report = loaded
        if report["missing_keys"]:
            raise ValueError(f"it lacks the weights {min(report['missing_keys'])}")
        if model.config.is_encoder_decoder or not _looks_only_back(model):
            raise ValueError(f"it is a {model.config.model_type} model, and not a causal one")
        tokenizer = AutoTokenizer.from_pretrained(source, **options)
        if len(tokenizer) <= len(tokenizer.all_special_ids):
            raise ValueError("it has no tokenizer")
    return model.requires_grad_(False), tokenizer


def _looks_only_back(model: Any) -> bool:
    """BERT and its kin load as causal models too, but see ahead unless they are decoders."""
    from transformers import MODEL_FOR_MASKED_LM_MAPPING

    masked = type(model.config) in MODEL_FOR_MASKED_LM_MAPPING
    return not masked or bool(getattr(model.config, "is_decoder", False))


@contextmanager
def logits_only_at(model: Any, wanted: Tensor) -> Iterator[None]:
    """Have a model's output layer see only the positions in a (batch, length) mask.

    Its logits then come as (1, positions, tokens). Those of every position would take more memory
    than all the rest, and a fifth of the time.
    """

    def select(_: Any, inputs: tuple[Tensor]) -> tuple[Tensor]:
        return (inputs[0][:, -wanted.shape[1] :][wanted][None],)

    with model.get_output_embeddings().register_forward_pre_hook(select):
        yield
