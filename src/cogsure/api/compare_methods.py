"""`compare_methods`: each way to a sampling distribution, against refitting."""

from collections.abc import Mapping, Sequence
from time import perf_counter
from typing import Any

import pandas as pd

from cogsure.api.assuming import assuming
from cogsure.api.inputs import read_experiment
from cogsure.api.sampling_distribution import sampling_distribution
from cogsure.core.model import Model
from cogsure.results.plans.methods import Comparison


@assuming
def compare_methods(
    model: Model,
    design: Any,
    at: Mapping[str, float],
    *,
    methods: Sequence[str] | None = None,
    **options: Any,
) -> Comparison:
    """Each of `methods`, or all, against refitting. Other options are `sampling_distribution`'s.

    `table` has each method's time, and each parameter's largest gap from the distribution function
    of the refits. `plot()` draws the distributions over each other. The command is `plan
    --compare`.
    """
    if methods is None:
        methods = read_experiment(model, design, options.get("columns")).methods[1:]
    found, seconds = {}, {}
    for method in dict.fromkeys([*methods, "refit"]):
        start = perf_counter()
        found[method] = sampling_distribution(model, design, at, method=method, **options)
        seconds[method] = perf_counter() - start
    rows = [
        {"method": method, "seconds": seconds[method], **result.distance(found["refit"])}
        for method, result in found.items()
    ]
    return Comparison(found, pd.DataFrame(rows))
