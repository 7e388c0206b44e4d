"""Everything that a user can reach from a public name says what it is."""

import io
import sys
from contextlib import suppress
from inspect import isclass, isroutine
from types import SimpleNamespace

import pandas as pd
import pytest

import cogsure as cs
from tests.results.test_saved import AT, GCM, RESULTS, SHAPES, STORED, pilot, reloaded
from tests.test_contract import CASES

pytestmark = pytest.mark.filterwarnings("ignore::cogsure.CogsureWarning")


def run(model=None, trials=40, **options):
    live = cs.Live(model or cs.DDM(), **options)
    for at in range(trials):
        if model:
            live.add(stimulus=at % 8, response=at % 2)
        else:
            live.add(rt=0.4 + 0.3 * (at % 7 / 6) ** 2, correct=at % 5 > 0, condition="ab"[at % 2])
    return live


# A model holds these, but their own parts are no business of a user's.
MACHINERY = "cogsure.engines", "cogsure.models.timing"
RULES = [cs.Width("drift", 0.1), cs.Threshold("drift", 9), cs.Cap(10)]
OTHERS = {
    **{name: lambda case=case: case.model for name, case in CASES.items()},
    **{name: getattr(cs, name) for name in ("BiasedDDM", "CollapsingDDM", "Conflict", "LBA")},
    "DiffusionModel": cs.DiffusionModel,
    "GaussianModel": lambda: cs.GaussianModel(
        lambda design, b: b * design["x"], bounds={"b": (0, 1)}
    ),
    "LearningModel": lambda: cs.LearningModel(
        lambda options: [0.0] * options,
        lambda state, beta: beta * state,
        lambda state, choice, reward: state,
        bounds={"beta": (0, 1)},
    ),
    "rules": lambda: RULES,
    "new run": lambda: [live := run(trials=0), live.distribution()],
    "run": lambda: [live := run(stop=RULES), live.distribution(), live.stopped()],
    "run of rivals": lambda: run({"a": GCM, "b": GCM.fix(w=0.5)}, candidates=pd.read_csv(SHAPES)),
    "draws": lambda: [d := cs.Distribution.from_draws({"x": range(99)}), d.region(), d.density],
    "posterior": lambda: cs.posterior(pd.DataFrame({"w": range(500)}) / 500),
    "likelihood fit": lambda: cs.fit(GCM, cs.simulate(GCM, SHAPES, AT, rng=0)),
    "released": lambda: [cs.load(STORED / f"{name}.cogsure") for name in ("fit-2", "plan-1")],
}


def reachable(found, seen, depth=3):
    """It, and whatever of cogsure's own its public attributes hold."""
    if isinstance(found, dict):
        found = [*found, *found.values()]
    if type(found) in (list, tuple):
        for part in found[:20]:
            yield from reachable(part, seen, depth)
    elif type(found).__module__.startswith("cogsure") and id(found) not in seen:
        seen[id(found)] = found
        yield found
        for name in (
            dir(found) if depth and not type(found).__module__.startswith(MACHINERY) else ()
        ):
            # A result lacks the tables that its analysis does not give.
            with suppress(AttributeError, cs.InputError):
                if not name.startswith("_") and not isroutine(value := getattr(found, name)):
                    yield from reachable(value, seen, depth - 1)


def check(found):
    for one in reachable(found, {}):
        text = repr([one])
        assert not any(dump in text for dump in (" at 0x", "array(")), type(one)
        assert text.count("\n") < 90, type(one)
        assert len(text) < 6000, type(one)
        if hasattr(one, "_repr_html_"):
            assert str(one) == repr(one)
            assert one._repr_html_().startswith("<div")


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_and_its_parts_before_and_after_saving(name, tmp_path):
    check([result := RESULTS[name](), reloaded(result, tmp_path)])


@pytest.mark.parametrize("name", OTHERS)
def test_everything_else(name):
    check(OTHERS[name]())


def test_no_public_class_is_left_with_the_default():
    classes = [own for name in cs.__all__ if isclass(own := getattr(cs, name))]
    assert not [own for own in classes if own.__repr__ is object.__repr__]


def test_a_run_shows_each_conditions_estimates_and_is_not_changed_by_it():
    shown, unseen = run(stop=RULES), run(stop=RULES)
    title, first, second = repr(shown).splitlines()
    drift = unseen.distribution("b").estimate["drift"]
    assert title == "Live run of DDM: 40 trials"
    assert first.startswith("  a: 20 of 20 usable; stopped (cap) at 10")
    assert f"drift {drift:.4g} [" in second
    assert shown.distribution().interval() == unseen.distribution().interval()


def test_a_fit_prints_to_a_file_on_windows(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(raw := io.BytesIO(), "cp1252"))
    print(pilot(), flush=True)
    assert b"condition: speed - accuracy" in raw.getvalue()


def test_a_notebook_shows_a_result_in_a_list_as_one_line():
    fit = cs.bootstrap(cs.DDM(), n=100, accuracy=0.85, mean_rt=0.6, var_rt=0.04)
    shown = []
    for depth in (1, 2):
        # IPython's printer has the objects that it is inside of on its stack.
        fit._repr_pretty_(SimpleNamespace(stack=[0] * depth, text=shown.append), False)
    assert shown == [repr(fit), "<95% intervals (calibrated, 1,000 draws). All checks passed.>"]
