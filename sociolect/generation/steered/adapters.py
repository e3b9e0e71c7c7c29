"""Add LoRA adapters to a language model, and write them as `peft` reads them."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import nn
from transformers.pytorch_utils import Conv1D


def add_adapters(base: Any, rank: int) -> None:
    """Give an adapter to each linear layer that text passes through, in full precision."""
    from peft import LoraConfig, inject_adapter_in_model  # slow to import

    transposed = any(isinstance(module, Conv1D) for module in base.modules())  # as in GPT-2
    config = LoraConfig(
        r=rank, lora_alpha=2 * rank, target_modules=_layers_in_use(base), fan_in_fan_out=transposed
    )
    for weights in inject_adapter_in_model(config, base).parameters():
        if weights.requires_grad:
            weights.data = weights.data.float()


@torch.no_grad()
def _layers_in_use(base: Any) -> list[str]:
    """Run the model, and name the linear layers that were called.

    An adapter that gets no gradient would stop DDP, as on a vision tower. A state-space layer's
    kernel reads its output projection's weights directly, so that has none either.
    """
    modules, called = dict(base.named_modules()), set()
    hooks = [
        module.register_forward_hook(lambda *_, name=name: called.add(name))
        for name, module in modules.items()
        if isinstance(module, nn.Linear | Conv1D) and module is not base.get_output_embeddings()
    ]
    base(input_ids=torch.ones(1, 2, dtype=torch.long), use_cache=False)
    for hook in hooks:
        hook.remove()
    # Of some experts, two tokens reach only a few.
    shapes = {_without_numbers(name) for name in called}
    return [
        name
        for name in modules
        if _without_numbers(name) in shapes
        and not (name.endswith(".out_proj") and f"{name.removesuffix('out_proj')}conv1d" in modules)
    ]


def _without_numbers(name: str) -> str:
    return ".".join(part for part in name.split(".") if not part.isdecimal())


def save_adapters(base: Any, name: str | None, revision: str | None, folder: Path) -> None:
    """Write `adapter_config.json` and `adapter_model.safetensors`, for a base of some name."""

    from peft import get_peft_model_state_dict

    config = replace(base.peft_config["default"], task_type="CAUSAL_LM", inference_mode=True)
    replace(config, base_model_name_or_path=name, revision=revision).save_pretrained(folder)
    weights = get_peft_model_state_dict(base, save_embedding_layers=False)
    named = {f"base_model.model.{key}": own.contiguous() for key, own in weights.items()}
    save_file(named, folder / "adapter_model.safetensors", metadata={"format": "pt"})
