# Add after a study, to send its runs to a Slurm cluster as one job array. Copy it to add your
# partition or account, or any other setting of submitit's SlurmExecutor.
slurm:
  gpus_per_node: 1
  cpus_per_task: 4
  mem: 32G
  time: 720  # minutes; a run that reaches it is requeued, and resumes
  array_parallelism: 16
