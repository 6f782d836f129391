#!/usr/bin/env bash
# Submits a sweep as a Slurm job array with one task for each shard, and prints the job's id.
set -euo pipefail

if [ $# -lt 3 ] || ! [[ $3 =~ ^[1-9][0-9]*$ ]]; then
    echo "usage: $0 SWEEP DIR SHARDS [SBATCH_OPTION...] [-- SWEEP_OPTION...]" >&2
    echo "COTANGENT names the program, if it is not on the PATH." >&2
    exit 2
fi
sweep=$1 output=$2 shards=$3
shift 3
options=()
while [ $# -gt 0 ] && [ "$1" != -- ]; do
    options+=("$1")
    shift
done
[ $# = 0 ] || shift
if ! program=$(command -v "${COTANGENT:-cotangent}"); then
    echo "error: cannot find ${COTANGENT:-cotangent}; set COTANGENT to the program's path" >&2
    exit 2
fi

# A fault in the sweep file shows now, and not after the wait in the queue.
status=0
"$program" sweep "$sweep" -o "$output" --merge --quiet "$@" >/dev/null || status=$?
[ $status -le 1 ] || exit $status
mkdir -p "$output/slurm"

job=$(mktemp)
trap 'rm -f "$job"' EXIT
cat >"$job" <<'JOB'
#!/bin/sh
shards=$1
shift
export RAYON_NUM_THREADS="${SLURM_CPUS_PER_TASK:-1}"
exec "$@" --shard "$SLURM_ARRAY_TASK_ID/$shards"
JOB
sbatch --parsable --job-name=cotangent --array="1-$shards" --cpus-per-task=1 --requeue \
    --output="${output//%/%%}/slurm/%A_%a.txt" --open-mode=append ${options[@]+"${options[@]}"} \
    "$job" "$shards" "$program" sweep "$sweep" -o "$output" "$@"
