#!/usr/bin/env bash
# Builds the wheel, installs it into a fresh environment outside the checkout, and there runs the
# main job, the Python tests and the example notebook. It needs maturin.
#
#     scripts/check_wheel.sh [ARGUMENTS FOR PYTEST]
#
# The wheel is built in the workspace's target folder. After a release build of the workspace with
# the same environment, only pyo3 and the module itself are compiled again.
set -euo pipefail
cd "$(dirname "$0")/.."
root="$PWD"

outside="$(mktemp -d)"
trap 'rm -rf "$outside"' EXIT
maturin build --out "$outside" --compression-level 1

cd "$outside"
python3 -m venv venv
. venv/bin/activate
wheels=(cotangent-*.whl)
pip install --quiet --disable-pip-version-check --no-compile --constraint "$root/.ci/requirements.txt" \
    "${wheels[0]}[gym]" ipykernel mujoco nbclient pytest

cotangent fit "$root/configs/double_pendulum.toml" --force
pytest -q -p no:cacheprovider "$root/python/tests" "$@"
