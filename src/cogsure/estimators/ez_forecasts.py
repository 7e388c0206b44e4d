"""What an EZ fit predicts: the shares of its counts exactly, and anything else by simulation."""

from collections.abc import Mapping

import numpy as np

from cogsure.analysis.checks import forecasts
from cogsure.analysis.checks.forecasts import GROUP, Forecast, Request, Sets
from cogsure.analysis.checks.measures import SHARE, Measures, named
from cogsure.analysis.checks.replicas import within
from cogsure.core import parallel
from cogsure.core.arrays import Array
from cogsure.core.columns import ORDER, Layout
from cogsure.core.trials import Trials
from cogsure.estimators.estimator import Cells
from cogsure.models.base.ez import Named, SummaryModel

# The measure that each of these summaries is, or is the square of.
_SUMMARIES = {
    "accuracy": (SHARE, "correct"),
    "mean_rt": ("mean_rt", ""),
    "var_rt": ("sd_rt", ""),
}


def of_counts(
    cells: Cells, model: SummaryModel, layout: Layout, request: Request
) -> list[Forecast]:
    """Each count as a share of the trials on which its stimulus was shown."""
    names = [column.name for column in layout.columns]
    shown = np.array([column.shown or "noise" for column in layout.columns], object)
    alike, design, found = shown[:, None] == shown, request.design, []
    for cell in request.cells.tolist():
        at = _parameters(cells, model, request, cell, forecasts.EXACT_DRAWS)
        # With the same trials of each stimulus, even one that had none has a prediction.
        expected = model.expect(model.complete(dict.fromkeys(names, np.float64(1))), at)
        chance = np.column_stack(np.broadcast_arrays(*(expected[name] for name in names)))
        seen = model.expect({"n": np.float64(design.trials)}, at) if design else cells.summaries
        counts = np.array([np.ravel(seen[name])[0 if design else cell] for name in names], float)
        n = np.rint(counts @ alike)
        rows = {
            "cell": np.full(len(names), cell),
            "measure": np.full(len(names), SHARE, object),
            "response": np.array(names, object),
            "n": n,
            **({} if design else {"observed": counts / np.where(n > 0, n, np.nan)}),
            **forecasts.of_shares(chance / (chance @ alike), n, request.level),
        }
        found.append(Forecast({"stimulus": shown}, rows))
    return found


def of_trials(
    cells: Cells, model: SummaryModel, kept: Trials | None, window: Named, request: Request
) -> list[Forecast]:
    """`kept` are the trials that were fitted, if they are at hand and wanted."""
    layout, design = model.layouts[0], request.design
    # A simulator whose data are not trials gives one row of summaries.
    whole = layout.rows == "summaries"
    columns = [c for c in layout.columns if c.name not in (ORDER, "n" * whole)]
    measures = Measures([named(c, cells.data.notes) for c in columns], brief=whole)
    if kept and not request.level:
        measures = measures.binned(kept.columns)
    starts, total = np.append(0, kept.counts.cumsum() if kept else 0), cells.n[request.cells].sum()

    # Workers are sent these, and not the whole fit.
    sizes, summaries, level = cells.n, cells.summaries, request.level

    def work(job: tuple[int, dict[str, Array]]) -> Forecast:
        cell, at = job
        n, seen = design.trials if design else int(sizes[cell]), None
        if kept:
            own = slice(starts[cell], starts[cell + 1])
            seen = {c.name: kept[c.name][None, own] for c in columns}
            seen[GROUP] = np.zeros((1, kept.counts[cell]), int)

        def trials(rng: np.random.Generator, row: Array, size: int) -> dict[str, Array]:
            made = model.simulate(rng, size, {name: own[row, None] for name, own in at.items()})
            inside = within(made, window, np.array([cell]))
            return {c.name: np.where(inside, made[c.name], np.nan) for c in columns}

        # The fitted trials are those that were left, so as many more are run as were cut off.
        size = n
        if window and not design:
            probe = trials(np.random.default_rng(0), np.zeros(1, int), 4000)["rt"]
            size = round(n / max(float(np.isfinite(probe).mean()), 0.1))

        def run(rng: np.random.Generator, _: Array, row: Array) -> dict[str, Array]:
            made = trials(rng, row, size)
            return made | {GROUP: np.zeros(made[columns[0].name].shape, int)}

        sets = [Sets(np.array([cell]), {}, seen)]
        (found,) = forecasts.of_runs(run, sets, size, measures, level, total)
        rows = {**found.rows, "n": np.full(len(found.rows["n"]), n)}
        if whole:
            rows["measure"] = np.array([c.name for c in columns], object)
        if not (kept or design):
            rows["observed"] = _summarized(summaries, cell, rows)
        return found._replace(rows=rows)

    jobs = [
        (cell, _parameters(cells, model, request, cell, forecasts.SIMULATED_DRAWS))
        for cell in request.cells.tolist()
    ]
    return parallel.run(work, jobs, cells.settings.workers)


def _summarized(summaries: Mapping[str, Array], cell: int, rows: Mapping[str, Array]) -> Array:
    """The observed values of the measures that are among a cell's summaries."""
    known = {(name, ""): own[cell] for name, own in summaries.items() if np.ndim(own)}
    for name in (name for name in _SUMMARIES if name in summaries):
        known[_SUMMARIES[name]] = summaries[name][cell] ** (0.5 if name == "var_rt" else 1)
    known[SHARE, "error"] = 1 - known.get((SHARE, "correct"), np.nan)
    pairs = zip(rows["measure"], rows["response"], strict=True)
    return np.array([known.get(pair, np.nan) for pair in pairs])


def _parameters(
    cells: Cells, model: SummaryModel, request: Request, cell: int, count: int
) -> dict[str, Array]:
    """Each free one's estimate, and then so many draws if intervals are wanted."""
    distribution, found = cells.estimates.distribution, {}
    if not request.level:
        return {name: request.values[name][cell, None] for name in model.free}
    draws = distribution.block(slice(cell, cell + 1))[:, 0].astype(float)
    if (usable := np.isfinite(draws).all(0)).any():
        draws = draws[:, usable]
    for q, own in zip(distribution.parameters, forecasts.some_draws(draws, count), strict=True):
        both = np.append(distribution.estimate[q.name][cell], own)[None]
        found[q.name] = request.centred(q.name, np.array([cell]), both)[0].clip(q.lower, q.upper)
    return {name: found[name] for name in model.free}
