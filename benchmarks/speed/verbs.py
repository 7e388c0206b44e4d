"""Every verb, at the usual size and ten times it, on inputs that no earlier call has seen.

A call is timed up to its printout, with its imports paid and with the default `workers`. A command
is timed whole.
"""

import shlex
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

import cogsure as cs
from benchmarks.ez.learned import learn
from benchmarks.groups.meta import TAU, single
from benchmarks.harness.command import part
from benchmarks.harness.options import (
    EXAMPLES,
    given,
    named,
    one_of,
    size,
)
from benchmarks.harness.tables import duration, times
from benchmarks.harness.timing import (
    best_times,
    command,
    python,
    timed,
)
from benchmarks.plain.choice import Case, arrays, prospect, two_outcomes
from benchmarks.plain.experiments import example
from benchmarks.speed.live import update
from benchmarks.speed.loops import loop_time

DIFFUSION = {"drift": 1.3, "boundary": 1.4, "ndt": 0.3}
CHOICE = {"alpha": 0.8, "gamma": 0.7, "loss_aversion": 1.6, "sensitivity": 0.3}
TREE = {"detect_old": 0.6, "detect_new": 0.4, "guess_few": 0.3, "guess_many": 0.7}
RATINGS = {"d_prime": 1.5, "sd_ratio": 1.3} | {f"criterion_{k}": 0.5 * k - 0.9 for k in range(1, 6)}
KINDS = ("ez", "cpt", "tree", "diffusion", "learner", "ratings", "learned")
FILES = count()


@cache
def learned(folder):
    cs.save(learn(cs.BiasedDDM(), 200), path := folder / "biased.cogsure")
    return path


@dataclass
class Study:
    """A new model, design and true person of one kind. `scale` multiplies every size."""

    kind: str
    scale: float
    folder: Path

    def __post_init__(self):
        self.rng, tree = np.random.default_rng(), EXAMPLES / "recognition.eqn"
        plain = {"ndt_range": 0.1, "contaminants": 0.02, "fast_guesses": 0.01}
        # The model, its word on the command line, the design and the true values.
        self.model, self.word, self.design, at = {
            "ez": lambda: (cs.DDM(), "ddm", 200, DIFFUSION),
            "cpt": lambda: (cs.CPT(), "cpt", example("gambles.csv").sample(frac=1), CHOICE),
            "tree": lambda: (cs.MPT.from_eqn(tree), tree, 50, TREE),
            "diffusion": lambda: (cs.Diffusion(), "diffusion", 200, DIFFUSION | plain),
            "learner": lambda: (
                cs.DeltaRule(),
                "delta-rule",
                cs.bandit(200, [0.8, 0.2], reverse_every=25),
                {"learning_rate": 0.3, "sensitivity": 4},
            ),
            "ratings": lambda: (cs.RatingSDT(ratings=6), "rating-sdt", 200, RATINGS),
            "learned": lambda: (
                cs.load(path := learned(self.folder)),
                path,
                200,
                DIFFUSION | {"start": 0.45},
            ),
        }[self.kind]()
        self.at = {name: value * self.rng.uniform(0.98, 1.02) for name, value in at.items()}
        self.first, *rest = at
        self.null = {self.first: 0.8 * at[self.first]}
        self.others = {name: self.at[name] for name in rest}
        self.spans = self.at | {name: (0.7 * at[name], 1.3 * at[name]) for name in list(at)[:2]}

    def many(self, usual):
        return round(usual * self.scale)

    def file(self, suffix):
        return self.folder / f"{next(FILES)}{suffix}"

    def longer(self, times):
        if isinstance(self.design, int):
            return round(self.design * times)
        return self.design.sample(frac=times, replace=True).reset_index(drop=True)

    def people(self):
        count = self.many(30)
        own = {
            k: self.rng.uniform(*v, count) for k, v in self.spans.items() if isinstance(v, tuple)
        }
        return self.at | own | {"person": np.arange(count)}

    def trials(self):
        return cs.simulate(self.model, self.design, self.people())

    def fit(self):
        return cs.fit(self.model, self.trials(), participant="person")

    def rivals(self):
        """By name: the model, and one that holds its second parameter; and their options."""
        name, value = next(iter(self.others.items()))
        words = (
            "--model",
            f"full={self.word}",
            "--model",
            f"held={self.word} --fixed {name}={value}",
        )
        return {"full": self.model, "held": self.model.fix(**{name: value})}, words

    def call(self, verb, word, data, **options):
        """A verb that takes a model and a table, whose options have the same names as flags."""
        words = word and [word, self.word, data, *flags(options)]
        return Call(verb, (self.model, data), options, words)

    def plan(self, verb, word, **options):
        return self.call(verb, word, self.design, **{"at": self.at} | options)


