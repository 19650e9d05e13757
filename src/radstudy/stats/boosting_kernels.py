"""Compiled explainable boosting: tables of log odds, each improved in turn by a tree of one cut per dimension.

Lou, Caruana, Gehrke and Hooker, "Accurate intelligible models with pairwise interactions". The schedule and its
constants are InterpretML's defaults. A term is a table of bins by bins, with one column if it has one feature.
"""

import numpy as np
from numba import njit

Sums = tuple[float, float, float]  # of some rows: their residuals, their curvatures, and their count
Tree = tuple[bool, int, int, int]
_LEAF_ROWS, _LEAF_CURVATURE = 4, 1e-4  # the least that a leaf may hold
_GREEDY_ROUNDS, _PATIENCE, _TOLERANCE, _MOST_ROUNDS = 10, 100, 1e-5, 50_000


@njit(cache=True, nogil=True, error_model="numpy")
def boost(
    cells: np.ndarray, shapes: np.ndarray, y: np.ndarray, odds: np.ndarray, trained: int, draws: np.ndarray, rate: float
) -> np.ndarray:
    """Each term's flat table, as it was when the rows from `trained` on had their least log loss.

    `cells[term, row]` is a place in that term's table, and `odds` starts each row off and is overwritten.
    First come smoothing rounds, whose cuts are the random `draws[step]`, in 0..1. Then the term that last gained
    the most goes next, with all gains measured afresh every few rounds, until the loss has stopped falling.
    """
    terms, size, widest = len(shapes), 1, 1
    for term in range(terms):
        size, widest = max(size, shapes[term, 0] * shapes[term, 1]), max(widest, shapes[term, 0], shapes[term, 1])
    tables, best = np.zeros((terms, size)), np.zeros((terms, size))
    below, factors = np.zeros((widest + 1, widest + 1, 3)), np.empty(size)
    gains, unsaved = np.zeros(terms), np.zeros(terms)
    window = _PATIENCE * terms
    lowest, recent, history = np.inf, np.inf, np.zeros(window)
    for step in range(_MOST_ROUNDS * terms):
        greedy, term = step - len(draws), step % terms
        if greedy >= 0:
            for each in range(terms):
                if greedy % (_GREEDY_ROUNDS * terms) == 0:
                    _accumulate(cells[each], shapes[each], y, odds, trained, below)
                    gains[each] = _best_tree(below, shapes[each])[0]
                if gains[each] > gains[term] or each == 0:
                    term = each
        shape = shapes[term]
        _accumulate(cells[term], shape, y, odds, trained, below)
        if greedy >= 0:
            gains[term], (turned, cut, low_cut, high_cut), _ = _best_tree(below, shape)
        else:
            turned, cut = False, 1 + int(draws[step, 0] * (shape[0] - 1))
            low_cut = high_cut = 1 + int(draws[step, 1] * (shape[1] - 1))
        length, width = (shape[1], shape[0]) if turned else (shape[0], shape[1])
        for leaf in range(4):
            top, bottom, across = (0, cut, low_cut) if leaf < 2 else (cut, length, high_cut)
            left, right = (across, width) if leaf % 2 else (0, across)
            if turned:
                top, bottom, left, right = left, right, top, bottom
            residual, curvature, _ = _less(
                _less(_at(below, bottom, right), _at(below, top, right)),
                _less(_at(below, bottom, left), _at(below, top, left)),
            )
            change = rate * residual / curvature if curvature > _LEAF_CURVATURE else 0.0
            factor = np.exp(change)
            for i in range(top, bottom):
                for j in range(left, right):
                    tables[term, i * shape[1] + j] += change
                    factors[i * shape[1] + j] = factor
        loss, unsaved[term] = _apply(cells[term], factors, y, odds, trained), 1
        if loss <= lowest:
            lowest = loss
            for each in range(terms):
                if unsaved[each]:
                    for cell in range(size):
                        best[each, cell] = tables[each, cell]
                    unsaved[each] = 0
        if greedy >= 0:
            recent = min(recent, loss)
            if greedy >= window and history[greedy % window] - _TOLERANCE * lowest <= recent:
                break
            history[greedy % window] = recent
    return best


@njit(cache=True, nogil=True, error_model="numpy")
def pair_gains(
    bins: np.ndarray, sizes: np.ndarray, pairs: np.ndarray, y: np.ndarray, odds: np.ndarray, trained: int
) -> np.ndarray:
    """What the best four quadrants of each pair of features would gain: the paper's FAST ranking."""
    widest = 1
    for size in sizes:
        widest = max(widest, size)
    below, gains = np.zeros((widest + 1, widest + 1, 3)), np.zeros(len(pairs))
    cells, shape = np.empty(trained, np.uint32), np.empty(2, np.int64)
    for number in range(len(pairs)):
        first, second = pairs[number, 0], pairs[number, 1]
        shape[0], shape[1] = sizes[first], sizes[second]
        for row in range(trained):
            cells[row] = bins[first, row] * shape[1] + bins[second, row]
        _accumulate(cells, shape, y, odds, trained, below)
        gains[number] = _best_tree(below, shape)[2]
    return gains


