"""The experiments' faster CKA is the library's CKA, and a small run of one gives its finding."""

import jax
import numpy as np
import pandas as pd
import pytest

import fairgauss as fg
from experiments.provenance import COMMIT, record
from experiments.quick_cka import QuickCKA

pytestmark = pytest.mark.usefixtures("unoptimised")


@pytest.mark.parametrize(("sigma", "debiased"), [(0.1, False), (3.0, False), (1.0, True)])
def test_quick_cka_equals_cka(sigma, debiased):
    rng = np.random.default_rng(0)
    q, w = rng.integers(0, 3, 200), np.arange(200) < 150
    z = np.float32(rng.beta(0.5 + q / 2, 2))
    ours, exact = (
        jax.jit(jax.value_and_grad(lambda z, loss=loss: loss(q, z, w)))(z)
        for loss in (QuickCKA(sigma, debiased=debiased), fg.CKALoss(sigma, debiased=debiased))
    )
    np.testing.assert_allclose(ours[0], exact[0], rtol=1e-3)
    np.testing.assert_allclose(ours[1], exact[1], atol=1e-3 * abs(exact[1]).max())


def test_a_small_map_of_compas_hides_what_the_plain_one_shows():
    sample = fg.load_compas().query("race in ['African-American', 'Caucasian']").sample(600, random_state=0)
    table = sample.drop(columns="two_year_recid").assign(proxy=(sample.race == "Caucasian") + sample.age / 200)
    tsne = fg.FairTSNE(max_iter=300, random_state=0, verbose=False).fit(table, sensitive_features="race")
    assert tsne.leak_ < tsne.leak_chance_ and fg.audit_embedding(tsne.vanilla_embedding_, sample.race).leak > 0.9


def test_a_result_is_recorded_with_its_commit(tmp_path):
    record(tmp_path, ["b", "a"])
    record(tmp_path, ["b"])
    assert pd.read_csv(tmp_path / "commits.csv", dtype=str)[["table", "commit"]].values.tolist() == [
        ["a", COMMIT],
        ["b", COMMIT],
    ]
