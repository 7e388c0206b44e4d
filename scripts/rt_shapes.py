"""Write the table of RT shapes that `cogsure.models.timing.rt_shape` reads.

python scripts/rt_shapes.py
"""

from pathlib import Path

import numpy as np
from scipy.special import ndtri

TABLE = Path(__file__).parents[1] / "src" / "cogsure" / "models" / "timing" / "rt_shapes.csv"
SIZES, DRAWS = 5 * 2 ** np.arange(11), 5 * 2**18
HEADER = "shape,n,mean log tail,its SD,mean atanh correlation,its SD,their correlation"


def shapes(draws):
    """A large stratified sample of each shape."""
    rng = np.random.default_rng(0)
    uniform = (np.arange(draws) + 0.5) / draws
    share, normal = rng.permutation(uniform), ndtri(rng.permutation(uniform))
    # Weibull times, from nearly normal through exponential (power 1) to far heavier, with none,
    # some or most of the variance coming from a normal non-decision time.
    for noise in (0, 0.3, 0.6):
        for power in (0.3, 0.45, 0.6, 0.75, 0.9, 1, 1.2, 1.4, 1.6, 1.8):
            time = (-np.log(share)) ** power
            yield (1 - noise) ** 0.5 * time / time.std() + noise**0.5 * normal
    # Exponential times that a deadline cuts short.
    for cut in (0.003, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 0.95):
        yield -np.log(cut + (1 - cut) * share)


def describe(times, n):
    """How samples of n show the shape. With all the times as one sample, the shape itself."""
    deviation = times.reshape(-1, n) - times.reshape(-1, n).mean(1, keepdims=True)
    square = deviation**2
    second = square.mean(1)
    tail = (square * square).mean(1) / second**2 - 1
    correlation = (square * deviation).mean(1) / second**1.5 / tail**0.5
    x, y = np.log(tail), np.arctanh(correlation.clip(-0.999, 0.999))
    return x.mean(), x.std(), y.mean(), y.std(), np.corrcoef(x, y)[0, 1] if len(x) > 1 else 0


if __name__ == "__main__":
    rows = [
        (index, n, *describe(times, n))
        for index, times in enumerate(shapes(DRAWS))
        for n in (*SIZES, DRAWS)
    ]
    np.savetxt(TABLE, rows, ["%d", "%d", *["%.4f"] * 5], ",", header=HEADER)
