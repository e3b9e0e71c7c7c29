# Add to a recipe or a run, to use two CPU processes, which communicate through gloo.
trainer:
  accelerator: cpu
  devices: 2
  strategy: ddp
