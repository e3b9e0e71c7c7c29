#!/usr/bin/env bash
# Start a Slurm cluster of this one machine, for tests/test_slurm.py. It needs root, and Debian's
# slurm-wlm and munge. It keeps everything in one folder, and changes none of the system's settings.
#
#   scripts/local_slurm.sh start /tmp/slurm
#   SLURM_CONF=/tmp/slurm/slurm.conf pytest tests/test_slurm.py
#   scripts/local_slurm.sh stop /tmp/slurm
set -euo pipefail
action=$1
home=$(realpath -m "$2")
export SLURM_CONF=$home/slurm.conf

if [ "$action" = stop ]; then
  scancel --user="$(id -un)" || true
  for daemon in slurmd slurmctld munged; do kill "$(cat "$home/$daemon.pid")" || true; done
  exit
fi

mkdir -p "$home/state" "$home/spool"
[ -f "$home/munge.key" ] || mungekey --create --keyfile="$home/munge.key"
munged --force --key-file="$home/munge.key" --socket="$home/munge.socket" \
  --pid-file="$home/munged.pid" --log-file="$home/munged.log" --seed-file="$home/munged.seed"

cat > "$SLURM_CONF" <<SETTINGS
ClusterName=local
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$home/munge.socket,cred_expire=10
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/spool
SlurmctldPidFile=$home/slurmctld.pid
SlurmdPidFile=$home/slurmd.pid
SlurmctldLogFile=$home/slurmctld.log
SlurmdLogFile=$home/slurmd.log
# A container has no cgroups to track processes with.
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
KillWait=10
ReturnToService=2
NodeName=$(hostname -s) NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=ALL Default=YES
SETTINGS
slurmctld -c
slurmd
for _ in $(seq 30); do
  if [ "$(sinfo --noheader --format=%T)" = idle ]; then
    echo "Slurm is up. export SLURM_CONF=$SLURM_CONF"
    exit
  fi
  sleep 1
done
echo "Slurm did not start. See the logs in $home." >&2
exit 1
