"""A model's errors on some logs."""

import json
import math
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from cotangent import _display, _native
from cotangent._job import Job

if TYPE_CHECKING:
    import pandas as pd

PREDICTORS = ("model", "linear", "hold")


class Evaluation:
    """The errors of open-loop rollouts in SI units. It prints as `cotangent eval` does.

    Each table has the columns `model`, `linear` and `hold`. The last two are the baselines: the
    least-squares model of the same training data, and predicting that nothing changes.
    """

    def __init__(self, scored: _native.Scored) -> None:
        self._scored = scored

    def to_dict(self) -> dict[str, Any]:
        """All that `cotangent eval --json` prints."""
        return dict(json.loads(self._scored.json()))

    @property
    def groups(self) -> "pd.DataFrame":
        """The mean error over all steps, by set, state group and unit."""
        return self._table(
            "groups",
            ["group", "unit"],
            lambda own: [(own["group"], own["unit"], own["overall_mean"])],
        )

    @property
    def columns(self) -> "pd.DataFrame":
        """The root mean square error over all steps, by set and column of the state."""
        return self._table(
            "columns", ["column"], lambda own: [(own["column"], own["overall_rmse"])]
        )

    @property
    def curves(self) -> "pd.DataFrame":
        """The mean error after each step, by set, state group and step."""
        return self._table(
            "groups",
            ["group", "step"],
            lambda own: [(own["group"], *point) for point in enumerate(own["mean"], 1)],
        )

    @cached_property
    def report(self) -> str:
        """The report with its plots, as one HTML page."""
        with Job() as job:
            return self._scored.report(job)

    def _table(
        self, part: str, index: list[str], cells: Callable[[Any], Iterable[tuple[Any, ...]]]
    ) -> "pd.DataFrame":
        """`cells` gives the keys and then the value of each row for one entry of `part`."""
        import pandas as pd

        rows: dict[tuple[Any, ...], list[float]] = {}
        for scores in self.to_dict()["sets"]:
            entries = (entry for name in PREDICTORS for entry in scores[name][part])
            for *keys, value in (cell for entry in entries for cell in cells(entry)):
                # JSON has no infinity.
                rows.setdefault((scores["name"], *keys), []).append(
                    math.inf if value is None else value
                )
        labels = pd.MultiIndex.from_tuples(list(rows), names=["set", *index])
        return pd.DataFrame(list(rows.values()), index=labels, columns=list(PREDICTORS))

    def __repr__(self) -> str:
        return self._scored.text()

    def _repr_html_(self) -> str:
        return _display.page(self.report)
