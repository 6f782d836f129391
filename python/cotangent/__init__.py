"""Learn the dynamics of a mechanical system from its logs.

>>> model = cotangent.fit("log.csv")  # doctest: +SKIP
>>> states = model.rollout(start, ports)  # doctest: +SKIP

`fit` and `load` give a `Model`, which predicts, plans and exports. `cotangent.gym` wraps one as a
Gymnasium environment.
"""

from cotangent._control import Controller, Mpc, Plan
from cotangent._dynamics import Jacobian
from cotangent._evaluation import Evaluation
from cotangent._fit import fit, init, load
from cotangent._job import Progress
from cotangent._model import Model, Run
from cotangent._native import __version__
from cotangent.errors import (
    CotangentError,
    CotangentWarning,
    DivergedError,
    InputError,
    ProtectedError,
    UnreachableError,
)

__all__ = [
    "Controller",
    "CotangentError",
    "CotangentWarning",
    "DivergedError",
    "Evaluation",
    "InputError",
    "Jacobian",
    "Model",
    "Mpc",
    "Plan",
    "Progress",
    "ProtectedError",
    "Run",
    "UnreachableError",
    "__version__",
    "fit",
    "init",
    "load",
]
