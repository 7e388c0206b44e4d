# The R peers' side of group_peers.py: fits each set of measurements in a table, and prints a table.
arguments <- commandArgs(TRUE)
rows <- read.csv(arguments[2])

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

write.csv(do.call(rbind, lapply(split(rows, rows$set), get(arguments[1]))), row.names = FALSE)
