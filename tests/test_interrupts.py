"""Ctrl-C and killed processes leave earlier results whole."""

import os
import signal
import threading
import time

import keras
import numpy as np
import pytest

import fairgauss as fg
from fairgauss.loops.runner import Runner

pytestmark = pytest.mark.usefixtures("unoptimised")
X, y, q, _ = fg.make_linear(256)


@pytest.fixture(autouse=True)
def _usual_ctrl_c():
    """A shell ignores SIGINT in its background jobs, and their children inherit that."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def ctrl_c():
    os.kill(os.getpid(), signal.SIGINT)


def test_the_wrapper_keeps_its_weights_and_trains_on(mlp):
    fair = fg.FairModelWrapper(mlp(), 5, "g_xcov")
    fair.compile("adam", "mse")
    options = {"q": q, "validation_data": (X, y, q), "verbose": 0}
    fair.fit(X, y, epochs=2, **options)
    for delay in np.linspace(0.01, 0.1, 12):  # at all sorts of moments in a step
        press = keras.callbacks.LambdaCallback(on_train_begin=lambda _, d=delay: threading.Timer(d, ctrl_c).start())
        with pytest.raises(KeyboardInterrupt):
            fair.fit(X, y, epochs=10**6, callbacks=[press], **options)
        assert all(np.isfinite(variable.numpy()).all() for variable in fair.variables + fair.optimizer.variables)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_sweep_stops_its_workers(mlp, monkeypatch):
    epochs, compiled = [], Runner._epoch

    def counted(*arguments):
        epochs.append(step := compiled(*arguments))
        if len(epochs) == 3:
            ctrl_c()
        time.sleep(0.01)
        return step

    monkeypatch.setattr(Runner, "_epoch", counted)
    threads = set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt):
        fg.sweep(mlp, X, y, q=q, loss="mse", epochs=2000, warmup_epochs=1000, verbose=False)
    assert len(epochs) < 1000 and all(thread.daemon for thread in set(threading.enumerate()) - threads)


@pytest.mark.parametrize(
    ("model", "module"),
    [
        (fg.FairRegressor(0.5, max_iter=100), "estimators.solving"),
        (fg.FairPCA(relative_delta=2), "embeddings.pca"),
        (fg.FairTSNE(max_iter=8), "embeddings.tsne"),
    ],
)
def test_an_interrupted_refit_leaves_the_earlier_fit(model, module, monkeypatch):
    before = dict(vars(model.set_params(verbose=False).fit(X, y, sensitive_features=q)))
    monkeypatch.setattr(f"fairgauss.{module}.progress", lambda *_: ctrl_c() or time.sleep(60))
    with pytest.raises(KeyboardInterrupt):
        model.fit(9 * X[:, :3], y, sensitive_features=q)
    assert vars(model).keys() == before.keys() and all(vars(model)[key] is before[key] for key in before)


def test_a_process_killed_while_writing_leaves_the_earlier_file(run, tmp_path):
    script = """
import os, signal, pandas as pd
from fairgauss.storage.table_files import write_table
class Fatal:
    def __str__(self):
        os.kill(os.getpid(), signal.SIGKILL)
write_table(pd.DataFrame({"a": [*range(300_000), Fatal()]}), "table.csv")
"""
    (tmp_path / "table.csv").write_text("old")
    assert run("python", "-c", script, cwd=tmp_path, check=False).returncode == -signal.SIGKILL
    assert (tmp_path / "table.csv").read_text() == "old"
