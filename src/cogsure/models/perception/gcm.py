"""The generalized context model of categorization (Nosofsky, 1986)."""

from collections.abc import Mapping, Sequence

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.columns import Column, Stimuli
from cogsure.core.errors import InputError, require_choice
from cogsure.core.works import Citation
from cogsure.distribution import Quantity
from cogsure.models.base.blocks import in_blocks
from cogsure.models.base.likelihood import Bounds
from cogsure.models.base.stimuli import column, numbers
from cogsure.models.base.table import Predictor, TableModel

#: Stimuli × exemplars × features, which are held in memory.
MAX_DISTANCES = 20_000_000
# Pairs whose second label means response 1, as it does in a response column.
_NO_YES = (["false", "true"], ["f", "t"], ["no", "yes"], ["n", "y"])
_DISTANCES = {"city-block": 1, "euclidean": 2}
_SIMILARITIES = {"exponential": 1, "gaussian": 2}
_BIAS = Quantity("bias", "bias toward response 1", lower=0.01, upper=0.99, null=0.5)
# A root has an infinite slope at 0, so the slope at less than this distance is taken there.
_NEAREST = 1e-4


class GCM(TableModel):
    """The generalized context model, for two categories.

    By default, the similarity of two stimuli is exp(−c·Σ attention·|difference in a feature|). The
    odds of response 1 are the summed similarity to the first category's exemplars over that to the
    second's. The exemplars are the distinct stimuli with a `category`, each similar to itself too;
    the rest are transfer stimuli. The first category is the one labelled 1 (or true, or yes), or
    else the one that sorts first, as A does.

    With two features, `w` is the attention to the first. With more, `w1` is the attention to the
    first, `w2` the second's share of what is left, and so on; the last feature has the rest.

    Parameters
    ----------
    distance
        "city-block" is d = Σ attention·|difference|; "euclidean" is √(Σ attention·difference²).
    similarity
        "exponential" is exp(−c·d); "gaussian" is exp(−c·d²).
    bias
        Whether to estimate `bias`, which multiplies the odds of response 1 by bias / (1 − bias).

    Notes
    -----
    An exemplar counts once, however often it is shown. By default `c` is from 0 to 5, or to 25 with
    Gaussian similarity, and `bias` is from 0.01 to 0.99. With one feature there is no attention to
    estimate. Stimuli × exemplars × features may be at most 20 million.

    Examples
    --------
    >>> GCM(features=["position", "height"])
    <GCM: w, c>
    >>> GCM(["angle", "size"], distance="euclidean", similarity="gaussian", bias=True)
    <GCM: w, c, bias>
    """

    name = "GCM"
    citation = Citation("the generalized context model (Nosofsky, 1986)")
    response = Column("response", "binary", words=(("a",), ("b",)))

    def __init__(
        self,
        features: Sequence[str],
        *,
        distance: str = "city-block",
        similarity: str = "exponential",
        bias: bool = False,
        bounds: Bounds | None = None,
        fixed: Mapping[str, float] | None = None,
    ) -> None:
        require_choice("distance", distance, _DISTANCES)
        require_choice("similarity", similarity, _SIMILARITIES)
        if bias not in (True, False):
            raise InputError(f"bias is {bias!r:.60}; give True, and any value to hold in fixed.")
        self.distance, self.similarity, self.bias = distance, similarity, bool(bias)
        self.features = (features,) if isinstance(features, str) else tuple(features)
        usable = set(self.features) - {"category", "response"}
        if not 0 < len(usable) == len(self.features):
            raise InputError(
                f"features is {features!r}; name each column that holds a feature once, as in "
                '["position", "height"], leaving out category and response.'
            )
        shares = [
            Quantity(
                "w" if len(self.features) == 2 else f"w{index + 1}",
                f"share of the {'remaining ' if index else ''}attention that goes to {feature}",
                lower=0,
                upper=1,
                null=1 / (len(self.features) - index),
            )
            for index, feature in enumerate(self.features[:-1])
        ]
        gaussian = similarity == "gaussian"
        meaning = f"fall in log similarity for a unit of {'squared ' * gaussian}distance"
        c = Quantity("c", meaning, lower=0, upper=25 if gaussian else 5)
        self.conventions = "; ".join(
            [
                f"{distance.replace('eu', 'Eu')} distance, "
                f"{'Gaussian similarity exp(−c·d²)' if gaussian else 'exponential similarity'}, "
                f"{'a bias toward response 1' if bias else 'no response bias'}",
                *(f"{share.name} is the {share.meaning}" for share in shares),
                "response 1 is the category labelled 1, or else the first in order (A)",
            ]
        )
        super().__init__([*shares, c, *[_BIAS] * self.bias], bounds, fixed)
        for share in (q for name, q in self._all.items() if name != "c"):
            if share.lower < 0 or share.upper > 1:
                raise InputError(f"{share.name} is a share: give bounds within 0 and 1.")

    def stimuli(self, table: Stimuli) -> dict[str, Array]:
        """The features, and `category` as text that is empty for a transfer stimulus."""
        features = {name: numbers(table, name) for name in self.features}
        category = np.array([_label(value) for value in column(table, "category").tolist()], str)
        _categories(category)
        return features | {"category": category}

    def bind(self, stimuli: Stimuli) -> Predictor:
        places = np.stack([stimuli[name] for name in self.features], -1)
        category = stimuli["category"]
        exemplars = int(np.count_nonzero(category != ""))
        if places.size * exemplars > MAX_DISTANCES:
            raise InputError(
                f"{len(places):,} stimuli, {exemplars:,} exemplars and {len(self.features)} "
                f"features make over {MAX_DISTANCES:,} distances. Use fewer distinct stimuli."
            )
        order = _DISTANCES[self.distance]
        power = _SIMILARITIES[self.similarity] / order
        first, second = (
            abs(places[:, None] - places[category == label]) ** order
            for label in _categories(category)
        )

        def log_odds(slopes: bool, *parameters: Array) -> list[Array]:
            *shares, c = parameters[: len(self.features)]
            left = np.cumprod([np.ones_like(c), *(1 - share for share in shares)], 0)
            attention = left.copy()
            for feature, share in enumerate(shares):
                attention[feature] *= share
            (log_first, to_first), (log_second, to_second) = (
                _summed_similarity(gaps, attention, c, power, slopes) for gaps in (first, second)
            )
            results, by_bias = [log_first - log_second], []
            for bias in parameters[len(self.features) :]:
                results[0] += np.log(bias / (1 - bias))
                by_bias.append(np.broadcast_to(1 / (bias * (1 - bias)), log_first.shape))
            if to_first is None or to_second is None:
                return results
            gap = to_second - to_first
            # The attention-weighted gap of the later features; of them all, it is the slope in c.
            later = gap[:, -1]
            for feature in reversed(range(len(shares))):
                lead = gap[:, feature] - later
                results.insert(1, power * c * left[feature] * lead)
                later = later + shares[feature] * lead
            return [*results, later, *by_bias]

        return in_blocks(log_odds, list(self._all), len(places) * exemplars)


