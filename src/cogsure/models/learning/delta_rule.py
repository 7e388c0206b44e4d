"""The delta rule (Rescorla & Wagner, 1972) with a logistic choice between two options."""

from cogsure.core.arrays import Array, Values
from cogsure.core.labels import Quantity
from cogsure.models.base.trials import ByTrial
from cogsure.models.learning.learner import Learner


class DeltaRule(Learner):
    name = "Delta rule"
    conventions = "values start at 0; only the chosen option's value moves; logistic choice"
    quantities = (
        Quantity("learning_rate", "share of a prediction error that is learned", "", 0, 1),
        Quantity("sensitivity", "log odds for a unit difference in value", "", 0.01, 50),
    )
    first_state = (0.0, 0.0)

    def predict(self, state: tuple[Values, Values], parameters: ByTrial) -> Array:
        return parameters["sensitivity"] * (state[1] - state[0])

    def update(
        self, state: tuple[Values, Values], response: Array, reward: Array, parameters: ByTrial
    ) -> tuple[Values, Values]:
        rate, (first, second) = parameters["learning_rate"], state
        return (
            first + (1 - response) * rate * (reward - first),
            second + response * rate * (reward - second),
        )