class Call(NamedTuple):
    verb: Callable
    arguments: tuple = ()
    options: dict | None = None
    #: The same as a command, if there is one.
    words: list | None = None


def flags(options):
    return [word for k, v in options.items() for word in (f"--{k.replace('_', '-')}", v)]


def spelled(value, study):
    """As the command line takes it."""
    if isinstance(value, pd.DataFrame):
        value.to_csv(path := study.file(".csv"), index=False)
        return path
    if isinstance(value, dict):
        return ",".join(f"{name}={spelled(own, study)}" for name, own in value.items())
    if isinstance(value, np.ndarray):
        return f"{value[0]}:{value[-1]}:{len(value)}"
    return ":".join(map(str, value)) if isinstance(value, tuple) else value


def simulate(s):
    return s.call(cs.simulate, "simulate", s.longer(s.many(30)), at=s.at)._replace(
        words=["simulate", s.word, s.longer(s.many(30)), "--at", s.at, "--out", s.file(".csv")]
    )


def load(s):
    cs.save(s.fit(), path := s.file(".cogsure"))
    return Call(cs.load, (path,))


def compare(s):
    (models, words), trials = s.rivals(), s.trials()

    def both(data):
        return cs.compare({name: cs.fit(one, data, by="person") for name, one in models.items()})

    return Call(both, (trials,), words=["compare", trials, "--by", "person", *words])


def tell_apart(s):
    (models, words), options = s.rivals(), {"n_replicates": s.many(200)}
    at = {name: {k: s.spans[k] for k in model.free} for name, model in models.items()}
    words = [f"{word} --at {spelled(at[word[:4]], s)}" if "=" in word else word for word in words]
    return Call(
        cs.tell_apart,
        (models, s.design, at),
        options,
        ["tell-apart", s.design, *words, *flags(options)],
    )


def recover(s):
    call = s.plan(cs.recover, "recover", at=s.spans, n_people=s.many(100))
    return call._replace(
        words=["recover", s.design, "--model", shlex.quote(str(s.word)), *flags(call.options)]
    )


def live(s):
    trials = cs.simulate(s.model, s.longer(s.scale), s.at).sample(s.many(100))
    pool = s.design if s.kind == "cpt" else None
    if s.kind == "cpt":
        trials = trials[["response"]].assign(stimulus=s.rng.integers(len(pool), size=len(trials)))
    elif s.kind == "ratings":
        trials = trials.rename(columns={"signal": "stimulus"})
    elif s.kind == "learner":
        trials = trials[["response", "reward"]]
    records = trials.drop(columns=["trial"], errors="ignore").to_dict("records")

    def run():
        session = cs.Live(s.model, candidates=pool)
        for trial in records:
            update(session, trial)

    return Call(run)


def draws(s):
    return {"n_resamples": s.many(2000)}


def swept(s, points):
    return {s.first: np.linspace(0.8, 1.1, s.many(points)) * s.at[s.first]}


def tested(s):
    return {"null": s.at | s.null, "parameters": s.first}


def bootstrap(s):
    summaries = cs.fit(s.model, s.trials(), by="person").summaries.drop(columns="person")
    return Call(cs.bootstrap, (s.model,), arrays(summaries))


