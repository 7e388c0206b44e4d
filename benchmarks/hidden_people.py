"""How often a formula stops for people under an unknown header, and what is left if it does not.

Each study has two conditions within people and no mean effect. The rows with an SD of 0 are one
population of trials, so any stop there is a false alarm.
"""

import warnings

import numpy as np

import cogsure as cs

STUDIES = 300


def study(people: int, n: int, sd: float, effect_sd: float, rng: np.random.Generator) -> dict:
    drift = rng.normal(1.5, sd, (people, 1)) + rng.normal(0, effect_sd, (people, 1)) * [-0.5, 0.5]
    ndt = rng.normal(0.35, sd / 10, people).repeat(2)
    labels = {"vp": np.arange(people).repeat(2), "cond": ["a", "b"] * people}
    at = labels | {"drift": drift.ravel(), "boundary": 1.3, "ndt": ndt}
    trials = cs.simulate(cs.DDM(), n, at, rng=rng)
    return trials.assign(word=rng.integers(n, size=len(trials)), block=trials.index % 4)


def main() -> None:
    warnings.simplefilter("ignore", cs.CogsureWarning)
    rng = np.random.default_rng(0)
    print("people  trials  SD of drift  SD of effect  stopped  false effects")
    for people, n in ((8, 60), (30, 20)):
        for sd, effect_sd in ((0, 0), (0, 0.3), (0.2, 0.3), (0.5, 0.5)):
            stopped = false = 0
            for _ in range(STUDIES):
                try:
                    fit = cs.fit(cs.DDM(), study(people, n, sd, effect_sd, rng), formula="~ cond")
                    false += fit.effects.p[1] < 0.05
                except cs.InputError:
                    stopped += 1
            shares = f"{stopped / STUDIES:7.1%}  {false / STUDIES:13.1%}"
            print(f"{people:6}  {n:6}  {sd:11}  {effect_sd:12}  {shares}")


if __name__ == "__main__":
    main()
