"""At mu = 0, the wrapper and the sweep do what plain Keras does, or refuse by name."""

import inspect
import pickle

import keras
import numpy as np
import pytest
from keras import layers, optimizers

import fairgauss as fg
from fairgauss.loops.copies import fresh_network

pytestmark = pytest.mark.usefixtures("unoptimised")
rng = np.random.default_rng(0)
X = rng.normal(size=(64, 4)).astype("float32")
q = rng.integers(0, 2, 64)
y = (X[:, :1] + q[:, None] > 0.5).astype("float32")
W = rng.random(64).astype("float32")
STEPS = rng.random((64, 4)).astype("float32")
FIT = {"epochs": 2, "batch_size": 32, "shuffle": False, "verbose": 0}


class Shift(keras.Layer):
    """A layer that is not registered with Keras."""

    def call(self, x):
        self.add_loss(keras.ops.mean(x**2))
        return x + 1


def dense():
    return keras.Sequential([keras.Input((4,)), layers.Dense(1)])


def unusual():
    inner = keras.Sequential([layers.Lambda(lambda x: keras.ops.tanh(x)), layers.Dense(3, lambda x: 2 * x)])
    last = layers.Dense(1, kernel_regularizer="l2", kernel_constraint="non_neg")
    return keras.Sequential([keras.Input((4,)), inner, Shift(), layers.BatchNormalization(), last])


def sequence():
    return keras.Sequential([keras.Input((4,)), layers.Reshape((4, 1)), layers.Dense(1)])


def masked():
    return keras.Sequential(
        [keras.Input((4,)), layers.Reshape((4, 1)), layers.ReLU(), layers.Masking(), layers.Dense(1)]
    )


def half():
    model = keras.Sequential([keras.Input((4,)), layers.Dense(1, dtype="mixed_float16")])
    model.dtype_policy = "mixed_float16"
    return model


def two_outputs():
    x = keras.Input((4,))
    return keras.Model(x, [layers.Dense(1, name=name)(x) for name in "ab"])


def scaled_sgd():
    return optimizers.LossScaleOptimizer(optimizers.SGD(0.1))


# Each case: the network, the options of `compile`, those of `fit`, and whether a sweep takes them.
CASES = {
    "loss scaling": (dense, {"optimizer": scaled_sgd}, {}, True),
    "loss_scale_factor, use_ema and clipping": (
        dense,
        {"optimizer": lambda: optimizers.SGD(0.1, loss_scale_factor=64, use_ema=True, ema_momentum=0.7, clipnorm=1)},
        {},
        True,
    ),
    "accumulation, decay and a schedule": (
        dense,
        {
            "optimizer": lambda: optimizers.AdamW(
                optimizers.schedules.CosineDecay(0.1, 4), 0.1, gradient_accumulation_steps=2
            )
        },
        {"sample_weight": W},
        True,
    ),
    "Lambda, an unregistered layer, added losses and constraints": (unusual, {}, {}, True),
    "a weight for each time step": (sequence, {}, {"y": X[:, :, None] ** 2, "sample_weight": STEPS}, True),
    "masking": (masked, {}, {"y": X[:, :, None] ** 2}, True),
    "loss_weights, and weights for each output": (
        two_outputs,
        {"loss": ["mse", "mae"], "loss_weights": [1, 3]},
        {"y": [y, -y], "sample_weight": [W, 1 - W]},
        False,
    ),
    "metrics, class_weight and validation": (
        dense,
        {"metrics": ["mae"], "weighted_metrics": ["mse"]},
        {"class_weight": {0: 1, 1: 3}, "validation_split": 0.5, "validation_freq": 2, "validation_batch_size": 32},
        False,
    ),
    "steps_per_execution and initial_epoch": (dense, {"steps_per_execution": 2}, {"initial_epoch": 1}, False),
    "run_eagerly": (dense, {"run_eagerly": True, "jit_compile": False}, {"steps_per_epoch": 1}, False),
}


def compiled(model, options):
    options = {"optimizer": lambda: optimizers.SGD(0.1), "loss": "mse"} | options
    model.compile(**options | {"optimizer": options["optimizer"]()})
    return model


def assert_same(first, second, **tolerance):
    keras.tree.map_structure(lambda a, b: np.testing.assert_allclose(a, b, **{"atol": 1e-5} | tolerance), first, second)


@pytest.mark.parametrize("case", CASES)
def test_training_matches_keras(case):
    build, options, arguments, sweeps = CASES[case]
    arguments = {"y": y} | FIT | arguments
    original = build()
    plain, base = (fresh_network(original, X, 0) if sweeps else build() for _ in range(2))
    base.set_weights(plain.get_weights())
    expected = compiled(plain, options).fit(X, **arguments).history
    found = compiled(fg.FairModelWrapper(base, 0, "mmd"), options).fit(X, q=q, **arguments).history
    assert_same(base.get_weights(), plain.get_weights())
    assert_same({name: found[name] for name in expected}, expected, rtol=1e-4)
    if sweeps:
        settings = {"loss": "mse", "optimizer": compiled(dense(), options).optimizer, "penalties": "mmd"}
        runs = fg.sweep(original, X, q=q, weights=[0], seeds=1, **settings, **arguments)
        assert_same(runs.model("mmd", 0).get_weights(), plain.get_weights())


