"""CKA in linear time, for one probability and groups. It keeps the experiments short, and changes no result.

A Gaussian kernel is an integral of products of narrower Gaussians. On a bounded range, a sum over a few dozen
of them equals it to float32's precision. `tests/test_experiments.py` checks values and gradients against CKALoss.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array as Tensor

from fairgauss.penalties.kernels import CKALoss
from fairgauss.penalties.moments import centre, divide


def _hsic(A: Tensor, B: Tensor, w: Tensor, debiased: bool) -> Tensor:
    """HSIC of the kernels AAᵀ and BBᵀ, for centred features and weights that are equal or 0."""
    whole = jnp.sum(((A.T * w) @ B) ** 2)
    if not debiased:
        return whole
    n, a, b = divide(1.0, w @ w), (A**2).sum(axis=1), (B**2).sum(axis=1)
    return n * (whole - w @ (a * b) / (n - 2) + (w @ a) * (w @ b) / ((n - 1) * (n - 2))) / (n - 3)


class QuickCKA(CKALoss):
    def measure(self, z: Tensor, q: Tensor, w: Tensor) -> Tensor:
        sigma, step = self.sigma_f, 0.5 * self.sigma_f
        nodes = np.arange(-3 * sigma, 1 + 3 * sigma + step, step, dtype=np.float32)
        A = centre((step / sigma * (2 / np.pi) ** 0.5) ** 0.5 * jnp.exp(-(((z - nodes) / sigma) ** 2)), w)
        B = centre((1 - np.exp(-0.5 / self.sigma_q**2)) ** 0.5 * self.flow_q.indicators(q), w)
        AB, AA, BB = (_hsic(*pair, w, self.debiased) for pair in ((A, B), (A, A), (B, B)))
        return AB / jnp.sqrt(jnp.maximum(AA * BB, 0) + 1e-16)
