"""Which weights may have seen the certificate's rows, and what Keras's callbacks see under a bound."""

import inspect

import jax
import keras
import numpy as np
import pytest
from keras import layers
from test_bounded_wrapper import FIT, OWN, X, q, wrapper, y

import fairgauss as fg
from fairgauss.steering.record import is_as_initialised

pytestmark = [pytest.mark.filterwarnings("ignore::fairgauss.FairGaussWarning"), pytest.mark.usefixtures("unoptimised")]
STEPS = (6, 4)
LAYERS = {  # The arguments of each kind of layer, and the shapes of its inputs
    "PReLU": ((), [STEPS]),
    "AdditiveAttention": ((), [[STEPS, STEPS]]),
    "Attention": ((True, "concat"), [[STEPS, STEPS]]),
    "MultiHeadAttention": ((2, 3), [STEPS, STEPS]),
    "GroupQueryAttention": ((3, 4, 2), [STEPS, STEPS]),
    "Dense": ((3,), [STEPS]),
    "TernaryDense": ((3,), [STEPS]),
    "EinsumDense": (("abc,cd->abd", (6, 3), None, "d"), [STEPS]),
    "Embedding": ((5, 3), [STEPS]),
    "ReversibleEmbedding": ((5, 3, False), [STEPS]),
    "GroupNormalization": ((2,), [STEPS]),
    "STFTSpectrogram": (("log", 4, 2), [(16, 1)]),
    **{f"{kind}Normalization": ((), [STEPS]) for kind in ("", "Batch", "Layer", "RMS")},
    **{kind: ((3,), [STEPS]) for kind in ("GRU", "LSTM", "SimpleRNN")},
    **{f"Conv{d}D{way}": ((2, 2), [(3,) * d + (4,)]) for d in (1, 2, 3) for way in ("", "Transpose")},
    **{f"ConvLSTM{d}D": ((2, 2), [(3,) * d + STEPS]) for d in (1, 2, 3)},
    **{f"SeparableConv{d}D": ((2, 2), [(3,) * d + (4,)]) for d in (1, 2)},
    **{f"DepthwiseConv{d}D": ((2,), [(3,) * d + (4,)]) for d in (1, 2)},
}
WRAPPED = {
    "SpectralNormalization": lambda: layers.SpectralNormalization(layers.Dense(3)),
    "Bidirectional": lambda: layers.Bidirectional(layers.LSTM(3)),
    "TimeDistributed": lambda: layers.TimeDistributed(layers.Dense(3, lora_rank=2)),
    "RNN": lambda: layers.RNN([layers.GRUCell(2), layers.LSTMCell(2), layers.SimpleRNNCell(2)]),
}


def test_every_kind_of_layer_with_weights_is_listed():
    def has_weights(kind):
        own = [
            each for each in kind.__mro__ if each.__module__.startswith("keras.src.layers") and each is not layers.Layer
        ]
        return any("add_weight" in inspect.getsource(each) for each in own)

    kinds = {each.__name__ for each in vars(layers).values() if inspect.isclass(each) and has_weights(each)}
    assert {name.removesuffix("Cell") for name in kinds} <= {*LAYERS, *WRAPPED}


@pytest.mark.parametrize("name", [*LAYERS, *WRAPPED])
def test_a_new_layer_raises_no_doubt_until_a_weight_moves(name):
    arguments, shapes = LAYERS.get(name, ((), [STEPS]))
    inputs = [list(map(keras.Input, each)) if isinstance(each, list) else keras.Input(each) for each in shapes]
    layer = WRAPPED[name]() if name in WRAPPED else getattr(layers, name)(*arguments)
    model = keras.Model(inputs, layer(*inputs))
    assert is_as_initialised(model)
    for weight in (each for each in model.weights if each.name not in ("lora_kernel_a", "vector_u")):
        first = weight.numpy()
        weight.assign(first + 2)
        assert not is_as_initialised(model), weight.path
        weight.assign(first)


def test_a_trained_backbone_under_lora_with_a_new_head_is_undecided():
    backbone = keras.Sequential([keras.Input((2,)), layers.Dense(4)])
    backbone.compile("sgd", "mse")
    backbone.train_on_batch(X, np.tile(y[:, None], 4))
    backbone.layers[0].enable_lora(2)
    fair = fg.FairModelWrapper(keras.Sequential([backbone, layers.Dense(1, "sigmoid")]), bound=0.3)
    fair.compile(keras.optimizers.Adam(0.05), "binary_crossentropy")
    fair.fit(X, y, q=q, **FIT)
    assert fair.certificate_.status == "undecided" and "certificate_data" in fair.certificate_.verdict


def test_callbacks_see_the_task_s_loss_and_can_add_to_the_history():
    plateau = keras.callbacks.ReduceLROnPlateau(patience=1)
    history = wrapper().fit(X, y, q=q, validation_data=OWN["steering_data"], callbacks=[plateau], **FIT).history
    assert history["val_loss"] == pytest.approx(history["val_task_loss"], rel=1e-4) and np.ptp(history["mu"]) > 0
    assert len(history["learning_rate"]) == FIT["epochs"]


def test_an_encoded_attribute_gives_one_penalty_eagerly_and_compiled():
    sex, z = np.array(["f", "m"])[q[:500]], X[:500, 0]
    probes, encoded = (fg.fit_probe(z), fg.fit_attribute_probe(sex)), fg.check_attribute(sex).values

    def penalty(q, z):
        return fg.g_tc(z, q, *probes)

    expected = float(jax.jit(penalty)(encoded, z))
    assert float(penalty(encoded, z)) == pytest.approx(expected, rel=1e-4) == float(penalty(sex, z))
    assert float(jax.value_and_grad(lambda z: penalty(encoded, z))(z)[0]) == pytest.approx(expected, rel=1e-4)


def test_a_verdict_gives_the_smallest_count_behind_a_rate():
    label = np.where(q == 0, np.arange(len(q)) < 60, y).astype(int)
    verdict = fg.certify(y, q, y_true=label, bound=0.3, constraint="equal_opportunity").verdict
    assert f"behind a rate is {label[q == 0].sum()}, for '0'" in verdict


def test_weights_that_are_given_as_a_constant_may_have_been_trained():
    loaded = layers.Dense(1, kernel_initializer=keras.initializers.Constant(np.float32([[1], [2]])))
    assert not is_as_initialised(keras.Sequential([keras.Input((2,)), loaded]))
    assert is_as_initialised(keras.Sequential([keras.Input(STEPS), layers.LSTM(2, bias_initializer="ones")]))
