"""A polynomial, and its error on some data."""

import numpy as np


def features(x: np.ndarray, degree: int) -> np.ndarray:
    return np.polynomial.legendre.legvander(x, degree)


def error(weights: np.ndarray, x: np.ndarray, y: np.ndarray) -> float:
    return float(np.mean((features(x, len(weights) - 1) @ weights - y) ** 2))
