"""Each rival of the plain diffusion model, from a file to its intervals."""

import numpy as np
import pandas as pd
import pytest

import cogsure as cs

pytestmark = pytest.mark.filterwarnings("ignore::cogsure.CogsureWarning")

PLAIN = {"drift": 1, "boundary": 2, "ndt": 0.3}
CONFLICT = {"drift": 4, "boundary": 1, "ndt": 0.3, "amplitude": 0.25, "tau": 0.08}
RACE = {"boundary": 0.8, "start_range": 0.8, "ndt": 0.2}
CONGRUENT = {"congruent": ["incongruent", "congruent"], "trials": [200] * 2}


def own(**options):
    return cs.DiffusionModel(
        drift=lambda gain, coherence: gain * coherence,
        boundary=lambda t, boundary, fall: boundary - fall * t,
        bounds={"gain": (0, 20), "fall": (0, 3)},
        fixed={"contaminants": 0.01},
        **options,
    )


@pytest.mark.parametrize(
    ("make", "design", "at", "deadline"),
    [
        (cs.Diffusion, 700, PLAIN | {"collapse": 1.2}, 1.2),
        (cs.Conflict, {"congruent": [0, 1], "trials": [400] * 2}, CONFLICT, None),
        (
            own,
            {"coherence": [0.1, 0.3] * 2, "stimulus": [0, 0, 1, 1], "trials": [100] * 4},
            {"gain": 6, "fall": 0.7, "boundary": 2, "ndt": 0.3, "start": 0.6},
            None,
        ),
        (lambda free: cs.LBA(4, free=free), 800, RACE | {"drift": 3, "drift_error": 1}, 1),
        (
            lambda free: cs.LBA(responses=["left", "up", "right"], free=free),
            800,
            RACE | {"drift_left": 3, "drift_up": 1, "drift_right": 2},
            None,
        ),
    ],
    ids=["collapse", "conflict", "own", "lba", "lba by response"],
)
def test_a_fit_recovers_what_was_simulated(make, design, at, deadline):
    model = make(free=list(at))
    trials = cs.simulate(model, design, at, deadline=deadline, rng=1)
    table = cs.fit(model, trials, deadline=deadline, confidence_level=0.99).table
    truth = table["parameter"].map(at)
    assert truth.between(table["lower"], table["upper"]).all()
    assert table["estimate"].to_numpy() == pytest.approx(truth, rel=0.5)


@pytest.mark.parametrize(
    ("header", "words"),
    [("Comp", ["incomp", "comp"]), ("congruency", ["incongruent", "congruent"])],
)
def test_the_command_reads_the_fields_words_for_congruence(command, header, words):
    trials = cs.simulate(cs.Conflict(), CONGRUENT, CONFLICT, rng=0)
    trials[header] = np.take(words, trials.pop("congruent").astype(int))
    trials.to_csv("trials.csv", index=False)
    held = "drift=4,boundary=1,ndt=0.3,tau=0.08"
    arguments = "--free", "amplitude", "--fixed", held, "--out", "fit.csv"
    assert command("fit", "conflict", "trials.csv", *arguments)[0] == 0
    assert pd.read_csv("fit.csv")["estimate"].item() == pytest.approx(0.25, abs=0.04)


def test_the_command_names_an_lbas_responses(command):
    at = "drift_left=4,drift_up=0,boundary=0.8,start_range=0.5,ndt=0.2"
    arguments = "--responses", "left,up", "--at", at, "--rng", 0, "--out", "trials.csv"
    assert command("simulate", "lba", 100, *arguments)[0] == 0
    assert (pd.read_csv("trials.csv")["response"] == "left").mean() > 0.9


def test_conflict_brings_fast_errors_and_an_early_pulse_a_falling_delta_plot():
    def trials(tau):
        design = {"congruent": [0, 1], "trials": [20_000] * 2}
        data = cs.simulate(cs.Conflict(), design, CONFLICT | {"tau": tau}, rng=0)
        return (data[data["congruent"] == side] for side in (0, 1))

    for tau, sign in ((0.03, -1), (0.2, 1)):
        against, along = trials(tau)
        early, late = against["rt"].quantile([0.1, 0.9]) - along["rt"].quantile([0.1, 0.9])
        assert np.sign(late - early) == sign
        errors = 1 - against.groupby(pd.qcut(against["rt"], 3, labels=False))["correct"].mean()
        assert errors[0] > 1.5 * errors[2]


def test_congruence_must_be_binary_in_a_design():
    with pytest.raises(cs.InputError, match="0 for incongruent"):
        cs.simulate(cs.Conflict(), {"congruent": [-1, 1]}, CONFLICT)


def test_a_fit_checks_the_users_functions():
    model = cs.DiffusionModel(drift=lambda t, size: size * (t > 0.3), bounds={"size": (0, 3)})
    with pytest.raises(cs.InputError, match="jumps at"):
        cs.fit(model, cs.simulate(cs.DDM(), 50, PLAIN, rng=0))


def test_slow_guesses_among_fast_decisions_are_counted_not_screened_out():
    at = {"drift": 4, "boundary": 1, "ndt": 0.3, "contaminants": 0.05}
    model = cs.Diffusion(free=list(at))
    fit = cs.fit(model, cs.simulate(model, 6000, at, rng=0))
    share = fit.table.set_index("parameter")["estimate"]["contaminants"]
    assert share == pytest.approx(0.05, abs=0.008)


def test_errors_that_are_mostly_guesses_raise_no_alarm():
    at = {"drift": 4, "boundary": 1.2, "ndt": 0.3, "contaminants": 0.05}
    model = cs.Diffusion(free=list(at))
    fits = (cs.fit(model, cs.simulate(model, 400, at, rng=seed)) for seed in range(20))
    assert sum("error RTs" in fit.verdict.names for fit in fits) <= 1


def test_collapsing_bounds_stay_where_the_solver_is_accurate():
    model = cs.Diffusion(free=[*PLAIN, "collapse"])
    with pytest.raises(cs.InputError, match="boundary"):
        cs.sampling_distribution(model, 100, PLAIN | {"boundary": 10, "collapse": 8})
