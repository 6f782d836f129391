"""The table of `predict` as a frame."""

import csv
import re
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

# The apostrophe that keeps a spreadsheet from running a name as a formula.
_GUARD = re.compile(r"^'(?=[\t\r\n]|\s*[-=+@＝＋－＠])")


def read(file: str) -> "pd.DataFrame":
    """Reads the table with the names and the labels as the log had them.

    NumPy parses it, because not every version of pandas keeps a number's last digit.
    """
    import pandas as pd

    with open(file, encoding="utf-8", newline="") as text:
        names = [_GUARD.sub("", name) for name in next(csv.reader(text))]
        kinds = ["O", *["f8"] * (len(names) - 1)]
        if names[1] == "start":
            kinds[1:3] = ["i8", "i8"]
            kinds[-1] = "i8" if names[-1] == "outside" else "f8"
        rows = np.loadtxt(text, ",".join(kinds), None, ",", quotechar='"', ndmin=1)
    frame = pd.DataFrame(rows)
    labels: dict[str, Any] = {label: _GUARD.sub("", label) for label in frame["f0"].unique()}
    if all(re.fullmatch(r"0|-?[1-9]\d{0,17}", label) for label in labels):
        labels = {label: int(label) for label in labels}
    frame["f0"] = frame["f0"].map(labels)
    frame.columns = names
    return frame
