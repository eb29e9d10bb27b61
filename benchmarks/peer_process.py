"""Running estimators in a second interpreter, for peers that have no build for Python 3.15.

The process reads pickled (function, arguments) requests from stdin and writes pickled results to
stdout. Calls are timed inside it, so transferring data is not counted.
"""

import os
import pickle
import pkgutil
import subprocess
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.timing import RemoteCall

_estimators: list[Any] = []  # in the peer process


class RemoteEstimator:
    """A proxy for an estimator in `process`.

    `class_path` has the form "module:Class", and `parameters` go to its constructor. With
    `standardize`, it is preceded by a `StandardScaler`.
    """

    def __init__(
        self,
        process: subprocess.Popen[bytes],
        class_path: str,
        standardize: bool = False,
        **parameters: Any,
    ) -> None:
        self._process = process
        self._index = self._send_request(_create_estimator, class_path, standardize, parameters)

    def fit(self, x: np.ndarray, y: np.ndarray) -> RemoteEstimator:
        return self._send_request(_call_method, self._index, "fit", (x, y))

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self._send_request(_call_method, self._index, "predict", (x,))

    def predict_proba(self, x: np.ndarray) -> np.ndarray:
        return self._send_request(_call_method, self._index, "predict_proba", (x,))

    def get_attribute(self, name: str) -> Any:
        """Return an attribute of the estimator, such as `coef_`."""
        return self._send_request(_call_method, self._index, "__getattribute__", (name,))

    def set_attributes(self, **attributes: Any) -> None:
        """Set attributes of the estimator, such as `coef_`."""
        for name, value in attributes.items():
            self._send_request(_call_method, self._index, "__setattr__", (name, value))

    def make_call(self, method: str, *arrays: np.ndarray) -> RemoteCall:
        """Return a call of `method` on `arrays`, to be timed in the peer process."""
        return RemoteCall(partial(self._send_request, _call_method, self._index, method, arrays))

    def _send_request(self, function: Callable[..., Any], *arguments: Any) -> Any:
        pickle.dump((function, arguments), self._process.stdin)
        self._process.stdin.flush()
        unpickler = pickle.Unpickler(self._process.stdout)
        unpickler.persistent_load = lambda _: self  # `fit` returns the estimator
        return unpickler.load()


@contextmanager
def start_peer_process(python: str) -> Iterator[Callable[..., RemoteEstimator]]:
    """Start the interpreter `python`, and yield the `RemoteEstimator` constructor for it."""
    command = [python, "-c", f"import {__name__} as module; module.serve_requests()"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield partial(RemoteEstimator, process)


def serve_requests() -> None:
    """Answer requests until stdin is closed. An exception ends the process with a traceback."""
    warnings.simplefilter("ignore")
    with os.fdopen(os.dup(sys.stdout.fileno()), "wb") as responses:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # for whatever the peers print
        while sys.stdin.buffer.peek(1):
            function, arguments = pickle.load(sys.stdin.buffer)
            pickler = pickle.Pickler(responses)
            pickler.persistent_id = lambda value: "estimator" if hasattr(value, "fit") else None
            pickler.dump(function(*arguments))
            responses.flush()


def _create_estimator(class_path: str, standardize: bool, parameters: dict[str, Any]) -> int:
    estimator = pkgutil.resolve_name(class_path)(**parameters)
    _estimators.append(make_pipeline(StandardScaler(), estimator) if standardize else estimator)
    return len(_estimators) - 1


def _call_method(
    index: int, method: str, arguments: tuple[Any, ...], timer: Callable[..., Any] | None = None
) -> Any:
    # Unpickled arrays are copied into NumPy's own memory, as the other implementations' data is.
    copies = [value.copy() if isinstance(value, np.ndarray) else value for value in arguments]
    call = partial(getattr(_estimators[index], method), *copies)
    return timer(call) if timer else call()
