# The R peers' side: Rscript peers.R PACKAGE JOB TABLE reads a table, and prints one.
arguments <- commandArgs(TRUE)
if (!requireNamespace(arguments[1], quietly = TRUE)) quit(status = 3)
rows <- read.csv(arguments[3])
at <- rows[1, ]
side <- ifelse(rows$response == 1, "upper", "lower")

timed <- function(work) data.frame(seconds = min(replicate(3, system.time(work())[[3]])))
by_set <- function(fit) do.call(rbind, lapply(split(rows, rows$set), fit))

full <- function(precision) {
  rtdists::ddiffusion(rows$rt, side, a = at$boundary, v = at$drift, t0 = at$ndt - at$ndt_range / 2,
                      z = at$start * at$boundary, sv = at$drift_sd, sz = at$start_range * at$boundary,
                      st0 = at$ndt_range, precision = precision)
}

mixed <- function(own) {
  fit <- suppressWarnings(suppressMessages(
    lmerTest::lmer(y ~ condition * group + (1 + condition | person), own, weights = n)
  ))
  found <- coef(summary(fit))
  sds <- attr(lme4::VarCorr(fit)$person, "stddev")
  data.frame(estimate = found[, 1], se = found[, 2], p = found[, 5], sd = c(sds, NA, NA))
}

meta <- function(own) {
  fit <- metafor::rma(y, variance, mods = ~age, data = own, test = "knha",
                      control = list(stepadj = 0.5, maxiter = 1000, threshold = 1e-9))
  data.frame(estimate = fit$b, se = fit$se, p = fit$pval, sd = sqrt(fit$tau2), q = fit$QE)
}

found <- switch(arguments[2],
  time_plain = timed(function() fddm::dfddm(rows$rt, side, at$drift, at$boundary, at$ndt, at$start, log = TRUE)),
  time_full = timed(function() full(3)),
  time_people = {
    rows$response <- factor(side, c("lower", "upper"))
    people <- split(rows, rows$subject)
    timed(function() lapply(people, function(own) {
      suppressWarnings(fddm::ddm(rt + response ~ 0 + classification, bias = ~1, sv = ~1, data = own))
    }))
  },
  density = data.frame(density = full(9)),
  mixed = by_set(mixed),
  meta = by_set(meta)
)
write.csv(found, row.names = FALSE)
