"""The basis in which ridge models are fitted."""

import numpy as np


def principal_components(z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Scores and loadings. Ridge is the same in this basis, which has at most as many columns as rows."""
    wide = z.shape[1] > len(z)
    variance, vectors = np.linalg.eigh(z @ z.T if wide else z.T @ z)
    real = variance > 1e-10 * variance.max(initial=0)
    vectors, lengths = vectors[:, real], np.sqrt(variance[real])
    return (vectors * lengths, z.T @ (vectors / lengths)) if wide else (z @ vectors, vectors)
