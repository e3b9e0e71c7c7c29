#!/bin/bash
# One fit under Slurm, which requeues itself before its time is up and then goes on where it was.
#
#   sbatch fit.sbatch --config configs/codeswitch/list.yaml configs/trainer/{ddp,nodes}.yaml
#
# Options before the file's name override these. Give each node one task for each of its GPUs.
#SBATCH --job-name=sociolect
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=4
#SBATCH --time=12:00:00
#SBATCH --requeue
#SBATCH --signal=B:USR1@120
#SBATCH --open-mode=append

trap 'scontrol requeue "$SLURM_JOB_ID"' USR1
export OMP_NUM_THREADS="${SLURM_CPUS_PER_TASK:-1}"
export SRUN_CPUS_PER_TASK="${SLURM_CPUS_PER_TASK:-1}"  # Slurm 22.05 to 23.11 doesn't pass it on
srun --kill-on-bad-exit sociolect fit "$@" &
# A signal ends a wait, and the fit must go on until Slurm stops it.
until wait $!; status=$?; ! kill -0 $! 2> /dev/null; do :; done
exit "$status"
