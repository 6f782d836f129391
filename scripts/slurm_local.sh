#!/usr/bin/env bash
# Runs a command beside a single-node Slurm of its own, and then stops that Slurm.
#
#     sudo scripts/slurm_local.sh COMMAND [ARGUMENT...]
#
# It needs root, and Debian's slurm-wlm and iproute2. The daemons live in namespaces of their own:
# their only network is a private loopback, and none of them can outlive this script.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

if [ $# = 0 ] || [ "$(id -u)" != 0 ]; then
    echo "usage, as root: $0 COMMAND [ARGUMENT...]" >&2
    exit 2
fi
for tool in unshare ip munged mungekey slurmctld slurmd; do
    if ! command -v $tool >/dev/null; then
        echo "error: $tool is missing; apt-get install slurm-wlm iproute2" >&2
        exit 2
    fi
done
if [ $$ != 1 ]; then
    exec unshare --net --uts --pid --mount-proc --kill-child bash "$0" "$@"
fi

hostname localhost
ip link set lo up
# Slurm looks names up only when the machine has an address other than 127.0.0.1.
ip address add 127.0.0.2/8 dev lo

state=$(mktemp -d)
daemons=()
stop() {
    kill "${daemons[@]}" 2>/dev/null || true
    wait
    rm -rf "$state"
}
trap stop EXIT
trap 'exit 130' INT TERM
chmod 755 "$state"
mkdir "$state/controller" "$state/node"

export SLURM_CONF=$state/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=local
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=local Nodes=localhost Default=YES State=UP
CONF

# Waits up to a minute for a command to succeed.
await() {
    for _ in $(seq 60); do
        if "$@"; then return; fi
        sleep 1
    done
    echo "error: Slurm did not start" >&2
    tail -n 20 "$state"/*.log >&2
    exit 1
}
node_is_idle() { [ "$(sinfo --noheader --format=%T 2>/dev/null)" = idle ]; }

mungekey --create --keyfile="$state/munge.key"
munged --foreground --key-file="$state/munge.key" --socket="$state/munge.socket" \
    --pid-file="$state/munged.pid" --seed-file="$state/munged.seed" 2>"$state/munged.log" &
daemons+=($!)
await test -S "$state/munge.socket"
slurmctld -D >"$state/slurmctld.log" 2>&1 &
daemons+=($!)
slurmd -D >"$state/slurmd.log" 2>&1 &
daemons+=($!)
await node_is_idle

"$@"
