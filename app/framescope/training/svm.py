"""A linear support vector machine with a squared hinge loss."""

import numpy as np
from numpy.typing import NDArray

C = 0.02  # what a window inside the margin costs, against the size of the weights


def fit_svm(positives: NDArray[np.float32], negatives: NDArray[np.float32]) -> tuple[NDArray[np.float64], float]:
    """The weights and the bias that score rows of `positives` above 1, and rows of `negatives` below −1.

    The loss is smooth, so SciPy's L-BFGS minimises it directly. scikit-learn's `LinearSVC` finds the same weights,
    but takes nearly three times as long to import.
    """
    from scipy.optimize import minimize  # a mistake in the boxes should not wait for this import

    # The bias is penalised like a weight. Midway between the classes, little bias is needed.
    centre = (positives.mean(axis=0) + negatives.mean(axis=0)) / 2
    rows = np.concatenate([positives - centre, centre - negatives])
    labels = np.repeat(np.array([1, -1], np.float32), [len(positives), len(negatives)])
    rows = np.column_stack([rows, labels])  # signed, so that each row should score 1 or more

    def cost_and_gradient(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        shortfall = np.maximum(1 - rows @ weights.astype(np.float32), 0)
        cost = weights @ weights / 2 + C * np.square(shortfall, dtype=np.float64).sum()
        return cost, weights - 2 * C * (shortfall @ rows)

    best = minimize(cost_and_gradient, np.zeros(rows.shape[1]), jac=True, method="L-BFGS-B", options={"ftol": 1e-6}).x
    return best[:-1], float(best[-1] - best[:-1] @ centre)
