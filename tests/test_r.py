"""Calls from R give what the same calls give in Python."""

import json
import shutil

import pandas as pd
import pytest

import cogsure as cs
from cogsure.core.arrays import generator
from scripts import manual

START = """
cs <- reticulate::import("cogsure")
show <- function(x) cat(jsonlite::toJSON(x, digits = NA, auto_unbox = TRUE))
trials <- read.csv("trials.csv")
person <- c(drift = 1, boundary = 1.2, ndt = 0.3)
cells <- function(data, ...) {
  fit <- suppressWarnings(cs$fit(cs$DDM(), data, by = "subject", ...))
  show(fit$table$estimate)
}
"""
BLOCKS = {
    "integer NA": "trials$correct[1:30] <- NA; cells(trials)",
    "logical NA": "trials$correct <- trials$correct == 1; cells(trials)",
    "NA in a list": "cells(as.list(trials))",
    "whole doubles": "cells(trials, workers = 1, rng = 3, n_resamples = 2e3)",
    "types out": """
        made <- cs$simulate(cs$DDM(), 2, at = c(as.list(person), list(
          name = c("a", "b"), group = factor(c("z", "a"), c("z", "a")))))
        show(list(made$name, levels(made$group), is.double(made$rt)))
    """,
    "ranges": """
        at <- list(drift = c(1, 2), boundary = c(1, 1.5), ndt = 0.3)
        show(cs$recover(cs$DDM(), 50, at = at, n_people = 100, rng = 1)$table$rmse)
    """,
    "methods": """
        draws <- cs$sampling_distribution(cs$DDM(), 100, person, rng = 1)
        show(draws$sample(3, rng = 2)$drift)
    """,
    "caught warnings": """
        few <- function() tryCatch(cs$fit(cs$DDM(), trials[41:48, ]), warning = conditionMessage)
        show(c(few(), few()))
    """,
    "R's matching of arguments": """
        show(sapply(c(3, 4), function(n, ...) nrow(cs$simulate(n, ...)), model = cs$DDM(), person))
    """,
    "a table back in": """
        fit <- cs$fit(cs$DDM(), "trials.csv", formula = ~condition, participant = "subject")
        cs$write_table(fit$effects, "effects.md")
        show(readLines("effects.md"))
    """,
    "workers": """
        processes <- reticulate::import("cogsure.core.parallel.processes")
        invisible(processes$start(1L))
        for (wait in 1:600) if (is.null(worker <- processes$take())) Sys.sleep(0.1) else break
        show(c(processes$available(2L), !is.null(worker)))
    """,
    "Python inside R": """
        reticulate::py_run_string("import cogsure as cs; same = isinstance(cs.DDM(), cs.DDM)")
        show(reticulate::py$same)
    """,
}
TRIALS = manual.ROOT / "examples" / "trials.csv"
PERSON = {"drift": 1, "boundary": 1.2, "ndt": 0.3}


def cells(**options):
    trials = pd.read_csv(TRIALS)
    trials.loc[:29, "correct"] = None
    with pytest.warns(cs.CogsureWarning):
        return list(cs.fit(cs.DDM(), trials, by="subject", **options).table.estimate)


# One test, since R and Python take seconds to start.
def test_calls_from_r_mean_what_they_do_in_python(tmp_path):
    if not manual.rscript():
        pytest.skip("needs R with reticulate")
    shutil.copy(TRIALS, tmp_path)
    _, *printed = manual.run_r([f"{code}\n" for code in (START, *BLOCKS.values())], tmp_path)
    found = dict(zip(BLOCKS, map(json.loads, printed), strict=True))

    for name in ("integer NA", "logical NA", "NA in a list", "whole doubles"):
        assert found[name] == pytest.approx(cells()), name
    assert found["types out"] == [["a", "a", "b", "b"], ["z", "a"], True]
    at = {"drift": (1, 2), "boundary": (1, 1.5), "ndt": 0.3}
    recovery = cs.recover(cs.DDM(), 50, at=at, n_people=100, rng=1)
    assert found["ranges"] == pytest.approx(list(recovery.table.rmse))
    draws = cs.sampling_distribution(cs.DDM(), 100, PERSON, rng=1).sample(3, rng=2)
    assert found["methods"] == pytest.approx(list(draws["drift"]))
    assert ["few trials" in text for text in found["caught warnings"]] == [True, True]
    assert found["R's matching of arguments"] == [3, 4]
    fit = cs.fit(cs.DDM(), TRIALS, formula="~condition", participant="subject")
    cs.write_table(fit.effects, paper := tmp_path / "own.md")
    assert found["a table back in"] == paper.read_text(encoding="utf-8").splitlines()
    assert found["workers"] == [1, 1]
    assert found["Python inside R"] is True


def test_a_seed_may_be_a_whole_float():
    assert generator(3.0).random() == generator(3).random()
    with pytest.raises(cs.InputError, match="whole number"):
        generator(3.5)
