"""Work that is too large for memory gives an `InputError`."""

import numpy as np
import pytest

import cogsure as cs

AT = {"drift": 1.5, "boundary": 1.2, "ndt": 0.3}
LINE = np.linspace(1, 2, 100_000)


@pytest.mark.parametrize(
    "call",
    [
        lambda: cs.simulate(cs.DDM(), 10**12, AT),
        lambda: cs.simulate(cs.DDM(), 1, AT | {"drift": LINE, "boundary": LINE[:, None]}),
        lambda: cs.calibrate(cs.DDM(), 10**8, AT),
        lambda: cs.calibrate(cs.DDM(), 50, AT | {"drift": LINE}),
        lambda: cs.sampling_distribution(cs.DDM(), 10**8, AT, method="refit"),
    ],
)
def test_past_a_limit_it_is_refused_at_once(call):
    with pytest.raises(cs.InputError, match="the limit is"):
        call()


def test_running_out_of_memory_is_our_own_error(command, monkeypatch):
    def too_much(*_, **__):
        return np.empty(1 << 60, np.int8)

    draws = cs.bootstrap(cs.DDM(), n=100, accuracy=0.8, mean_rt=0.5, var_rt=0.04)
    monkeypatch.setattr(cs.DDM, "simulate", too_much)
    monkeypatch.setattr(cs.Distribution, "block", too_much)
    for call in (
        lambda: cs.simulate(cs.DDM(), 100, AT),
        lambda: cs.calibrate(cs.DDM(), 100, AT),
        lambda: cs.sampling_distribution(cs.DDM(), 100, AT, method="refit"),
        lambda: draws.draws,
        draws.interval,
    ):
        with pytest.raises(cs.InputError, match="not enough memory"):
            call()
    monkeypatch.setattr(cs, "simulate", too_much)
    status, _, error = command("simulate", "ddm", 9, "--at", "drift=1", "--out", "t.csv")
    assert (status, "not enough memory" in error) == (2, True)