@njit(cache=True, nogil=True, error_model="numpy")
def _accumulate(
    cells: np.ndarray, shape: np.ndarray, y: np.ndarray, odds: np.ndarray, trained: int, below: np.ndarray
) -> None:
    """Fills `below[i, j]` with the sums of the training rows in bins before i and before j."""
    sums = np.zeros((shape[0] * shape[1], 3))
    for row in range(trained):
        cell, spared = cells[row], 1 / (1 + odds[row])
        sums[cell, 0] += y[row] - 1 + spared
        sums[cell, 1] += spared * (1 - spared)
        sums[cell, 2] += 1
    for i in range(shape[0]):
        residual = curvature = rows = 0.0
        for j in range(shape[1]):
            cell = i * shape[1] + j
            residual, curvature, rows = residual + sums[cell, 0], curvature + sums[cell, 1], rows + sums[cell, 2]
            below[i + 1, j + 1, 0] = below[i, j + 1, 0] + residual
            below[i + 1, j + 1, 1] = below[i, j + 1, 1] + curvature
            below[i + 1, j + 1, 2] = below[i, j + 1, 2] + rows


@njit(cache=True, nogil=True, error_model="numpy")
def _best_tree(below: np.ndarray, shape: np.ndarray) -> tuple[float, Tree, float]:
    """The best tree's gain, that tree, and the best gain of four quadrants.

    A tree is whether its first cut is along the second dimension, that cut, and the cuts across its two sides. Only
    one side is cut again, or neither if the term has one feature: a side left whole has its cut at the table's edge.
    """
    length, width = shape[0], shape[1]
    whole, sides = _at(below, length, width), np.empty((width, 2))
    for j in range(1, width):
        sides[j, 0], sides[j, 1] = _gain(_at(below, length, j)), _gain(_less(whole, _at(below, length, j)))
    most, best, quadrants = -np.inf, (False, length, width, width), 0.0
    for i in range(1, length):
        top = _at(below, i, width)
        bottom = _less(whole, top)
        upper, lower = _gain(top), _gain(bottom)
        if width == 1 and upper + lower > most:
            most, best = upper + lower, (False, i, width, width)
        for j in range(1, width):
            top_left = _at(below, i, j)
            bottom_left = _less(_at(below, length, j), top_left)
            a, b = _gain(top_left), _gain(_less(top, top_left))
            c, d = _gain(bottom_left), _gain(_less(bottom, bottom_left))
            quadrants = max(quadrants, a + b + c + d)
            if a + b + lower > most:
                most, best = a + b + lower, (False, i, j, width)
            if c + d + upper > most:
                most, best = c + d + upper, (False, i, width, j)
            if a + c + sides[j, 1] > most:
                most, best = a + c + sides[j, 1], (True, j, i, length)
            if b + d + sides[j, 0] > most:
                most, best = b + d + sides[j, 0], (True, j, length, i)
    return most - _gain(whole) if most > -np.inf else 0.0, best, quadrants


@njit(cache=True, nogil=True, error_model="numpy")
def _apply(cells: np.ndarray, factors: np.ndarray, y: np.ndarray, odds: np.ndarray, trained: int) -> float:
    """Multiplies the odds, and returns the summed log loss of the rows not trained on. Neither needs a log per row."""
    for row in range(len(odds)):
        odds[row] = min(max(odds[row] * factors[cells[row]], 1e-50), 1e50)
    loss, product = 0.0, 1.0
    for row in range(trained, len(odds)):
        product *= 1 + (1 / odds[row] if y[row] else odds[row])
        if product > 1e200:
            loss, product = loss + np.log(product), 1.0
    return loss + np.log(product)


@njit(cache=True, nogil=True, error_model="numpy")
def _gain(sums: Sums) -> float:
    residual, curvature, rows = sums
    return residual**2 / curvature if rows >= _LEAF_ROWS and curvature > _LEAF_CURVATURE else -np.inf


@njit(cache=True, nogil=True)
def _at(below: np.ndarray, i: int, j: int) -> Sums:
    return below[i, j, 0], below[i, j, 1], below[i, j, 2]


@njit(cache=True, nogil=True)
def _less(whole: Sums, part: Sums) -> Sums:
    return whole[0] - part[0], whole[1] - part[1], whole[2] - part[2]
