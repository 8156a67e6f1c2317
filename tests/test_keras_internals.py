"""Each test fails if Keras changes the private state that `training.keras_internals` leans on."""

import re
from pathlib import Path

import keras
import numpy as np
import pytest

import fairgauss
from fairgauss.loops.keras_internals import finalize_layers, is_step_state, is_validation_in_fit, takes_logits


def test_fit_sets_its_state_in_every_step_and_marks_its_validation():
    names, validations = [], []

    class Watched(keras.Sequential):
        def __setattr__(self, name, value):
            names.append(name)
            super().__setattr__(name, value)

        def evaluate(self, *args, **options):
            validations.append(is_validation_in_fit(options))
            return super().evaluate(*args, **options)

    model, x = Watched([keras.layers.Dense(1)]), np.ones((20, 1))
    model.compile("sgd", "mse")
    model.fit(x, x, batch_size=1, validation_data=(x[:1], x[:1]), verbose=0)
    model.evaluate(x[:1], x[:1], verbose=0)
    assert sum(map(is_step_state, names)) >= 20
    assert validations == [True, False]


def test_a_nested_layer_takes_up_its_new_weights():
    scaler = keras.layers.Normalization()
    model = keras.Sequential([keras.Input((1,)), keras.Sequential([scaler])])
    scaler.adapt_mean.assign([5.0])
    finalize_layers(model)
    assert model(np.array([[5.0]])).item() == 0


@pytest.mark.parametrize("name", ["Binary", "BinaryFocal", "Categorical", "CategoricalFocal", "SparseCategorical"])
@pytest.mark.parametrize("logits", [False, True])
def test_a_loss_says_whether_it_takes_logits(name, logits):
    assert takes_logits(getattr(keras.losses, f"{name}Crossentropy")(from_logits=logits)) is logits


def test_no_other_module_uses_that_state():
    private = re.compile("_jax_state|_use_cached_eval_dataset|_flatten_layers|_fn_kwargs|_obj_type")
    modules = Path(fairgauss.__file__).parent.rglob("*.py")
    assert [path.name for path in modules if private.search(path.read_text("utf-8"))] == ["keras_internals.py"]
