"""How the package lives in a process: threads, signals, forks, progress and the command."""

import multiprocessing
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conftest import COMMAND, PENDULUM, QUICK, ROOT

import cotangent

ENDLESS = {"kind": "mlp", "model": {"search": False}, "train": {"steps": 100_000_000}}


def test_another_thread_runs_during_a_fit_and_its_ctrl_c_stops_it(log):
    training = threading.Event()

    def interrupt():
        training.wait()
        signal.raise_signal(signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        cotangent.fit(log, progress=lambda _: training.set(), **PENDULUM, **ENDLESS)
    assert cotangent.fit(log, **PENDULUM, **QUICK).kind == "smm"


def test_progress_goes_to_a_function_that_may_stop_the_fit(log):
    def stop(progress):
        raise StopIteration(progress)

    with pytest.raises(StopIteration) as caught:
        cotangent.fit(log, progress=stop, **PENDULUM, **ENDLESS)
    assert (caught.value.value.optimiser, caught.value.value.steps) == ("adam", 100_000_000)


def test_a_bar_is_drawn_only_where_it_is_watched(log, capsys, monkeypatch):
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    cotangent.fit(log, **PENDULUM, **QUICK)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    cotangent.fit(log, **PENDULUM, **QUICK)
    assert "/40" in capsys.readouterr().err


def test_threads_may_share_a_model(pendulum):
    ports = np.random.default_rng(0).normal(size=(8, 3000, 1))

    def work(own):
        return pendulum.step(pendulum.rollout([0, 0], own[:-1])[-1], own[-1])

    with ThreadPoolExecutor(4) as pool:
        ends = list(pool.map(work, ports))
    np.testing.assert_array_equal(ends, pendulum.rollout([0, 0], ports)[:, -1])


def test_a_pickled_model_is_the_same_model(actuator):
    copy = pickle.loads(pickle.dumps(actuator))
    np.testing.assert_array_equal(copy.step([1, 2], [3]), actuator.step([1, 2], [3]))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not fork by default")
def test_a_fork_can_fit_after_its_parent_has(log):
    expected = cotangent.fit(log, **PENDULUM, **QUICK).step([1, 2], [3])
    with multiprocessing.get_context("fork").Pool(1) as pool:
        model = pool.apply_async(cotangent.fit, (log,), PENDULUM | QUICK).get(timeout=300)
    np.testing.assert_array_equal(model.step([1, 2], [3]), expected)


def test_the_command_has_its_exit_codes_and_handles_ctrl_c():
    def run(*arguments):
        return subprocess.run([COMMAND, *arguments], capture_output=True, text=True, check=False)

    assert run("--version").stdout == f"cotangent {cotangent.__version__}\n"
    assert run("fit", "missing.toml").returncode == 2
    endless = ["--set", "train.steps=100000000", "--set", "model.search=false"]
    arguments = [COMMAND, "fit", ROOT / "configs/pendulum.toml", *endless]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as fit:
        next(line for line in fit.stderr if "to train on" in line)
        fit.send_signal(signal.SIGINT)
        assert "error: interrupted" in fit.stderr.read()
    assert fit.returncode == 1
