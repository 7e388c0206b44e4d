# The R peers' side of diffusion_speed.py: reads a table of trials, and prints seconds of CPU.
arguments <- commandArgs(TRUE)
job <- arguments[1]
trials <- read.csv(arguments[2])
timed <- function(work) min(replicate(3, sum(system.time(work())[1:2])))
at <- trials[1, ]
side <- ifelse(trials$response == 1, "upper", "lower")

full <- function(f, rt, precision) {
  f(rt, side, a = at$boundary, v = at$drift, t0 = at$ndt - at$ndt_range / 2,
    z = at$start * at$boundary, sv = at$drift_sd, sz = at$start_range * at$boundary,
    st0 = at$ndt_range, precision = precision)
}

found <- switch(job,
  fddm = timed(function() fddm::dfddm(trials$rt, side, at$drift, at$boundary, at$ndt, at$start, log = TRUE)),
  rtdists = timed(function() full(rtdists::ddiffusion, trials$rt, 3)),
  density = full(rtdists::ddiffusion, trials$rt, as.numeric(arguments[3])),
  med_dec = {
    trials$response <- factor(side, c("lower", "upper"))
    people <- split(trials, trials$subject)
    timed(function() lapply(people, function(own) {
      suppressWarnings(fddm::ddm(rt + response ~ 0 + classification, bias = ~1, sv = ~1, data = own))
    }))
  }
)
cat(format(found, digits = 15), sep = "\n")