@pytest.mark.parametrize("scales", [True, False])
def test_auto_scale_loss_follows_the_base_models_policy(scales):
    plain, fair = (compiled(model, {"auto_scale_loss": scales}) for model in (half(), fg.FairModelWrapper(half(), 0)))
    assert (
        type(fair.optimizer) is type(plain.optimizer) is (optimizers.LossScaleOptimizer if scales else optimizers.SGD)
    )


def test_the_table_covers_every_option_of_compile():
    covered = {name for _, options, _, _ in CASES.values() for name in options}
    assert set(inspect.signature(keras.Model.compile).parameters) - covered <= {
        "self",
        "auto_scale_loss",
        "compiler_options",
    }


def reloaded(model, folder):
    model.save(folder / "model.keras")
    return keras.saving.load_model(folder / "model.keras")


def with_saved_weights(model, folder):
    model.save_weights(folder / "model.weights.h5")
    model.set_weights([0 * weight for weight in model.get_weights()])
    model.load_weights(folder / "model.weights.h5")
    return model


def with_state_tree(model):
    model.set_state_tree(model.get_state_tree())
    return model


def rebuilt(model):
    other = keras.models.model_from_json(model.to_json())
    other.set_weights(model.get_weights())
    return other


def logs(result):
    return {name: result[name] for name in ("loss", "mae")}


# Each takes a model, the attribute as the arguments that follow y, and a folder.
METHODS = {
    "__call__": lambda model, q, _: model(X),
    "stateless_call": lambda model, q, _: model.stateless_call(
        model.trainable_variables, model.non_trainable_variables, X
    )[0],
    "predict": lambda model, q, _: model.predict(X, 64, 0),
    "predict_on_batch": lambda model, q, _: model.predict_on_batch(X),
    "evaluate": lambda model, q, _: logs(model.evaluate(X, y, *q, batch_size=64, verbose=0, return_dict=True)),
    "test_on_batch": lambda model, q, _: logs(model.test_on_batch(X, y, *q, W, return_dict=True)),
    "train_on_batch": lambda model, q, _: logs(model.train_on_batch(X, y, *q, W, return_dict=True)),
    "get_metrics_result": lambda model, q, _: logs(model.get_metrics_result()),
    "compute_loss": lambda model, q, _: model.compute_loss(X, y, model(X)),
    "compute_output_spec": lambda model, q, _: model.compute_output_spec(keras.KerasTensor((7, 4))).shape,
    "compute_output_shape": lambda model, q, _: model.compute_output_shape((7, 4)),
    "trainable_weights": lambda model, q, _: [weight.numpy() for weight in model.trainable_weights],
    "save": lambda model, q, folder: reloaded(model, folder)(X),
    "save_weights and load_weights": lambda model, q, folder: with_saved_weights(model, folder)(X),
    "get_state_tree and set_state_tree": lambda model, q, _: with_state_tree(model)(X),
    "to_json, get_weights and set_weights": lambda model, q, _: rebuilt(model)(X),
    "clone_model": lambda model, q, _: keras.models.clone_model(model)(X).shape,
    "pickle": lambda model, q, _: pickle.loads(pickle.dumps(model))(X),
    "summary": lambda model, q, _: model.summary(print_fn=lambda *_, **__: None) is None,
}


def test_methods_match_keras(tmp_path):
    plain, base = (fresh_network(dense, X, 0) for _ in range(2))
    fair = fg.FairModelWrapper(base, 0, "mmd")
    for model in (plain, fair):
        model.compile("sgd", "mse", metrics=["mae"])
    for name, method in METHODS.items():
        assert_same(method(fair, [q], tmp_path), method(plain, [], tmp_path), err_msg=name)


@pytest.mark.parametrize("step", ["train_step", "compute_loss"])
def test_a_model_with_its_own_step_is_refused(step):
    kind = type("Own", (keras.Sequential,), {step: lambda *_: None})
    with pytest.raises(ValueError, match=f"its own {step}"):
        compiled(fg.FairModelWrapper(kind([layers.Dense(1)]), 0), {}).fit(X, y, q=q)
    with pytest.raises(ValueError, match=f"its own {step}"):
        fg.sweep(lambda: kind([layers.Dense(1)]), X, y, q=q, loss="mse")


def test_a_sweep_refuses_what_it_cannot_score():
    with pytest.raises(ValueError, match="one output"):
        fg.sweep(two_outputs, X, y, q=q, loss="mse")
    with pytest.raises(ValueError, match="each time step"):
        fg.sweep(sequence, X, STEPS[:, :, None] > 0.5, q=q, loss="binary_crossentropy")
