"""Expected power utility with a logistic choice rule (Broomell, Sloman & He, 2026, Eqs. 3–5)."""

from collections.abc import Mapping

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.columns import Stimuli
from cogsure.models.base.blocks import in_blocks
from cogsure.models.base.likelihood import Bounds
from cogsure.models.base.table import Predictor
from cogsure.models.choice.gambles import ALPHA, SENSITIVITY, GambleModel, gamble, log_size


class PowerUtility(GambleModel):
    """A gamble is worth Σ p·sign(x)·|x|^alpha, and the log odds of choosing A are
    sensitivity·(V(A) − V(B)). This is `CPT` with gamma and loss_aversion at 1."""

    name = "Power utility"
    conventions = (
        "one alpha for gains and losses; logistic choice on the difference in expected utility; "
        "rounded probabilities are scaled to sum to 1"
    )

    def __init__(
        self, *, bounds: Bounds | None = None, fixed: Mapping[str, float] | None = None
    ) -> None:
        super().__init__((ALPHA, SENSITIVITY), bounds, fixed)

    def bind(self, stimuli: Stimuli) -> Predictor:
        (a, chance_a), (b, chance_b) = gamble(stimuli, "a"), gamble(stimuli, "b")
        outcomes = np.vstack([a, b]).T
        log_x = log_size(outcomes)
        weights = np.sign(outcomes) * np.vstack([chance_a, -chance_b]).T
        sums = np.stack([weights, weights * log_x], 1)

        def log_odds(slopes: bool, alpha: Array, sensitivity: Array) -> list[Array]:
            difference, by_alpha = (sums @ np.exp(log_x[..., None] * alpha)).transpose(1, 0, 2)
            predicted = sensitivity * difference
            return [predicted, sensitivity * by_alpha, difference] if slopes else [predicted]

        return in_blocks(log_odds, ("alpha", "sensitivity"), outcomes.size)
