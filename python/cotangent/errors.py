"""The exceptions and the warning of the package."""

from collections.abc import Sequence


class CotangentError(Exception):
    """Any failure. Its message gives the cause, the place and what to do next."""


class InputError(CotangentError, ValueError):
    """A log, a setting, a stored model or an argument is at fault."""


class ProtectedError(CotangentError, FileExistsError):
    """An output would replace a file that must stay."""


class DivergedError(CotangentError):
    """Training or every rollout diverged, or a controller fails its stress test."""


class UnreachableError(CotangentError):
    """No motion that reaches the goal was found.

    Attributes:
        distance: How far from the goal the best motion ends.
        closest: The state in which it ends.
    """

    def __init__(self, message: str, distance: float, closest: Sequence[float]) -> None:
        super().__init__(message, distance, closest)
        self.distance = distance
        self.closest = closest

    def __str__(self) -> str:
        return str(self.args[0])


class CotangentWarning(UserWarning):
    """A reason to doubt a log, a model or a plan."""
