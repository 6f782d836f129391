"""Writes one short log in the layouts of several tools, into tests/fixtures/tools.

It needs numpy, scipy, h5py and openpyxl.
"""

from datetime import timedelta
from importlib import import_module
from pathlib import Path

import numpy as np

ROWS, PERIOD = 80, 0.05


def main() -> None:
    # These are imported by name, so that the linters need none of them.
    io, h5py, openpyxl = map(import_module, ["scipy.io", "h5py", "openpyxl"])
    folder = Path(__file__).parent.parent / "tests/fixtures/tools"
    folder.mkdir(exist_ok=True)
    t = PERIOD * np.arange(ROWS)
    signals = {"theta": np.sin(2 * t), "omega": 2 * np.cos(2 * t), "tau": np.sin(5 * t)}

    fields = [("values", "O"), ("dimensions", "O"), ("label", "O")]
    channels = np.array([(v[:, None], 1.0, name) for name, v in signals.items()], dtype=fields)
    io.savemat(folder / "simulink.mat", {"out": {"time": t[:, None], "signals": channels}})

    layout = [("t", "f8"), ("joint", [("theta", "f8"), ("omega", "f8")]), ("tau", "f8")]
    rows = list(zip(t, *signals.values(), strict=True))
    np.save(folder / "nested.npy", np.array([(a, (b, c), d) for a, b, c, d in rows], dtype=layout))

    with h5py.File(folder / "groups.h5", "w") as file:
        file["t"], file["tau"] = t, signals["tau"]
        for name in ["theta", "omega"]:
            file.create_dataset(f"joint/{name}", data=signals[name], compression="gzip")

    book = openpyxl.Workbook()
    book.active.append(["time", *signals])
    for time, *values in rows:
        book.active.append([timedelta(seconds=86_398 + time), *values])
    book.save(folder / "midnight.xlsx")


if __name__ == "__main__":
    main()
