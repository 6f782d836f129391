"""Compares every number that cotangent reads from some robot logs with what their usual readers give.

    cargo build --release --workspace --example dump_log
    python scripts/check_robot_logs.py target/release/examples/dump_log LOG...

It takes ULog, ArduPilot BIN, ROS bags, MCAP and HDF5, and exits with 1 if a column or a time
differs or is missing. Needs numpy, pyulog, pymavlink, rosbags and h5py.
"""

import argparse
import dataclasses
import json
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

# For each column, the time in ns, where the reader gives one, and the value of each message.
Columns = dict[str, list[tuple[int | None, float]]]
LONGEST_ARRAY = 256


def ulog(path: Path) -> Columns:
    import pyulog

    columns: Columns = {}
    for topic in pyulog.ULog(str(path)).data_list:
        stream = topic.name + (f"_{topic.multi_id}" if topic.multi_id else "")
        times = [1000 * int(time) for time in topic.data["timestamp"]]
        for field in topic.field_data:
            name = field.field_name
            if name != "timestamp" and "_padding" not in name and field.type_str != "char":
                columns[f"{stream}.{name}"] = list(zip(times, map(float, topic.data[name])))
    return columns


def ardupilot(path: Path) -> Columns:
    from pymavlink import DFReader

    columns: Columns = defaultdict(list)
    reader = DFReader.DFReader_binary(str(path))
    while message := reader.recv_msg():
        fields = message.to_dict()
        stream = fields.pop("mavpackettype")
        if stream in ("FMT", "FMTU", "UNIT", "MULT", "PARM", "FILE"):
            continue
        names = list(fields)
        tick = {"TimeUS": 1000, "TimeMS": 1_000_000}.get(names[0])
        time = tick * fields.pop(names[0]) if tick else None
        counter = message.fmt.instance_field or "".join(names[1:2])
        if message.fmt.instance_field or counter in ("I", "C", "Instance"):
            instance = fields.pop(counter)
            stream += f"_{instance}" if instance else ""
        for name, value in fields.items():
            if isinstance(value, int | float):
                columns[f"{stream}.{name}"].append((time, float(value)))
    return columns


def numbers(name: str, value: Any, joints: list[str]) -> Iterator[tuple[str, float]]:
    """The numbers in a ROS message, under cotangent's names for them."""
    if isinstance(value, int | float | np.number | np.bool_):
        yield name, float(value)
    elif dataclasses.is_dataclass(value):
        for field in dataclasses.fields(value):
            if field.name != "header" and not field.name.isupper():
                own = getattr(value, "name", joints)
                yield from numbers(f"{name}.{field.name}", getattr(value, field.name), own)
    elif isinstance(value, list | np.ndarray):
        is_blob = name.endswith(".data") and getattr(value, "dtype", None) == np.uint8
        for index, item in enumerate([] if is_blob or len(value) > LONGEST_ARRAY else value):
            yield from numbers(name + (f".{joints[index]}" if joints else f"[{index}]"), item, [])


def bag(path: Path) -> Columns:
    from rosbags.highlevel import AnyReader
    from rosbags.typesys import Stores, get_typestore

    columns: Columns = defaultdict(list)
    with AnyReader([path], default_typestore=get_typestore(Stores.ROS2_HUMBLE)) as reader:
        for connection, time, data in reader.messages():
            message: Any = reader.deserialize(data, connection.msgtype)
            parts = [(connection.topic, message)]
            if connection.msgtype.endswith("TFMessage"):
                parts = [
                    (f"{connection.topic}.{each.header.frame_id}.{each.child_frame_id}", each)
                    for each in message.transforms
                ]
            for stream, part in parts:
                for name, value in numbers(stream, part, []):
                    columns[name].append((time, value))
    return columns


def hdf5(path: Path) -> Columns:
    import h5py

    columns: Columns = {}

    def add(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and item.size > 1 and item[()].squeeze().ndim == 1:
            columns[name.replace("/", ".")] = [(None, float(v)) for v in item[()].ravel()]

    with h5py.File(path) as file:
        file.visititems(add)
    return columns


def ours(program: Path, log: str) -> Columns:
    lines = subprocess.run([program, log], check=True, capture_output=True).stdout.splitlines()
    columns: Columns = {}
    for column in map(json.loads, lines):
        times = column["recorded_ns"] or [None] * len(column["values"])
        rows = zip(times, column["values"])
        columns[column["name"]] = [(time, value) for time, value in rows if value is not None]
    return columns


def agree(found: list[tuple[int | None, float]], wanted: list[tuple[int | None, float]]) -> bool:
    wanted = [row for row in wanted if np.isfinite(row[1])]
    # Scaling by a hundredth may round in either direction.
    return len(found) == len(wanted) and all(
        their_time in (None, time) and abs(value - theirs) <= 4e-16 * abs(theirs)
        for (time, value), (their_time, theirs) in zip(found, wanted)
    )


def main() -> int:
    parser = argparse.ArgumentParser(description="Compares robot logs with their usual readers.")
    parser.add_argument("program", type=Path, help="the example dump_log")
    parser.add_argument("logs", type=Path, nargs="+")
    arguments = parser.parse_args()
    readers: dict[str, Callable[[Path], Columns]] = {".ulg": ulog, ".bin": ardupilot, ".h5": hdf5}
    faults = 0
    for log in arguments.logs:
        reader = readers.get(log.suffix.lower(), bag)
        wanted = reader(log)
        if reader is hdf5:
            program = arguments.program
            found = {name: next(iter(ours(program, f"{log}#{name}").values())) for name in wanted}
        else:
            found = ours(arguments.program, str(log))
        wrong = [name for name in wanted if not agree(found.get(name, []), wanted[name])]
        values = sum(map(len, wanted.values()))
        print(f"{log.name}: {len(wanted)} columns, {values} values, differing: {wrong or 'none'}")
        faults += len(wrong) + (not wanted)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
