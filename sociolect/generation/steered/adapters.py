"""Add LoRA adapters to a language model, and save them in the format that `peft` reads."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from safetensors.torch import save_file
from torch import nn
from transformers.pytorch_utils import Conv1D

if TYPE_CHECKING:
    from transformers import PreTrainedModel


def add_adapters(base: "PreTrainedModel", rank: int) -> None:
    """Add a trainable float32 LoRA adapter to each linear layer that text passes through."""
    from peft import LoraConfig, inject_adapter_in_model  # slow to import

    has_transposed_weights = any(isinstance(module, Conv1D) for module in base.modules())  # GPT-2
    config = LoraConfig(
        r=rank,
        lora_alpha=2 * rank,
        target_modules=_adaptable_layer_names(base),
        fan_in_fan_out=has_transposed_weights,
    )
    for parameter in inject_adapter_in_model(config, base).parameters():
        if parameter.requires_grad:
            parameter.data = parameter.data.float()


@torch.no_grad()
def _adaptable_layer_names(base: "PreTrainedModel") -> list[str]:
    """Run the model on two tokens, and name the linear layers whose adapters would get a gradient.

    An adapter without a gradient, as on a vision tower, would stop distributed training (DDP).
    """
    modules = dict(base.named_modules())
    called_names: set[str] = set()
    hooks = [
        module.register_forward_hook(lambda *_, name=name: called_names.add(name))
        for name, module in modules.items()
        if isinstance(module, nn.Linear | Conv1D) and module is not base.get_output_embeddings()
    ]
    base(input_ids=torch.ones(1, 2, dtype=torch.long), use_cache=False)
    for hook in hooks:
        hook.remove()

    def is_state_space_output(name: str) -> bool:
        # A state-space layer's kernel reads this projection's weights, and so skips any adapter.
        return name.endswith(".out_proj") and f"{name.removesuffix('out_proj')}conv1d" in modules

    # Names are compared without their indices, because two tokens reach only a few of the experts.
    called_patterns = {_without_indices(name) for name in called_names}
    return [
        name
        for name in modules
        if _without_indices(name) in called_patterns and not is_state_space_output(name)
    ]


def _without_indices(module_name: str) -> str:
    """Remove the numbers from a module's name: `layers.3.mlp` becomes `layers.mlp`."""
    return ".".join(part for part in module_name.split(".") if not part.isdecimal())


def save_adapters(base: Any, name: str | None, revision: str | None, folder: Path) -> None:
    """Write a model's adapters to `adapter_config.json` and `adapter_model.safetensors`.

    `base` has been through `add_adapters`. `name` and `revision` identify it on the hub.
    """
    from peft import get_peft_model_state_dict

    config = replace(
        base.peft_config["default"],
        task_type="CAUSAL_LM",
        inference_mode=True,
        base_model_name_or_path=name,
        revision=revision,
    )
    config.save_pretrained(folder)
    weights = get_peft_model_state_dict(base, save_embedding_layers=False)
    state = {f"base_model.model.{key}": tensor.contiguous() for key, tensor in weights.items()}
    save_file(state, folder / "adapter_model.safetensors", metadata={"format": "pt"})
