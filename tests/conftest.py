import gc
import os
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

os.environ["KERAS_BACKEND"] = "jax"
ROOT = Path(__file__).parent.parent

# Much of the time goes on tracing and compiling small programs.
gc.set_threshold(100_000)
os.environ.setdefault("JAX_TRACEBACK_IN_LOCATIONS_LIMIT", "0")
if version("jaxlib").startswith("0.10."):  # its plainer code generator is a quarter faster; later ones have none
    os.environ.setdefault("XLA_FLAGS", "--xla_cpu_use_fusion_emitters=false")

if (worker := os.environ.get("PYTEST_XDIST_WORKER")) and hasattr(os, "sched_setaffinity"):
    # Give each worker its own cores: XLA's threads spin when they compete for one.
    cores, count = sorted(os.sched_getaffinity(0)), int(os.environ["PYTEST_XDIST_WORKER_COUNT"])
    os.sched_setaffinity(0, cores[int(worker.removeprefix("gw")) :: count] or cores)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test that starts a process is slow, since that process imports everything again."""
    for item in items:
        if "run" in item.fixturenames:
            item.add_marker("slow")


@pytest.fixture(scope="session", autouse=True)
def _compilation_cache(pytestconfig):
    """Compile each JAX program once, for all workers, their processes and later runs. `--cache-clear` empties it."""
    import jax

    folder = str(pytestconfig.cache.mkdir("jax"))
    for name, value in (("jax_compilation_cache_dir", folder), ("jax_persistent_cache_min_compile_time_secs", 0)):
        os.environ[name.upper()] = str(value)
        jax.config.update(name, value)


@pytest.fixture
def unoptimised():
    """For tests that run each program only a few times, where optimising it costs more than it saves."""
    import jax

    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)


@pytest.fixture(scope="session")
def run():
    """Run a program of this environment as a user would, with no Keras backend chosen."""

    def run(program, *args, cwd=ROOT, check=True, **variables):
        folder = Path(sys.executable).parent
        env = {key: value for key, value in os.environ.items() if key != "KERAS_BACKEND"} | variables
        env["PATH"] = f"{folder}{os.pathsep}{env['PATH']}"
        command = [sys.executable if program == "python" else folder / program, *map(str, args)]
        result = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=900)
        assert not check or result.returncode == 0, result.stdout + result.stderr
        return result

    return run


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="session")
def mlp():
    import keras

    def mlp(units=1, activation=None, hidden=(16,), **options):
        keras.utils.set_random_seed(0)
        layers = [keras.layers.Dense(width, "relu", **options) for width in hidden]
        return keras.Sequential([*layers, keras.layers.Dense(units, activation)])

    return mlp
