"""Each person's coefficients as a measurement, from a population fitted by marginal likelihood.

A posterior mean is shrunk toward the population's. Dividing its gap by the information W undoes
that, and leaves the true coefficients plus an error whose mean is 0. One person's W goes with their
responses, and may be 0, so the mean of a class of people who had alike designs is taken instead.
"""

from typing import NamedTuple

import numpy as np

from cogsure.core.arrays import Array
from cogsure.engines.likelihood.population.fit import Marginal

# Where people are measured with less reliability than this, their gaps are not fully restored.
_LEAST = 0.01


class Unshrunken(NamedTuple):
    #: (people, Q): the population's mean for each, and the measurement's gap from it.
    mean: Array
    gaps: Array
    #: (people, Q, Q): the errors' covariance in the person's class. And their own, which has that
    #: mean and goes with the size of their gaps, but need not be a covariance.
    errors: Array
    own_errors: Array

    @classmethod
    def of(cls, fit: Marginal, classes: Array) -> "Unshrunken":
        identity, classes = np.eye(len(fit.root)), np.unique(classes, return_inverse=True)[1]
        information = identity - fit.moments.covariance
        totals = np.zeros((classes.max() + 1, *identity.shape))
        np.add.at(totals, classes, information)
        values, axes = np.linalg.eigh(totals / np.bincount(classes)[:, None, None])
        inverse = ((axes / values.clip(_LEAST)[:, None]) @ axes.mT)[classes]
        short = ((axes * (_LEAST - values).clip(0)[:, None]) @ axes.mT)[classes]
        errors = (
            fit.root @ (total - identity) @ fit.root.T
            for total in (inverse, inverse @ (information + short) @ inverse)
        )
        return cls(fit.population.mean, np.matvec(inverse, fit.moments.mean) @ fit.root.T, *errors)
