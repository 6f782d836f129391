"""What surrounds one call into the compiled half: its messages, its progress and its files."""

import logging
import math
import os
import re
import sys
import tempfile
import warnings
from collections.abc import Callable
from types import FrameType
from typing import Any, NamedTuple

from cotangent.errors import CotangentError, CotangentWarning

LOGGER = logging.getLogger("cotangent")

# The messages are shared with the command. These are its flags, with their words in Python.
_KEYWORDS = {
    "--set ": "the setting ",
    "--set": "the settings",
    "--inverse": "inverse=True",
    "--format": "format",
    "--force": "force=True",
    "--outside": "outside=True",
    "--from": "start",
    "--to": "goal",
    "--warm-up": "warm_up",
    "-o": "the path",
    **{
        f"--{name}": name
        for name in (
            *("bounds", "conditions", "contact", "duration", "energy", "guesses"),
            *("horizon", "limits", "stride", "track", "urdf", "weights"),
        )
    },
}
_FLAG = re.compile(r"(?<![^\s(])(?:--set |--(?:device|format) (?!with )\w+|--[a-z-]+|-o(?= ))")


def _keyword(match: re.Match[str]) -> str:
    flag, _, value = match[0].partition(" ")
    return f'{flag[2:]}="{value}"' if value else _KEYWORDS.get(match[0], match[0])


class Progress(NamedTuple):
    """Where training stands. A fit runs several optimisers in turn, each from step 0."""

    optimiser: str
    step: int
    steps: int
    train_loss: float
    validation_loss: float
    """That of the best weights so far, or infinity if it is not known yet."""


def warn(message: str) -> None:
    """Issues a warning that points at the first caller outside this package."""
    package, level = os.path.dirname(__file__), 1
    frame: FrameType | None = sys._getframe()
    while frame and os.path.dirname(frame.f_code.co_filename) == package:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, CotangentWarning, stacklevel=level)


def _is_watched() -> bool:
    """Whether standard error is a terminal or a notebook."""
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


class Job:
    """A context for one call. The compiled half reads its settings, and tells it what happens."""

    def __init__(
        self,
        *,
        device: str = "auto",
        force: bool = False,
        progress: bool | Callable[[Progress], object] | None = False,
    ) -> None:
        self.device, self.force = str(device), bool(force)
        self._progress = _is_watched() if progress is None else progress
        self._bar: Any = None
        self._warned: set[str] = set()
        self._scratch: tempfile.TemporaryDirectory[str] | None = None

    def __enter__(self) -> "Job":  # noqa: PYI034
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if self._bar is not None:
            self._bar.close()
        if isinstance(error, CotangentError):
            error.args = (self._reworded(error.args[0]), *error.args[1:])
        if self._scratch:
            self._scratch.cleanup()

    @property
    def scratch(self) -> str | None:
        """The folder of this job's own files, if it has any."""
        return self._scratch.name if self._scratch else None

    def scratch_file(self, name: str) -> str:
        """The path of a file that lasts as long as the job."""
        if not self._scratch:
            self._scratch = tempfile.TemporaryDirectory(
                prefix="cotangent-", ignore_cleanup_errors=True
            )
        return os.path.join(self._scratch.name, name)

    def without_scratch(self, text: str) -> str:
        """A text in which this job's files have their names alone."""
        if not self.scratch:
            return text
        text = text.replace(self.scratch + os.sep, "")
        return re.sub(rf"""[^\s"']*{re.escape(os.path.basename(self.scratch))}[/\\]""", "", text)

    def _reworded(self, message: str) -> str:
        return _FLAG.sub(_keyword, self.without_scratch(message))

    def warn(self, message: str) -> None:
        """Issues a warning, unless this job has issued it before."""
        message = self._reworded(message)
        if message not in self._warned:
            self._warned.add(message)
            if self._bar is not None:
                self._bar.clear()
            warn(message)

    def note(self, message: str) -> None:
        """Logs what the command would print on standard error."""
        LOGGER.info("%s", self._reworded(message))

    def advance(self, *fields: Any) -> None:
        """Shows the fields of a `Progress`."""
        progress = Progress(*fields)
        if callable(self._progress):
            self._progress(progress)
        elif self._progress:
            self._draw(progress)

    def _draw(self, progress: Progress) -> None:
        if self._bar is None:
            # The plain bar works in notebooks too, where the widget would need a further package.
            from tqdm import tqdm

            self._bar = tqdm(desc=progress.optimiser, total=progress.steps, leave=False, miniters=0)
        bar = self._bar
        if (bar.desc, bar.total) != (progress.optimiser, progress.steps) or progress.step < bar.n:
            bar.set_description_str(progress.optimiser, refresh=False)
            bar.reset(progress.steps)
        losses = f"loss {progress.train_loss:.3g}"
        if math.isfinite(progress.validation_loss):
            losses += f", validation {progress.validation_loss:.3g}"
        bar.set_postfix_str(losses, refresh=False)
        bar.update(progress.step - bar.n)
