# Add to a recipe or a run, to use every GPU of this machine in mixed precision.
# GPUs from before Ampere need --trainer.precision=16-mixed.
trainer:
  accelerator: gpu
  devices: -1
  strategy: ddp
  precision: bf16-mixed
