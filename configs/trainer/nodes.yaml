# Add after ddp.yaml, to use several machines: as many as Slurm gives, or else two.
# docs/gpus.md has the commands that launch it.
trainer:
  num_nodes: ${oc.decode:${oc.env:SLURM_NNODES,2}}
