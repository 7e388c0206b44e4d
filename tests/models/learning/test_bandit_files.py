"""Bandit data as people really have them."""

import numpy as np
import pandas as pd
import pytest

import cogsure as cs

pytestmark = pytest.mark.filterwarnings("ignore::cogsure.CogsureWarning")
AT = {"learning_rate": 0.3, "sensitivity": 4}
RNG = np.random.default_rng(0)


def study(task, at=AT, people=12):
    trials = cs.simulate(cs.DeltaRule(free=list(at)), task, at | {"person": range(people)}, rng=0)
    return trials.drop(columns=trials.filter(like="chance"))


def fit(trials, model=None, **options):
    return cs.fit(model or cs.DeltaRule(), trials, **{"by": "person", "n_resamples": 100} | options)


BLOCKS = study(cs.bandit(60, [0.8, 0.2], reverse_every=20, blocks=2), people=3)
BLOCKS.loc[RNG.random(len(BLOCKS)) < 0.04, ["response", "reward"]] = np.nan
RUN = study(cs.bandit(160, [0.8, 0.2], reverse_every=40))
PAIRS = study(cs.bandit(60, [0.8, 0.2], reverse_every=20, blocks=3))
PAIRS["trial"] = ((PAIRS.trial - 1) % 60 + RNG.random(len(PAIRS))).groupby(PAIRS.person).rank()
SAME = {
    "from 0": BLOCKS.assign(response=BLOCKS.response - 1),
    "words": BLOCKS.assign(
        response=BLOCKS.response.map({1: "Left", 2: "right"}).fillna("None"),
        reward=BLOCKS.reward.map({1: "win", 0: "loss"}),
    ),
    "pictures": BLOCKS.assign(response=BLOCKS.response + 10 * BLOCKS.block + 100 * BLOCKS.person),
    "a code with no reward": BLOCKS.fillna({"response": 0}),
    "-999": BLOCKS.fillna(-999),
    "numbered by block": BLOCKS.assign(trial=(BLOCKS.trial - 1) % 60),
    "HDDM": BLOCKS.rename(columns={"block": "split_by", "reward": "feedback"}),
    "hBayesDM": BLOCKS.rename(columns={"response": "choice", "reward": "Outcome"}),
    "a row for each screen": pd.concat([BLOCKS, BLOCKS.assign(response=np.nan, reward=np.nan)]),
}


@pytest.mark.parametrize("trials", SAME.values(), ids=SAME)
def test_other_codings_give_the_same_fit(trials, tmp_path):
    trials.to_csv(tmp_path / "trials.csv", index=False)
    expected = fit(BLOCKS).statistics.loglik
    assert list(fit(tmp_path / "trials.csv").statistics.loglik) == pytest.approx(list(expected))


def test_a_code_for_a_missed_trial_is_not_taken_for_an_option():
    with pytest.raises(cs.InputError, match=r"'0' was given on 3\.3% of trials and always paid 0"):
        fit(BLOCKS.fillna(0))
    named = fit(BLOCKS.fillna(0), cs.DeltaRule(options=[1, 2]))
    pd.testing.assert_frame_equal(named.table, fit(BLOCKS).table)
    assert "others (0) taken as no response" in "".join(named.reading)
    with pytest.raises(cs.InputError, match="holds 1, 2, but the options are 'a', 'b'"):
        fit(BLOCKS, cs.DeltaRule(options=["a", "b"]))


def test_a_person_whose_trials_cannot_be_learned_from_has_no_estimate():
    trials = RUN[RUN.person < 4].astype(float)
    trials.loc[trials.person == 1, "trial"] %= 60
    trials.loc[trials.person == 2, "reward"] = 0
    trials.loc[(trials.person == 3) & (trials.reward == 0), "reward"] = np.nan
    table = fit(trials).table[::2]
    assert list(table.estimate.isna()) == [False, True, True, True]
    assert list(table.notes[1:]) == ["repeated trial numbers", *["no rewards to learn from"] * 2]


def test_a_study_whose_losses_are_empty_is_told_to_write_zeros():
    trials = RUN.assign(reward=RUN.reward.replace(0, np.nan))
    with pytest.raises(cs.InputError, match="paid nothing needs a 0") as refusal:
        fit(trials, participant="person")
    assert "formula" not in str(refusal.value)


def test_pairs_that_take_turns_are_never_fitted_as_one_choice_in_silence():
    assert fit(PAIRS).verdict.passed
    unnamed = PAIRS.rename(columns={"block": "pair"})
    assert "options are pooled" in fit(unnamed).verdict.names
    lettered = unnamed.assign(response=unnamed.response + 2 * unnamed.pair)
    with pytest.raises(cs.InputError, match=r"column 'pair' .* has its own few responses"):
        fit(lettered)
    side = RNG.integers(2, size=len(PAIRS))
    offered = {"left": 2 * PAIRS.block + 1 + side, "right": 2 * PAIRS.block + 2 - side}
    with pytest.raises(cs.InputError, match="value of 'left' or of 'right'"):
        fit(lettered.assign(**offered))


