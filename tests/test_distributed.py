"""Several devices and several processes give the result of one device."""

import socket
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

SCRIPT = """
import sys, jax, numpy as np
out, mode, *cluster = sys.argv[1:]
if cluster:
    address = f"127.0.0.1:{cluster[0]}"
    jax.distributed.initialize(address, 2, int(cluster[1]), coordinator_bind_address=address)
import fairgauss as fg, keras
X, y, q, _ = fg.make_linear(512)
def build():
    return keras.Sequential([keras.Input((4,)), keras.layers.Dense(8, "tanh"), keras.layers.Dense(1)])
results = {}
if not cluster:
    runs = fg.sweep(build, X, y, q=q, loss="mse", weights=[1, 10], seeds=2, epochs=3, batch_size=128)
    results["sweep"] = runs.predictions
if mode == "parallel":
    keras.distribution.set_distribution(keras.distribution.DataParallel())
keras.utils.set_random_seed(0)
model = fg.FairModelWrapper(build(), mu=10)
model.compile(keras.optimizers.Adam(0.02), "mse")
class Halves(keras.utils.PyDataset):  # Keras deals these out, so two of them make a global batch
    def __len__(self):
        return 8
    def __getitem__(self, i):
        return tuple(a[64 * i : 64 * (i + 1)] for a in (X, y, q))
data = {"x": Halves()} if cluster else {"x": X, "y": y, "q": q, "batch_size": 128}
history = model.fit(**data, epochs=4, shuffle=False, verbose=0).history
if mode == "parallel" and not cluster:
    try:
        model.fit(X[:257], y[:257], q=q[:257], batch_size=128, verbose=0)
    except ValueError as error:
        print(error)
print("devices", jax.device_count())
np.savez(out, penalty=history["fairness_penalty"], kernel=model.base_model.get_weights()[0], **results)
"""


@pytest.fixture(scope="module")
def one_device(run, tmp_path_factory):
    run("python", "-c", SCRIPT, path := tmp_path_factory.mktemp("one") / "one.npz", "single", JAX_PLATFORMS="cpu")
    return np.load(path)


def assert_same(path, expected):
    for name, values in np.load(path).items():
        np.testing.assert_allclose(values, expected[name], atol=2e-4, err_msg=name)


def test_two_devices_then_two_processes(run, one_device, tmp_path):
    printed = run(
        "python", "-c", SCRIPT, tmp_path / "two.npz", "parallel", JAX_PLATFORMS="cpu", JAX_NUM_CPU_DEVICES="2"
    ).stdout
    assert "devices 2" in printed and "divide evenly" in printed
    assert_same(tmp_path / "two.npz", one_device)

    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]

    def process(i):
        return run("python", "-c", SCRIPT, tmp_path / f"{i}.npz", "parallel", port, i, JAX_PLATFORMS="cpu")

    with ThreadPoolExecutor(2) as pool:
        assert all("devices 2" in result.stdout for result in pool.map(process, range(2)))
    for i in range(2):
        assert_same(tmp_path / f"{i}.npz", one_device)
