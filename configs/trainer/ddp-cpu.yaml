# Add to a recipe or a run, to use two CPU processes, joined by gloo.
trainer:
  accelerator: cpu
  devices: 2
  strategy: ddp
