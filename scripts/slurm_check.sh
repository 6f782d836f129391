#!/usr/bin/env bash
# Checks on a real Slurm that a sweep in two shards, one of them killed and submitted again, gives
# the table of an unbroken sweep.
#
#     sudo COTANGENT=target/release/cotangent scripts/slurm_local.sh scripts/slurm_check.sh
set -euo pipefail
scripts=$(dirname "$0")
sweep=$scripts/../configs/sweep.toml
# Under the working directory, which the nodes of a cluster share.
work=$(mktemp -d slurm-check.XXXXXX)
fail() {
    echo "error: $1; see $work" >&2
    exit 1
}
running() { [ -n "$(squeue --noheader --jobs="$1" 2>/dev/null)" ]; }

job=$("$scripts/slurm_sweep.sh" "$sweep" "$work/broken" 2)
job=${job%%;*}
until grep -qs "^trial 4 of" "$work/broken/slurm/${job}_2.txt"; do
    running "$job" || fail "shard 2 never reached its second trial"
    sleep 0.2
done
scancel --full --signal=KILL "${job}_2"
while running "$job"; do sleep 1; done
pending=$(grep -c ",pending," "$work/broken/results.csv") || fail "the kill came too late"
echo "job $job: shard 2 was killed, and $pending trials are pending"

"$scripts/slurm_sweep.sh" "$sweep" "$work/broken" 2 --array=2 --wait >/dev/null
"${COTANGENT:-cotangent}" sweep "$sweep" -o "$work/unbroken" --quiet
! grep -qE ",(pending|failed)," "$work/broken/results.csv" || fail "some trials are not done"
cmp "$work/broken/results.csv" "$work/unbroken/results.csv" || fail "the tables differ"
echo "the table of the killed and resubmitted array is that of the unbroken sweep"
rm -r "$work"
