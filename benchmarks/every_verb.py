"""Every verb, kind of model and interface, at the usual size and ten times it. Needs Unix.

python benchmarks/every_verb.py [KIND ...] [VERB ...]

Each job runs in a fork, on fresh inputs. Its peak memory includes those inputs and the libraries.
"""

import os
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd

import cogsure as cs

rng = np.random.default_rng()
HERE = Path(__file__).parent
CHOICE = {"alpha": 0.8, "gamma": 0.7, "loss_aversion": 1.6, "sensitivity": 0.15}
DIFFUSION = {"drift": 1.3, "boundary": 1.4, "ndt": 0.3}
TREE = {"detect_old": 0.6, "detect_new": 0.4, "guess_few": 0.3, "guess_many": 0.7}


def gambles(pairs=138):
    columns = {}
    for side in "ab":
        p = rng.integers(1, 20, pairs) / 20
        x = rng.integers(-100, 100, (2, pairs))
        columns |= {f"{side}_x1": x[0], f"{side}_p1": p, f"{side}_x2": x[1], f"{side}_p2": 1 - p}
    return pd.DataFrame(columns)


def learned(path):
    start = perf_counter()
    model = cs.learn(cs.BiasedDDM(), 200)
    print(f"| learned | `learn` | {(perf_counter() - start) * 1e3:,.0f} | | | |")
    cs.save(model, path)
    return model


def kinds(folder):
    """Each kind's maker, word on the command line, design and true parameters."""
    tree = HERE.parent / "examples/recognition.eqn"
    saved = folder / "biased.cogsure"
    return {
        "ez": (cs.DDM, "ddm", 200, DIFFUSION),
        "likelihood": (cs.CPT, "cpt", gambles(), CHOICE),
        "tree": (partial(cs.MPT.from_eqn, tree), tree, 200, TREE),
        "learned": (partial(learned, saved), saved, 200, DIFFUSION | {"start": 0.45}),
    }


def pairs(values):
    return ",".join(f"{name}={value}" for name, value in values.items())


def jobs(model, word, design, at, scale, folder):
    """For each verb, the call on arrays, the call on tables, and the command's arguments."""
    people, draws, points, repeats = (scale * size for size in (60, 4000, 4, 400))
    first, *rest = at
    null, held = {first: at[first] * 0.8}, {name: at[name] for name in rest}
    swept = np.linspace(0.8, 1.1, points) * at[first]
    study = at | {"person": range(people)}
    trials = cs.simulate(model, design, study, rng=rng)
    trials.to_csv(data := folder / "trials.csv", index=False)
    arrays = planned = design
    if isinstance(design, pd.DataFrame):
        design.to_csv(planned := folder / "design.csv", index=False)
        design.assign(trials=people).to_csv(repeated := folder / "repeated.csv", index=False)
        arrays = {name: design[name].to_numpy() for name in design}
    else:
        repeated = design * people
    columns = {name: trials[name].to_numpy() for name in trials}
    truth, many = ["--at", pairs(at)], ["--n-resamples", draws]
    tested, over = ["--parameters", first], f"{first}={swept[0]}:{swept[-1]}:{points}"

    def planning(verb, *arguments, **options):
        return [partial(verb, model, form, *arguments, **options) for form in (arrays, design)]

    def fitting(**options):
        return [lambda x=x: cs.fit(model, x, **options).table for x in (columns, trials)]

    return {
        "simulate": (
            *planning(cs.simulate, study),
            ["simulate", word, repeated, *truth, "--out", folder / "out.csv"],
        ),
        "fit": (*fitting(by="person"), ["fit", word, data, "--by", "person"]),
        "population": (
            *fitting(participant="person"),
            ["fit", word, data, "--participant", "person"],
        ),
        "sampling_distribution": (
            *planning(cs.sampling_distribution, at, n_resamples=draws),
            ["plan", word, planned, *truth, *many],
        ),
        "test": (
            *planning(cs.test, at, null, n_resamples=draws),
            ["test", word, planned, "--estimate", pairs(at), "--null", pairs(null), *many],
        ),
        "power": (
            *planning(cs.power, at, null=at | null, parameters=first, n_resamples=draws),
            ["power", word, planned, *truth, *many, "--null", pairs(at | null), *tested],
        ),
        "sweep": (
            *planning(cs.sweep, held, {first: swept}),
            ["sweep", word, planned, "--at", pairs(held), "--over", over],
        ),
        "calibrate": (
            *planning(cs.calibrate, at, n_replicates=repeats),
            ["calibrate", word, planned, *truth, "--n-replicates", repeats],
        ),
    }


def measure(job):
    """Seconds and peak MB of a command, or of a call in a fork of this process."""
    reader, writer = os.pipe()
    if callable(job):
        if not (child := os.fork()):
            start = perf_counter()
            job()
            os.write(writer, str(perf_counter() - start).encode())
            os._exit(0)
        _, status, usage = os.wait4(child, 0)
    else:
        start = perf_counter()
        process = subprocess.Popen([sys.executable, *map(str, job)], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
        os.write(writer, str(perf_counter() - start).encode())
    os.close(writer)
    if status:
        raise RuntimeError(f"{job} failed")
    with os.fdopen(reader) as pipe:
        return float(pipe.read()), usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def main(folder, chosen):
    start_up = {
        "import pandas, scipy.stats": ["-c", "import pandas, scipy.stats"],
        "import cogsure": ["-c", "import cogsure"],
        "cogsure --help": ["-m", "cogsure", "--help"],
    }
    for name, job in start_up.items():
        print(f"{name}: {min(measure(job)[0] for _ in range(3)):.2f} s")
    print(
        "\n| Model | Verb | Arrays, ms | Table, ms | Command, s | Peak MB |\n" + "| --- " * 6 + "|"
    )
    sys.stdout.flush()
    every = kinds(folder)
    for kind in [kind for kind in every if kind in chosen] or every:
        # A process a kind, or each would inherit the memory of those before it.
        if child := os.fork():
            if os.waitpid(child, 0)[1]:
                sys.exit(f"{kind} failed")
            continue
        make, *case = every[kind]
        model, sizes = make(), []
        for scale in (1, 10):
            (place := folder / f"{kind}{scale}").mkdir()
            sizes.append(jobs(model, *case, scale, place))
        for verb in [verb for verb in sizes[0] if verb in chosen] or sizes[0]:
            sizes[0][verb][1]()  # Imports count only against the command.
            # (interface, size, [seconds, MB])
            found = np.array(
                [
                    [measure(job if callable(job) else ["-m", "cogsure", *job]) for job in pair]
                    for pair in zip(*(size[verb] for size in sizes), strict=True)
                ]
            )
            cells = [
                *("{:,.0f} / {:,.0f}".format(*times * 1e3) for times in found[:2, :, 0]),
                "{:.1f} / {:.1f}".format(*found[2, :, 0]),
                "{:.0f} / {:.0f}".format(*found[..., 1].max(0)),
            ]
            print(f"| {kind} | `{verb}` | {' | '.join(cells)} |", flush=True)
        os._exit(0)


if __name__ == "__main__":
    warnings.simplefilter("ignore", cs.CogsureWarning)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), sys.argv[1:])