def meta_analysis(s):
    return s.call(cs.meta_analysis, "meta", single(s.rng, s.many(20), TAU))


def sample_size(s):
    options = {
        "parameter": s.first,
        "sd": {s.first: 0.2 * s.at[s.first]},
        "effect": 0.1 * s.at[s.first],
        "effect_sd": 0.05 * s.at[s.first],
    }
    return s.call(cs.sample_size, "sample-size", s.longer(s.scale), at=s.at, **options)


def prior_shift(s):
    prior = {s.first: stats.norm(s.at[s.first], 0.3)}
    return s.plan(cs.prior_shift, None, prior=prior, n_resamples=s.many(200))


def posterior(s):
    return Call(
        cs.posterior, (pd.DataFrame(s.rng.normal(size=(s.many(4000), 3)), columns=list(DIFFUSION)),)
    )


EVERY = " ".join(KINDS)
#: By verb: the usual size; the kinds of model, with a * on those that go through each interface;
#: and the call.
VERBS = {
    "simulate": ("30 people's trials", f"*{EVERY}", simulate),
    "fit": (
        "30 people",
        "*" + " *".join(KINDS),
        lambda s: s.call(cs.fit, "fit", s.trials(), by="person"),
    ),
    "population": (
        "`fit` of 30 people, with `participant`",
        f"*{EVERY}",
        lambda s: s.call(cs.fit, "fit", s.trials(), participant="person"),
    ),
    "report": ("of that fit", EVERY, lambda s: Call(s.fit().report, (s.file(".html"),))),
    "predict": (
        "with intervals, for 3 people",
        EVERY,
        lambda s: Call(replace(s, scale=s.scale / 10).fit().predict),
    ),
    "save": ("that fit", "ez cpt", lambda s: Call(cs.save, (s.fit(), s.file(".cogsure")))),
    "load": ("that fit", "ez", load),
    "write_table": (
        "that fit's table, as .xlsx",
        "ez",
        lambda s: Call(cs.write_table, (s.fit().table, s.file(".xlsx"))),
    ),
    "bootstrap": ("30 cells", "ez learned", bootstrap),
    "compare": ("two fits of 30 people, included", "cpt *learner", compare),
    "meta_analysis": ("20 studies", "*ez", meta_analysis),
    "Live": ("100 trials", "ez cpt diffusion learner ratings learned", live),
    "sampling_distribution": (
        "2,000 draws",
        EVERY.replace("cpt", "*cpt"),
        lambda s: s.plan(cs.sampling_distribution, "plan", **draws(s)),
    ),
    "recover": ("100 people", EVERY.replace("cpt", "*cpt"), recover),
    "calibrate": (
        "100 replications",
        "ez *cpt tree",
        lambda s: s.plan(cs.calibrate, "calibrate", n_replicates=s.many(100)),
    ),
    "test": (
        "2,000 draws",
        "ez *cpt",
        lambda s: s.call(cs.test, "test", s.design, estimate=s.at, null=s.null, **draws(s)),
    ),
    "power": (
        "2,000 draws",
        "ez *cpt learner",
        lambda s: s.plan(cs.power, "power", **tested(s), **draws(s)),
    ),
    "trials_needed": (
        "2,000 draws",
        "*ez tree",
        lambda s: s.plan(cs.trials_needed, "trials-needed", **tested(s), **draws(s)),
    ),
    "sample_size": ("one design's trials", "ez *cpt", sample_size),
    "sweep": (
        "2 points",
        "ez *cpt",
        lambda s: s.plan(cs.sweep, "sweep", at=s.others, over=swept(s, 2)),
    ),
    "compare_designs": (
        "2 points",
        "tree",
        lambda s: s.call(
            cs.compare_designs, None, [s.design, s.longer(2)], at=s.others, over=swept(s, 2)
        ),
    ),
    "compare_methods": (
        "2,000 draws",
        "cpt",
        lambda s: s.plan(cs.compare_methods, None, **draws(s)),
    ),
    "diagnose": ("2,000 draws", "*cpt", lambda s: s.plan(cs.diagnose, "diagnose", **draws(s))),
    "rope": (
        "2,000 draws",
        "cpt",
        lambda s: s.call(cs.rope, None, s.design, null=s.at, **draws(s)),
    ),
    "kl_surface": (
        "10,000 nodes",
        "cpt",
        lambda s: s.plan(cs.kl_surface, None, over=swept(s, 10_000)),
    ),
    "prior_shift": ("200 experiments", "cpt", prior_shift),
    "posterior": ("4,000 draws", "*ez", posterior),
    "choose_stimuli": (
        "60 from a pool of 150",
        "*cpt",
        lambda s: s.call(cs.choose_stimuli, "design", s.longer(s.scale), trials=60, at=s.at),
    ),
    "tell_apart": ("200 replications", "*cpt", tell_apart),
    "bandit": (
        "200 trials",
        "learner",
        lambda s: Call(cs.bandit, (s.many(200), [0.8, 0.2]), {"drift": 0.05}),
    ),
    "learn": (
        "4,000 simulations; ten times is the default",
        "learned",
        lambda s: Call(cs.learn, (cs.BiasedDDM(), 200), {"n_simulations": s.many(4000)}),
    ),
    "reproduce": (
        "1,000 replications of the EZ paper's",
        "*ez",
        lambda s: Call(
            cs.reproduce,
            ("ez-bootstrap",),
            options := {"n_replicates": s.many(1000)},
            ["reproduce", "ez-bootstrap", *flags(options)],
        ),
    ),
}


