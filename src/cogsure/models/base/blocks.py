"""A model's equations as a predictor that works through its parameter rows a block at a time."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from cogsure.core.arrays import Array
from cogsure.models.base.table import Predictor

# The floats in a block's largest temporary, few enough that its temporaries stay in cache.
_BLOCK = 120_000


def in_blocks(
    equations: Callable[..., Sequence[Array]], names: Sequence[str], stimuli: int, width: int
) -> Predictor:
    """`equations(slopes, *parameters)` takes the parameters in `names`, each of shape (n,).

    It gives the (stimuli, n) predictions and then, if `slopes`, their slope in each parameter.
    With n last, looking up a distinct outcome or exemplar copies a whole row. Its largest
    temporary has `width` floats for each of the n.
    """
    step = max(_BLOCK // width, 1)

    def predict(
        parameters: Mapping[str, Array], slopes: bool, /
    ) -> tuple[Array, Mapping[str, Array] | None]:
        values = [parameters[name][:, 0] for name in names]
        rows = len(values[0])
        results = np.empty((1 + slopes * len(names), rows, stimuli))
        # Bounds wider than the defaults may overflow, which marks those values as impossible.
        with np.errstate(all="ignore"):
            for start in range(0, rows, step):
                block = slice(start, start + step)
                parts = equations(slopes, *[value[block] for value in values])
                for index, part in enumerate(parts):
                    results[index, block] = part.T
        return results[0], dict(zip(names, results[1:], strict=True)) if slopes else None

    return predict
