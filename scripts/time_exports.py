#!/usr/bin/env python3
"""Time one step of a model at batch 1, exported as C and run by ONNX Runtime.

    python scripts/time_exports.py runs/quadrotor [--cotangent path/to/cotangent]

Both run on one thread, from the middle of the training ranges, and are timed in CPU time. ONNX
Runtime has its inputs and output bound beforehand, and the time of a graph that does nothing is
taken from its own, so that Python is not held against it. Exits with 1 unless C is twice as fast.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import numpy.typing as npt
import onnx
import onnxruntime

ROUNDS = 7
CALLS = 1000

DRIVER = """
#include <stdio.h>
#include <time.h>
#include "model.h"

#define TIME(call) { \\
    clock_t start = clock(); \\
    for (int i = 0; i < CALLS; i++) call; \\
    printf("%g ", 1e6 * (double)(clock() - start) / CLOCKS_PER_SEC / CALLS); }

int main(void) {
    enum { STATES = MODEL_STATE_WIDTH, WIDTH = MODEL_STATE_WIDTH + MODEL_PORT_WIDTH };
    float row[WIDTH], next[STATES], jacobian[STATES * WIDTH];
    for (int i = 0; i < WIDTH; i++) if (scanf("%f", row + i) != 1) return 1;
    for (int round = 0; round < ROUNDS; round++) {
        TIME(model_step(row, row + STATES, next))
        TIME(model_jacobian(row, row + STATES, jacobian, jacobian + STATES * STATES))
    }
}
"""

Inputs = dict[str, npt.NDArray[np.float32]]


def time_c(folder: Path, inputs: Inputs) -> tuple[float, float]:
    """The least µs of a step and of a Jacobian."""
    (folder / "driver.c").write_text(DRIVER)
    sizes = [f"-DROUNDS={ROUNDS}", f"-DCALLS={CALLS}"]
    compiler = ["cc", "-std=c99", "-O2", *sizes, "driver.c", "model.c", "-lm", "-o", "driver"]
    subprocess.run(compiler, cwd=folder, check=True)
    row = " ".join(str(value) for part in inputs.values() for value in part[0])
    printed = subprocess.check_output([folder / "driver"], input=row, text=True)
    times = [float(word) for word in printed.split()]
    return min(times[0::2]), min(times[1::2])


def time_onnx(model: onnx.ModelProto, inputs: Inputs) -> float:
    """The least µs of a call."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    providers = ["CPUExecutionProvider"]
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers)
    binding = session.io_binding()
    for entry in session.get_inputs():
        binding.bind_cpu_input(entry.name, inputs[entry.name])
    result = onnxruntime.OrtValue.ortvalue_from_numpy(np.empty_like(inputs["state"]))
    binding.bind_ortvalue_output("next_state", result)
    times = []
    for _ in range(ROUNDS):
        start = time.process_time()
        for _ in range(CALLS):
            session.run_with_iobinding(binding)
        times.append(1e6 * (time.process_time() - start) / CALLS)
    return min(times)


def emptied(model: onnx.ModelProto) -> onnx.ModelProto:
    """A model with the same inputs and output that only copies the state."""
    copy = onnx.helper.make_node("Identity", ["state"], ["next_state"])
    graph = onnx.helper.make_graph([copy], "copy", model.graph.input, model.graph.output)
    return onnx.helper.make_model(
        graph, ir_version=model.ir_version, opset_imports=model.opset_import
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", type=Path, help="a directory that `cotangent fit` wrote")
    parser.add_argument("--cotangent", default="cotangent", help="the binary")
    arguments = parser.parse_args()

    ranges = json.loads((arguments.model / "model.json").read_text())["ranges"]
    inputs = {
        name: np.array([[(low + high) / 2 for low, high in ranges[name]]], dtype=np.float32)
        for name in ("state", "ports")
    }
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file in ("model.c", "model.onnx"):
            export = [arguments.cotangent, "export", "-q", arguments.model, "-o", folder / file]
            subprocess.run([*export, "--single"], check=True)
        step, jacobian = time_c(folder, inputs)
        model = onnx.load(folder / "model.onnx")
    whole, call = time_onnx(model, inputs), time_onnx(emptied(model), inputs)
    ratio = (whole - call) / step
    print(f"C: {step:.1f} µs a step, {jacobian:.1f} µs a Jacobian")
    print(f"ONNX Runtime {onnxruntime.__version__}: {whole - call:.1f} µs a step", end=" ")
    print(f"({len(model.graph.node)} nodes), and {call:.1f} µs for the call")
    print(f"C is {ratio:.1f} times as fast")
    sys.exit(ratio < 2)


if __name__ == "__main__":
    main()