def test_columns_that_were_made_from_the_choices_raise_no_alarm():
    side = RNG.integers(2, size=len(RUN))
    trials = RUN.assign(
        side=side,
        key=(RUN.response + side) % 2,
        correct=RUN.response - 1 == (RUN.trial - 1) // 40 % 2,
        won=RUN.reward > 0,
        stayed=RUN.response.diff() == 0,
    )
    assert fit(trials).verdict.passed


@pytest.mark.parametrize("numbers", [RUN.trial, (RUN.trial - 1) % 20])
def test_blocks_that_were_only_rests_are_found_out(numbers):
    trials = RUN.assign(block=(RUN.trial - 1) // 20, trial=numbers)
    assert "learning carries over blocks" in fit(trials).verdict.names


def test_a_block_column_can_be_set_aside():
    rests = fit(RUN.assign(block=RUN.trial // 20), columns={"block": ""})
    pd.testing.assert_frame_equal(rests.table, fit(RUN).table)


def test_conditions_that_start_afresh_are_found_out():
    trials = study(cs.bandit(40, [0.8, 0.2], blocks=3)).rename(columns={"block": "drug"})
    options = {"by": None, "participant": "person", "formula": "~ C(drug)"}
    assert "learning restarts" in fit(trials, **options).verdict.names
    assert (
        "learning restarts" not in fit(trials, columns={"block": "drug"}, **options).verdict.names
    )


def test_trials_that_were_filtered_out_of_a_run_are_missed():
    trials = RUN.assign(slow=RNG.random(len(RUN)) < 0.1)
    assert "trials are skipped" in fit(trials, where={"slow": [False]}).verdict.names
    assert fit(RUN.assign(trial=3 * RUN.trial)).verdict.passed


def test_stickiness_that_the_model_lacks_is_found_out():
    at = AT | {"stickiness": 1}
    trials = study(cs.bandit(160, [0.8, 0.2], reverse_every=40), at)
    assert "repeats off the curve" in fit(trials).verdict.names
    assert "repeats off the curve" not in fit(trials, cs.DeltaRule(free=list(at))).verdict.names


def test_the_command_writes_regressors(command):
    BLOCKS.to_csv("trials.csv", index=False)
    words = "fit delta-rule trials.csv --by person --options 1,2 --trial-values values.csv"
    assert command(*words.split())[0] == 0
    expected = fit(BLOCKS).trial_values()
    assert len(expected) == len(BLOCKS)
    np.testing.assert_allclose(
        pd.read_csv("values.csv").prediction_error, expected.prediction_error
    )


def test_a_live_run_starts_afresh_in_each_block():
    trials = BLOCKS[BLOCKS.person == 0]
    live = cs.Live(cs.DeltaRule(options=["left", "right"]))
    for row in trials.itertuples():
        response = {1: "left", 2: "right"}.get(row.response)
        live.add(response=response, reward=row.reward, block=row.block)
    # The posterior on a grid: flat in the rate, and in the logarithm of the sensitivity.
    rate, beta = np.meshgrid(np.linspace(0.001, 1, 200), np.geomspace(0.3, 100, 200))
    total = 0
    for _, block in trials.dropna().groupby("block"):
        values = np.zeros((2, *rate.shape))
        for choice, reward in zip(block.response.astype(int) - 1, block.reward, strict=True):
            total -= np.logaddexp(0, beta * (values[1 - choice] - values[choice]))
            values[choice] += rate * (reward - values[choice])
    share = np.exp(total).sum(0).cumsum() / np.exp(total).sum()
    expected = np.interp([0.025, 0.975], share, rate[0])
    assert live.distribution().interval()["learning_rate"] == pytest.approx(expected, abs=0.03)
    assert live.exclusions() == {"missing response": trials.response.isna().sum()}


def test_a_true_model_of_short_runs_is_not_said_to_miss_the_repeats():
    at = {"learning_rate": RNG.uniform(0.2, 0.7, 500), "sensitivity": 5}
    task = cs.bandit(40, [0.8, 0.2], reverse_every=20)
    assert "repeats off the curve" not in fit(study(task, at, 500), n_resamples=20).verdict.names
    sticky = study(task, at | {"stickiness": 1, "sensitivity": 2}, 500)
    assert "repeats off the curve" in fit(sticky, n_resamples=20).verdict.names
