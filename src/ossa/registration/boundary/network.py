"""A perceptron of a few thousand weights, trained in a tenth of a second."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import softmax

_HIDDEN = (64, 32)
_STEPS, _BATCH, _FIRST_RATE = 300, 256, 0.02
_MOMENTUM, _MEMORY = 0.9, 0.99


@dataclass(frozen=True, eq=False)
class Network:
    """Rectified layers, each a matrix whose last row is its bias, and a softmax."""

    layers: list[np.ndarray]

    @classmethod
    def trained(cls, inputs: np.ndarray, wanted: np.ndarray, rng: np.random.Generator) -> "Network":
        """Lower the cross-entropy to the `wanted` probabilities, by Adam (Kingma and Ba 2015)."""
        sizes = pairwise((inputs.shape[1], *_HIDDEN, wanted.shape[1]))
        network = cls([np.r_[rng.normal(0, np.sqrt(2 / n), (n, m)), np.zeros((1, m))].astype("f") for n, m in sizes])
        network.layers[-1] *= 0.1
        moments = [np.zeros((2, *layer.shape), np.float32) for layer in network.layers]
        for step, batch in enumerate(rng.integers(len(inputs), size=(_STEPS, _BATCH)), 1):
            rate = _FIRST_RATE * (1 - step / _STEPS) * (1 - _MEMORY**step) ** 0.5 / (1 - _MOMENTUM**step)
            gradients = network.gradients(inputs[batch], wanted[batch])
            for layer, gradient, (mean, square) in zip(network.layers, gradients, moments, strict=True):
                mean += (1 - _MOMENTUM) * (gradient - mean)
                square += (1 - _MEMORY) * (gradient**2 - square)
                layer -= rate * mean / (np.sqrt(square) + 1e-8)
        return network

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        """(n, outputs) probabilities for (n, inputs) float32 values."""
        return self._activations(inputs)[-1]

    def gradients(self, inputs: np.ndarray, wanted: np.ndarray) -> list[np.ndarray]:
        """The mean cross-entropy's derivative by each layer."""
        *activations, found = self._activations(inputs)
        error, gradients = (found - wanted) / len(inputs), []
        for layer, fed in zip(self.layers[::-1], activations[::-1], strict=True):
            gradients.append(np.concatenate([fed.T @ error, error.sum(0, keepdims=True)]))
            error = error @ layer[:-1].T * (fed > 0)
        return gradients[::-1]

    def _activations(self, inputs: np.ndarray) -> list[np.ndarray]:
        activations = [inputs]
        for layer in self.layers:
            summed = activations[-1] @ layer[:-1] + layer[-1]
            activations.append(softmax(summed, axis=1) if layer is self.layers[-1] else np.maximum(summed, 0))
        return activations
