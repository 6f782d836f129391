#!/usr/bin/env bash
# Type-checks the workspace and its tests for Windows and macOS. Nothing is linked or run.
#
#     scripts/check_targets.sh [ARGUMENTS FOR CARGO]
#
# The GPU stack is left out, as it takes most of the time. `--features gpu` adds it.
set -euo pipefail
cd "$(dirname "$0")/.."

targets=(x86_64-pc-windows-msvc aarch64-apple-darwin)
cache="${XDG_CACHE_HOME:-$HOME/.cache}/cotangent"
toolchain="$cache/cross-toolchain"

has_targets() {
    for target in "${targets[@]}"; do
        [ -d "$("${RUSTC:-rustc}" --print target-libdir --target "$target")" ] || return 1
    done
}

# conda-forge's standard libraries work only with its own build of the compiler.
use_conda_forge() {
    local least
    least=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' Cargo.toml)
    if ! RUSTC="$toolchain/bin/rustc" has_targets 2>/dev/null; then
        micromamba create --yes --quiet --prefix "$toolchain" --channel conda-forge \
            "rust>=$least" "${targets[@]/#/rust-std-}" || return 1
    fi
    export RUSTC="$toolchain/bin/rustc"
}

if ! { has_targets || rustup target add "${targets[@]}" 2>/dev/null || use_conda_forge; }; then
    echo "SKIPPED the check for ${targets[*]}: neither rustup nor micromamba could install them" >&2
    exit 0
fi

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
