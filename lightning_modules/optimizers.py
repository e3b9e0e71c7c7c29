"""The optimizer of the transformer models."""

from collections.abc import Iterable
from typing import Any

import torch
from lightning import Trainer
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from transformers import get_linear_schedule_with_warmup

_WARM_UP = 0.06


def adamw(
    trainer: Trainer, parameters: Iterable[Any], rate: float, decay: float, scheduled: bool = True
) -> OptimizerLRScheduler:
    """AdamW; if scheduled, with a short warm-up and then a linear fall to zero."""
    # Lightning can't clip gradients for a fused optimizer under mixed precision.
    # False, unlike None, would turn off the `foreach` kernels too.
    fused = None if "mixed" in trainer.precision else True
    optimizer = torch.optim.AdamW(parameters, lr=rate, weight_decay=decay, fused=fused)
    if not scheduled:
        return optimizer
    steps = int(trainer.estimated_stepping_batches)
    schedule = get_linear_schedule_with_warmup(optimizer, int(_WARM_UP * steps), steps)
    return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}
