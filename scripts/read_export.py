#!/usr/bin/env python3
"""Open an exported model with the format's own Python library, and print what it holds as JSON.

    python scripts/read_export.py onnx model.onnx rows.txt [--rollout]
    python scripts/read_export.py safetensors model.safetensors [--scaled FACTOR COPY]

The tests of `cotangent export` run this.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import safetensors
import safetensors.numpy


def run_onnx(path: Path, rows_path: Path, rollout: bool) -> dict[str, object]:
    """The file's interface, and the next state of each row of a state and ports.

    In a rollout, each row but the first takes the state that the row before it gave.
    """
    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    state_input, *port_inputs = session.get_inputs()
    states, ports = np.hsplit(np.loadtxt(rows_path, ndmin=2), [state_input.shape[1]])
    states = states.astype(np.float64 if state_input.type == "tensor(double)" else np.float32)

    def step(state: np.ndarray, held: np.ndarray) -> np.ndarray:
        inputs = {entry.name: held.astype(np.float32) for entry in port_inputs}
        return np.asarray(session.run(["next_state"], inputs | {state_input.name: state})[0])

    if rollout:
        visited = [states[:1]]
        for row in ports:
            visited.append(step(visited[-1], row[np.newaxis]))
        next_state = np.concatenate(visited[1:])
    else:
        next_state = step(states, ports)
    metadata = session.get_modelmeta().custom_metadata_map
    return {
        "inputs": [[entry.name, entry.type, entry.shape] for entry in session.get_inputs()],
        "outputs": [[entry.name, entry.type, entry.shape] for entry in session.get_outputs()],
        "metadata": {key: json.loads(text) for key, text in metadata.items()},
        "next_state": next_state.tolist(),
    }


def read_safetensors(path: Path, scaled: list[str] | None) -> dict[str, object]:
    """The description and the tensors' shapes. `scaled` asks for a copy with other weights."""
    tensors = safetensors.numpy.load_file(path)
    with safetensors.safe_open(path, framework="numpy") as file:
        description = json.loads(file.metadata()["cotangent"])
    if scaled:
        factor, copy = scaled
        safetensors.numpy.save_file(
            {name: tensor * np.float32(factor) for name, tensor in tensors.items()},
            copy,
            metadata={"cotangent": json.dumps(description | {"weights_sha256": ""})},
        )
    return {
        "description": description,
        "shapes": {name: tensor.shape for name, tensor in tensors.items()},
        "values": sum(tensor.size for tensor in tensors.values()),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    formats = parser.add_subparsers(dest="format", required=True)
    graph = formats.add_parser("onnx")
    graph.add_argument("file", type=Path)
    graph.add_argument("rows", type=Path, help="lines of a state and ports, split by spaces")
    graph.add_argument("--rollout", action="store_true", help="use only the first row's state")
    tensors = formats.add_parser("safetensors")
    tensors.add_argument("file", type=Path)
    tensors.add_argument("--scaled", nargs=2, metavar=("FACTOR", "COPY"))
    arguments = parser.parse_args()
    if arguments.format == "onnx":
        print(json.dumps(run_onnx(arguments.file, arguments.rows, arguments.rollout)))
    else:
        print(json.dumps(read_safetensors(arguments.file, arguments.scaled)))


if __name__ == "__main__":
    main()
