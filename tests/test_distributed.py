"""The scripts of the guide to scale, on several devices and several processes, give the result of one device."""

import re
import socket
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from helpers import code_blocks

DEVICES, PROCESSES = code_blocks("15_scale", "python")
RESULTS = """
results = {"penalty": history.history["fairness_penalty"], "kernel": model.get_weights()[0]}
"""
SWEEP = """
from fairgauss.loops.runner import Runner
used, run = set(), Runner._run
Runner._run = lambda self, job, device, tick: used.add(device) or run(self, job, device, tick)
try:
    options = {"loss": "mse", "penalties": "g_xcov", "weights": [1, 10], "seeds": 2, "epochs": 3, "batch_size": 128}
    results["sweep"] = fg.sweep(model, X, y, q=q, **options).predictions
finally:
    Runner._run = run
"""
UNEVEN = """
for arguments in [(X[:257], y[:257], q[:257]), (X, y, q)]:
    try:
        fair.fit(*arguments, validation_data=(X[:9], y[:9], q[:9]))
    except ValueError as error:
        print(error)
"""
SAVE = """
import os, jax, numpy
print("devices", jax.device_count())
numpy.savez(os.environ["OUT"], **results)
"""


@pytest.fixture(scope="module")
def one_device():
    exec(re.sub(r".*set_distribution.*", "", DEVICES) + RESULTS + SWEEP, names := {})
    return names["results"]


def assert_same(path, expected):
    for name, values in np.load(path).items():
        np.testing.assert_allclose(values, expected[name], atol=2e-4, err_msg=name)


def test_two_devices(run, one_device, tmp_path):
    script = DEVICES + RESULTS + SWEEP + "assert len(used) == 2" + UNEVEN + SAVE
    out = str(tmp_path / "two.npz")
    printed = run("python", "-c", script, OUT=out, JAX_PLATFORMS="cpu", JAX_NUM_CPU_DEVICES="2").stdout
    assert all(words in printed for words in ("devices 2", "257 training rows", "9 validation rows"))
    assert_same(out, one_device)


def test_two_processes(run, one_device, tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{free.getsockname()[1]}"

    def process(rank):
        out = str(tmp_path / f"{rank}.npz")
        printed = run("python", "-c", PROCESSES + RESULTS + SAVE, address, 2, rank, OUT=out, JAX_PLATFORMS="cpu").stdout
        assert "devices 2" in printed
        assert_same(out, one_device)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(process, range(2)))
