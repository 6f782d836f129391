#!/usr/bin/env bash
# Type-checks the workspace and its tests for Windows and macOS. Nothing is linked or run.
#
#     scripts/check_targets.sh [ARGUMENTS FOR CARGO]
#
# The GPU stack is left out, as it takes most of the time. `--features gpu` adds it.
set -euo pipefail
cd "$(dirname "$0")/.."

targets=(x86_64-pc-windows-msvc aarch64-apple-darwin)
. scripts/cross_toolchain.sh

# A few dependencies compile C or assembly in their build scripts. A check links none of it, so a
# tool that leaves empty archives serves as each target's C compiler and archiver.
export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-target}/cross"
mkdir -p "$CARGO_TARGET_DIR"
no_c="$(cd "$CARGO_TARGET_DIR" && pwd)/no-c"
cat >"$no_c" <<'TOOL'
#!/bin/sh
for argument; do
    case "$argument" in *.a | *.lib) : >"${argument#-out:}" ;; esac
done
TOOL
chmod +x "$no_c"
for target in "${targets[@]}"; do
    export "CC_${target//-/_}=$no_c" "AR_${target//-/_}=$no_c"
done

CARGO_INCREMENTAL=0 CARGO_PROFILE_DEV_DEBUG=false cargo check --workspace --all-targets --locked \
    --no-default-features "${targets[@]/#/--target=}" "$@"
echo "checked for ${targets[*]}"