def _summed_similarity(
    gaps: Array, attention: Array, c: Array, power: float, slopes: bool
) -> tuple[Array, Array | None]:
    """For similarity exp(−c·x^power), where x sums the (stimuli, exemplars, features) gaps under
    (features, n) attention: the log of its sum over exemplars, (stimuli, n), and the
    similarity-weighted mean of gap·x^(power − 1), (stimuli, features, n)."""
    if power == 1:
        similarity = gaps @ (-c * attention)
    else:
        summed = gaps @ attention
        raised = summed**power
        similarity = -c * raised
    # Relative to the nearest exemplar, so that a large c cannot make the sum zero.
    nearest = similarity.max(1)
    similarity -= nearest[:, None]
    total = np.exp(similarity, out=similarity).sum(1)
    if not slopes:
        return nearest + np.log(total), None
    if power != 1:
        similarity *= summed if power == 2 else 1 / np.maximum(raised, _NEAREST)
    return nearest + np.log(total), gaps.transpose(0, 2, 1) @ similarity / total[:, None]


def _label(value: object) -> str:
    if value is None or value != value:
        return ""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value).strip()


def _categories(category: Array) -> list[str]:
    """The two labels, that of response 1 first."""
    labels = sorted(set(category.tolist()) - {""}, key=_order)
    if len(labels) != 2:
        held = ", ".join(map(repr, labels[:6])) + ", ..." * (len(labels) > 6)
        raise InputError(
            f"category holds {held or 'no labels'}, but the GCM needs exemplars of two "
            "categories. Label each A or B, and leave the category of a transfer stimulus empty."
        )
    return labels[::-1] if [label.lower() for label in labels] in _NO_YES else labels


def _order(label: str) -> tuple[bool, float, str, str]:
    number = float(label) if label.isdecimal() else np.inf
    return label != "1", number, label.lower(), label
