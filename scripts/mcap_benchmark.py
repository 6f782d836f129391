"""Times reading a large MCAP file with cotangent and with Python's mcap, and measures their memory.

    cargo build --release --workspace --example read_log
    python scripts/mcap_benchmark.py target/release

It writes an arm's recording to a temporary folder: seven joints at 500 Hz, their commands at 100 Hz,
and a camera whose pictures fill the file to --megabytes. A second file has the same joints and a
tenth of the size. Both programs read the joints and the commands.

It exits with 1 if cotangent is slower than Python, or if its memory grows with the pictures or is
over three times that of the columns. Needs numpy, mcap and mcap-ros2-support, and Linux.
"""

import argparse
import math
import multiprocessing
import random
import struct
import sys
import tempfile
from array import array
from pathlib import Path
from typing import Any

from csv_benchmark import Cost, measure

JOINTS = [f"joint{k}" for k in range(7)]
TOPICS = ["/joint_states", "/commands"]
# Messages of the joints to one command, and to one picture.
PER_COMMAND, PER_PICTURE = 5, 50
RATE = 500
RULE = "=" * 80
HEADER = f"""{RULE}
MSG: std_msgs/Header
builtin_interfaces/Time stamp
string frame_id
{RULE}
MSG: builtin_interfaces/Time
int32 sec
uint32 nanosec"""
JOINT_STATE = "string[] name\nfloat64[] position\nfloat64[] velocity\nfloat64[] effort"
PICTURE = "string format\nuint8[] data"
CONFIG = """data.train = ["{log}"]
ports.actuation = ["/commands.effort.*"]
[[state]]
kind = "revolute"
position = ["/joint_states.position.*"]
velocity = ["/joint_states.velocity.*"]
"""


def text(body: bytes, words: str) -> bytes:
    body += bytes(-len(body) % 4)
    return body + struct.pack("<I", len(words) + 1) + words.encode() + b"\0"


def joint_state(stamp: bytes, names: bytes, arrays: list[list[float]]) -> bytes:
    """A JointState in CDR. `names` is all that lies between its stamp and its arrays."""
    body = stamp + names
    for values in arrays:
        body += bytes(-len(body) % 4) + struct.pack("<I", len(values))
        if values:
            body += bytes(-len(body) % 8) + struct.pack(f"<{len(values)}d", *values)
    return b"\0\1\0\0" + body


def write_log(path: Path, seconds: int, megabytes: float) -> None:
    from mcap.writer import Writer

    names = text(b"", "")
    names += bytes(-len(names) % 4) + struct.pack("<I", len(JOINTS))
    for joint in JOINTS:
        names = text(names, joint)
    noise = random.Random(0)
    rates = [0.7 + 0.3 * k for k in range(len(JOINTS))]
    count = seconds * RATE
    with path.open("wb") as file:
        writer: Any = Writer(file)
        writer.start(profile="ros2")
        schemas = [
            writer.register_schema(
                f"sensor_msgs/msg/{kind}",
                "ros2msg",
                f"std_msgs/Header header\n{fields}\n{HEADER}".encode(),
            )
            for kind, fields in (("JointState", JOINT_STATE), ("CompressedImage", PICTURE))
        ]
        joints, commands = (writer.register_channel(topic, "cdr", schemas[0]) for topic in TOPICS)
        camera = writer.register_channel("/camera", "cdr", schemas[1])
        for k in range(count):
            t, now = k / RATE, 1_700_000_000 * 10**9 + k * 10**9 // RATE
            stamp = struct.pack("<iI", *divmod(now, 10**9))
            angles = [math.sin(rate * t) for rate in rates]
            speeds = [rate * math.cos(rate * t) for rate in rates]
            writer.add_message(
                joints, now, joint_state(stamp, names, [angles, speeds, angles]), now
            )
            if k % PER_COMMAND == 0:
                writer.add_message(commands, now, joint_state(stamp, names, [[], [], speeds]), now)
            if k % PER_PICTURE == 0:
                # Random bytes do not compress, as a JPEG does not.
                size = max(0, int((megabytes * 1e6 * (k + PER_PICTURE) / count - file.tell()) / 8))
                body = text(text(stamp, ""), "jpeg") + bytes(3) + struct.pack("<I", size)
                writer.add_message(camera, now, b"\0\1\0\0" + body + noise.randbytes(size), now)
        writer.finish()


def read_in_python(path: Path, decode: bool) -> None:
    from mcap.reader import make_reader
    from mcap_ros2.decoder import DecoderFactory

    values = array("d")
    with path.open("rb") as file:
        reader = make_reader(file, decoder_factories=[DecoderFactory()])
        if not decode:
            print(sum(1 for _ in reader.iter_messages(topics=TOPICS)))
            return
        for _, channel, _, message in reader.iter_decoded_messages(topics=TOPICS):
            is_state = channel.topic == TOPICS[0]
            values.extend([*message.position, *message.velocity] if is_state else message.effort)
    print(len(values))


def main() -> int:
    parser = argparse.ArgumentParser(description="Times reading a large MCAP file.")
    parser.add_argument("path", type=Path, help="the folder that holds cotangent")
    parser.add_argument("--megabytes", type=float, default=1000)
    parser.add_argument("--seconds", type=int, default=600, help="the length of the recording")
    parser.add_argument("--clock", choices=["wall_s", "cpu_s"], default="wall_s")
    parser.add_argument("--python", choices=["bytes", "values"], help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.python:
        read_in_python(arguments.path, arguments.python == "values")
        return 0
    # Positions, velocities and commands, at each message of the joints.
    used_mb = 8 * arguments.seconds * RATE * 3 * len(JOINTS) / 1e6
    runs: list[dict[str, Cost]] = []
    with tempfile.TemporaryDirectory() as name:
        log, config = Path(name) / "arm.mcap", Path(name) / "arm.toml"
        config.write_text(CONFIG.format(log=log))
        jobs: dict[str, list[str | Path]] = {
            "Python, bytes only": [sys.executable, __file__, log, "--python", "bytes"],
            "Python, decoded": [sys.executable, __file__, log, "--python", "values"],
            "fit's reader": [arguments.path / "examples" / "read_log", config],
        }
        for megabytes in (arguments.megabytes / 10, arguments.megabytes):
            # A child's peak memory starts from its parent's, so this process stays small.
            job = (log, arguments.seconds, megabytes)
            writing = multiprocessing.Process(target=write_log, args=job)
            writing.start()
            writing.join()
            print(
                f"{log.stat().st_size / 1e6:.0f} MB, of which {used_mb:.0f} MB as columns are used"
            )
            runs.append({title: measure(command) for title, command in jobs.items()})
            for title, cost in runs[-1].items():
                times = f"{cost.wall_s:6.2f} s wall {cost.cpu_s:6.2f} s CPU"
                print(f"  {title:20} {times} {cost.peak_mb:6.0f} MB", flush=True)
    small, large = (run["fit's reader"] for run in runs)
    rival = getattr(runs[1]["Python, decoded"], arguments.clock)
    checks = {
        "is slower than Python": getattr(large, arguments.clock) > rival,
        "needs more memory for a larger file": large.peak_mb > 1.2 * small.peak_mb,
        "holds over three times its columns": large.peak_mb > 3 * used_mb,
    }
    faults = [f"fit's reader {fault}" for fault, found in checks.items() if found]
    print("\n".join(faults) or "all bounds hold")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
