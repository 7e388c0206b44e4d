"""People who guessed throughout. One of them can hide a group's effect, or make one."""

import numpy as np
from scipy.special import ndtri

from cogsure.core.arrays import Array
from cogsure.core.dataset import Dataset
from cogsure.core.labels import written
from cogsure.core.model import Model
from cogsure.distribution import Flag, Flags


def guessers(model: Model, data: Dataset, n: Array, accuracy: Array, chance: float = 0.5) -> Flags:
    """The flag of their cells, from each cell's trials and accuracy. A cell's own check cannot find
    them, since half of their cells are a little above chance."""
    if (column := data.participant) is None:
        return {}
    person, names = data.keys[column].factorize()
    each = (accuracy - chance) / np.sqrt(chance * (1 - chance))
    excess, total = np.bincount(person, np.nan_to_num(n * each)), np.bincount(person, n)
    # With few trials, an able person's score may also be near chance.
    expected = np.median(excess / np.maximum(total, 1)) * np.sqrt(total)
    found = (excess / np.sqrt(np.maximum(total, 1)) < ndtri(0.99)) & (expected > 6)
    if not found.any():
        return {}
    advice = (
        "Over all their trials they are not clearly above chance, as most others are. They stay in "
        "the effects unless you leave them out, by adding this to where (--where): "
        f"{written(column)} not in {names[found].tolist()}"
    )
    every = tuple(quantity.name for quantity in model.parameters)
    return {Flag("person near chance", advice, parameters=every): found[person]}
