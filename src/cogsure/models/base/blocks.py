"""A model's equations as a predictor that works through its parameter rows a block at a time."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from cogsure.core.arrays import Array
from cogsure.models.base.table import Predictor

# The floats in a block's largest temporary, few enough that its temporaries stay in cache.
_BLOCK = 120_000


def in_blocks(
    equations: Callable[..., Sequence[Array]], names: Sequence[str], width: int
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
        # Bounds wider than the defaults may overflow, which marks those values as impossible.
        with np.errstate(all="ignore"):
            blocks = [
                equations(slopes, *[value[start : start + step] for value in values])
                for start in range(0, max(len(values[0]), 1), step)
            ]
        whole = blocks[0] if len(blocks) == 1 else list(map(np.hstack, zip(*blocks, strict=True)))
        # The slopes are left for the caller to copy into place.
        found = {name: part.T for name, part in zip(names, whole[1:], strict=False)}
        return whole[0].T.copy(), found if slopes else None

    return predict
