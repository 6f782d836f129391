#!/usr/bin/env python3
"""Build examples/app against this repository's git URL, and run it on a newly fitted model.

    python scripts/check_app.py --cotangent target/release/cotangent [--reuse]

The app sees the last commit, not the working tree. By default it is built alone, as a user's app
is, which compiles burn anew. With --reuse it is resolved together with a clone of the workspace,
so that burn has the features, and therefore the compiled files, of `cargo test --release
--workspace`. Either way, the app on its own must not depend on anything in UNWANTED.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
UNWANTED = {"cotangent-train", "cotangent-dataset", "clap", "plotters", "wgpu", "burn-wgpu"}


def snapshot(folder: Path) -> None:
    """Makes a repository of the last commit alone, as cargo cannot fetch from a shallow clone."""
    folder.mkdir()
    files = subprocess.check_output(["git", "archive", "HEAD"], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=files, cwd=folder, check=True)
    git = ["git", "-c", "user.name=check", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    for command in (["init", "-q"], ["add", "-Af"], ["commit", "-qm", "Snapshot"]):
        subprocess.run([*git, *command], cwd=folder, check=True)


def copy_app(app: Path, source: Path) -> None:
    """Makes a copy that takes cotangent from git, and its other crates at the tested versions."""
    shutil.copytree(ROOT / "examples/app/src", app / "src")
    manifest = (ROOT / "examples/app/Cargo.toml").read_text()
    (app / "Cargo.toml").write_text(re.sub('path = ".*"', f'git = "{source.as_uri()}"', manifest))
    shutil.copy(ROOT / "Cargo.lock", app)


def check_dependencies(app: Path) -> None:
    tree = ["cargo", "tree", "--quiet", "--edges=normal", "--prefix=none"]
    lines = subprocess.check_output(tree, cwd=app, text=True).splitlines()
    if found := UNWANTED & {line.split()[0] for line in lines}:
        sys.exit(f"the app depends on {', '.join(sorted(found))}")


def join_clone(app: Path, source: Path, clone: Path) -> None:
    """Moves the app among the members of a clone of the workspace."""
    subprocess.run(["git", "clone", "--quiet", source, clone], check=True)
    manifest = app / "Cargo.toml"
    manifest.write_text(manifest.read_text().replace("[workspace]", ""))
    app.rename(clone / "crates/app")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--cotangent", default="cotangent", help="the binary, to fit the model")
    parser.add_argument("--reuse", action="store_true", help="use the workspace's compiled burn")
    arguments = parser.parse_args()
    target = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve()

    with tempfile.TemporaryDirectory() as name:
        app, source, clone, model = (Path(name, p) for p in ("app", "source", "clone", "model"))
        snapshot(source)
        copy_app(app, source)
        check_dependencies(app)
        if arguments.reuse:
            join_clone(app, source, clone)
        build = ["cargo", "build", "--release", "--workspace", "--bin", "cotangent-app"]
        folder = clone if arguments.reuse else app
        subprocess.run([*build, "--target-dir", target], cwd=folder, check=True)

        quick = ["--set", "train.steps=300", "--set", "train.refine_steps=3"]
        fit = [arguments.cotangent, "fit", "-q", ROOT / "configs/pendulum.toml", "-o", model]
        subprocess.run([*fit, *quick], check=True, stdout=subprocess.DEVNULL)
        sys.exit(subprocess.run([target / "release/cotangent-app", model], check=False).returncode)


if __name__ == "__main__":
    main()
