"""A simulated participant, tested until drift is known well enough in each of two conditions.

python examples/live.py [PICTURE.png]
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import cogsure as cs

DRIFT = {"easy": 2.2, "hard": 0.7}
COLOURS = {"easy": "#0072B2", "hard": "#D55E00"}
model, rng = cs.DDM(), np.random.default_rng(1)


def respond(condition):
    """Stands in for showing a stimulus and waiting for a key."""
    if rng.random() < 0.02:
        return {"rt": None, "correct": None}
    at = {"drift": DRIFT[condition], "boundary": 1.4, "ndt": 0.3}
    trial = model.simulate(rng, 1, {name: np.array([value]) for name, value in at.items()})
    return {name: values[0] for name, values in trial.items()}


def draw(axes, history):
    axes.clear()
    for condition, rows in history.items():
        trial, estimate, lower, upper = np.reshape(rows, (-1, 4)).T
        axes.fill_between(trial, lower, upper, color=COLOURS[condition], alpha=0.2, linewidth=0)
        axes.plot(trial, estimate, color=COLOURS[condition], label=condition)
        axes.axhline(DRIFT[condition], color=COLOURS[condition], linestyle=":")
    axes.set(
        xlabel="trial", ylabel="drift", title="Estimates, 95% intervals and the truth (dotted)"
    )
    axes.legend(frameon=False, loc="upper right")


live = cs.Live(
    model, conditions=list(DRIFT), parameters="drift", stop=[cs.Width("drift", 0.7), cs.Cap(300)]
)
figure, axes = plt.subplots(layout="constrained")
history = {condition: [] for condition in DRIFT}
while not live.done:
    condition = live.next_condition()
    live.add(condition=condition, **respond(condition))
    now = live.distribution(condition)
    history[condition].append((live.trials, now.estimate["drift"], *now.interval()["drift"]))
    # Drawing takes many frames, so a real experiment would do it in a break.
    if live.trials % 10 == 0 and not sys.argv[1:]:
        draw(axes, history)
        plt.pause(0.01)

for condition in DRIFT:
    stop = live.stopped(condition)
    lower, upper = stop.interval["drift"]
    print(
        f"{condition}: drift {lower:.2f} to {upper:.2f} after {stop.trials} trials ({stop.reason})"
    )
draw(axes, history)
if sys.argv[1:]:
    figure.savefig(sys.argv[1])
else:
    plt.show()
