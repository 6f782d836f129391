#!/usr/bin/env bash
# Runs the tests of the fused CPU path on ARM's NEON kernels, under qemu-user. On Debian it needs
# the packages qemu-user, gcc-aarch64-linux-gnu and libc6-dev-arm64-cross.
set -euo pipefail
cd "$(dirname "$0")/.."

targets=(aarch64-unknown-linux-gnu)
. scripts/cross_toolchain.sh

export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-target}/neon"
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="qemu-aarch64 -L /usr/aarch64-linux-gnu"
CARGO_INCREMENTAL=0 CARGO_PROFILE_DEV_DEBUG=false cargo test --package cotangent-fuse --tests \
    --locked --target "${targets[0]}" --config profile.dev.package.cotangent-fuse.opt-level=2 \
    --config profile.dev.package.gemm-f16.opt-level=2
