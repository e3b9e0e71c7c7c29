# Add to a recipe or a run, to use one GPU in mixed precision.
# GPUs from before Ampere need --trainer.precision=16-mixed.
trainer:
  accelerator: gpu
  precision: bf16-mixed
