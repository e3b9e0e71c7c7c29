"""Load a pretrained causal language model, and compute its logits at chosen positions only."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import torch
from torch import Tensor, nn

from sociolect.errors import reporting_load_errors
from sociolect.private_names import model_file

if TYPE_CHECKING:
    from transformers import PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerBase

Precision = Literal["auto", "float32", "bfloat16", "float16"]


def pin_revision(name: str, revision: str | None) -> tuple[str, str | None]:
    """Resolve a model's name and revision to a pair that always means the same weights.

    That is the name and the commit for a model on the hub. For a local model, it is the folder's
    full path, with `~` for the home folder, and None.
    """
    folder = Path(name).expanduser()
    if folder.is_dir():
        folder = folder.resolve()
        if folder.is_relative_to(Path.home()):
            folder = "~" / folder.relative_to(Path.home())
        return str(folder), None
    with reporting_load_errors(name):
        config_file = model_file(name, "config.json", revision)
        if not config_file:
            raise ValueError("it has no config.json")
    commit = Path(config_file).parent.name  # the hub's cache has a folder for each commit
    return name, commit


def load_causal_model(
    name: str, revision: str | None, dtype: torch.dtype, setting: str = "model.pretrained"
) -> tuple["PreTrainedModel", "PreTrainedTokenizerBase"]:
    """Load a causal language model with frozen weights, and its tokenizer.

    No code that comes with a model is run. `setting` is the option to name in an error.
    """
    from transformers import AutoModelForCausalLM, AutoTokenizer

    source = str(Path(name).expanduser()) if name.startswith("~") else name
    with reporting_load_errors(name, setting):
        model, loading_info = AutoModelForCausalLM.from_pretrained(
            source,
            revision=revision,
            trust_remote_code=False,
            dtype=dtype,
            output_loading_info=True,
        )
        if loading_info["missing_keys"]:
            raise ValueError(f"it lacks the weights {min(loading_info['missing_keys'])}")
        if not _is_causal(model.config):
            raise ValueError(f"it is a {model.config.model_type} model, and not a causal one")
        tokenizer = AutoTokenizer.from_pretrained(
            source, revision=revision, trust_remote_code=False
        )
        if len(tokenizer) <= len(tokenizer.all_special_ids):
            raise ValueError("it has no tokenizer")
    return model.requires_grad_(False), tokenizer


def _is_causal(config: "PreTrainedConfig") -> bool:
    """Return whether a model is a decoder that attends only to earlier tokens.

    BERT and its kin load as causal models too, but see ahead unless they are set to be decoders.
    """
    from transformers import MODEL_FOR_MASKED_LM_MAPPING

    if config.is_encoder_decoder:
        return False
    is_masked_model = type(config) in MODEL_FOR_MASKED_LM_MAPPING
    return not is_masked_model or bool(getattr(config, "is_decoder", False))


@contextmanager
def logits_only_at(model: "PreTrainedModel", output_mask: Tensor) -> Iterator[None]:
    """Within the block, make a model compute logits only where a (batch, length) mask is true.

    The mask covers the input's last `length` positions, and the logits have shape (1, positions,
    vocabulary). Those of every position would take more memory than all the rest of the model, and
    a fifth of the time.
    """

    def select_states(_layer: nn.Module, inputs: tuple[Tensor]) -> tuple[Tensor]:
        (states,) = inputs  # (batch, input length, width)
        selected = states[:, -output_mask.shape[1] :][output_mask]  # (positions, width)
        return (selected[None],)

    with model.get_output_embeddings().register_forward_pre_hook(select_states):
        yield