def seconds(make, study, interface):
    """None if the verb has no such interface."""
    verb, arguments, options, words = make(study)
    if interface == "Command":
        return words and timed(command, *[spelled(word, study) for word in words])[1]
    if interface == "Arrays":
        if not any(isinstance(one, pd.DataFrame) for one in arguments):
            return None
        arguments = [arrays(one) if isinstance(one, pd.DataFrame) else one for one in arguments]
    return timed(lambda: str(verb(*arguments, **options or {})))[1]


@part
def verbs(*names: one_of(VERBS), kinds: tuple[one_of(KINDS), ...] = KINDS):
    """Every verb, by kind of model and interface, at two sizes."""
    pairs = Case(cs.CPT(), two_outcomes(example("gambles.csv")), CHOICE, prospect)
    scipy_fit = loop_time([pairs] * 50)
    imports, helping = best_times(
        {
            "imports": partial(python, "-c", "import pandas, scipy.stats"),
            "help": partial(command, "--help"),
        }
    ).values()
    yield (
        f"A call's baseline is SciPy's fit of CPT to one person: {duration(scipy_fit)}. "
        f"That of a command is Python importing pandas and scipy.stats: {duration(imports)}. "
        f"`cogsure --help` takes {duration(helping)}."
    )
    with TemporaryDirectory() as folder:
        for name, (usual, models, make) in named(VERBS, names):
            models = [kind for kind in models.split() if kind.lstrip("*") in kinds]
            for place, kind in enumerate(models):
                study = partial(Study, kind.lstrip("*"), folder=Path(folder))
                if not given.quick:
                    seconds(make, study(1), "Table")  # Pays for imports.
                found = {
                    interface: [
                        seconds(make, study(scale), interface) for scale in size((1, 10), (1,))
                    ]
                    for interface in (("Arrays", "Table", "Command") if "*" in kind else ("Table",))
                }
                call, whole = found["Table"][0], found.get("Command", [None])[0]
                yield {
                    "Verb": f"`{name}`: {usual}" if place == 0 else None,
                    "Model": kind.lstrip("*"),
                    **{
                        k: " / ".join(map(duration, filter(None, found.get(k, ()))))
                        for k in ("Arrays", "Table", "Command")
                    },
                    "Over the baselines": [
                        times(a / b) for a, b in ((call, scipy_fit), (whole, imports)) if a
                    ],
                }
