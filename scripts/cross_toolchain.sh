# Finds a compiler for the array `targets`, or ends the script that sources this with a note.
# shellcheck shell=bash

cache="${XDG_CACHE_HOME:-$HOME/.cache}/cotangent"
toolchain="$cache/cross-toolchain-${targets[0]}"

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
