# Writes the values that `calreport selftest` compares with. From the repository's root:
#   Rscript validation/reference_values.R
library(survival)

rows <- list()
survival_version <- paste("R survival", packageVersion("survival"))
add <- function(study, target, model, destination, statistic, field, value, source,
                grouping = "", group = "", tolerance = 1e-9) {
  rows[[length(rows) + 1]] <<- data.frame(
    study, target, model, destination, grouping, group, statistic, field, value, tolerance, source
  )
}
example <- function(study, file = "cohort.csv") read.csv(file.path("example_studies", study, file))

add_states <- function(fit, time, states, ...) {
  at <- summary(fit, times = time)
  columns <- match(states, fit$states)
  source <- paste0(survival_version, ", survfit")
  add(..., destination = names(states), statistic = "observed", field = "estimate", value = at$pstate[1, columns], source = source)
  add(..., destination = names(states), statistic = "observed", field = "se", value = at$std.err[1, columns], source = source)
}

# Competing events, with tied times
mgus <- example("mgus")
mgus$outcome <- factor(mgus$event, 0:2, c("censored", "Progression", "Death"))
states <- c(MGUS = "(s0)", Progression = "Progression", Death = "Death")
for (years in c(5, 10)) {
  for (sex in c("", "F", "M")) {
    fit <- survfit(Surv(months, outcome) ~ 1, mgus[sex == "" | mgus$sex == sex, ])
    add_states(fit, 12 * years, states, study = "mgus", target = paste(years, "years"), model = "Full",
               grouping = if (sex == "") "" else "Sex", group = sex)
  }
}

# The calibration slope from pseudo-values, the AUC and the Brier score
death <- function(...) add("mgus", "10 years", "Full", "Death", ..., field = "estimate")
fit <- survfit(Surv(months, outcome) ~ 1, mgus, id = id, influence = TRUE)
at <- findInterval(120, fit$time)
influence <- fit$influence[match(mgus$id, dimnames(fit$influence)[[1]]), at + 1, 3]
pseudo_values <- fit$pstate[at, 3] + nrow(mgus) * influence
risk <- mgus$full_10y_death
linked <- log(-log(1 - risk))
line <- nls(pseudo_values ~ 1 - exp(-exp(a + b * linked)), start = list(a = 0, b = 1), control = list(tol = 1e-7))
death("slope", value = coef(line)[["b"]], source = paste0(survival_version, " influence, nls"), tolerance = 1e-5)

# Censoring a moment later puts events first among equal times
followed <- survfit(Surv(months + 0.1 * (event == 0), event == 0) ~ 1, mgus)
known <- mgus$event > 0 | mgus$months >= 120
weight <- known / stepfun(followed$time, c(1, followed$surv))(pmin(mgus$months, 120))
case <- mgus$event == 2 & mgus$months <= 120
ranked <- concordance(as.numeric(case[known]) ~ risk[known], weights = weight[known])
death("auc", value = ranked$concordance, source = paste0(survival_version, ", weighted concordance"))
death("brier", value = weighted.mean((case - risk)^2, weight), source = "R, weighted.mean")

# One kind of event
gbsg <- example("gbsg")
at <- summary(survfit(Surv(days, event) ~ 1, gbsg), times = 1826)
add("gbsg", "5 years", "Rotterdam Cox model", "Recurrence or death", "observed", c("estimate", "se"),
    c(1 - at$surv, at$std.err), paste0(survival_version, ", Kaplan-Meier and Greenwood"))

# An illness-death history, from time 0 and from a landmark
history <- example("rotterdam", "history.csv")
history$outcome <- factor(history$to, c("censored", "Recurrence", "Death"))
history$from <- factor(history$from, c("Disease-free", "Recurrence"))
states <- c("Disease-free" = "Disease-free", Recurrence = "Recurrence", Death = "Death")
fit <- survfit(Surv(start, stop, outcome) ~ 1, history, id = id, istate = from)
add_states(fit, 1826, states, study = "rotterdam", target = "State at 5 years", model = "Illness-death model")
in_origin <- with(history, id[from == "Disease-free" & start <= 730 & stop > 730])
later <- history[history$id %in% in_origin, ]
fit <- survfit(Surv(start, stop, outcome) ~ 1, later, id = id, istate = from)
add_states(fit, 730 + 1826, states, study = "rotterdam", target = "Disease-free at 2 years", model = "Illness-death model")

# Wilson's interval, in a group that is followed completely
complete <- mgus[is.na(mgus$creatinine), ]
limits <- suppressWarnings(prop.test(sum(complete$event == 2 & complete$months <= 60), nrow(complete), correct = FALSE))$conf.int
add("mgus", "5 years", "Full", "Death", "observed", c("lower", "upper"), limits, "R, prop.test", "Creatinine", "Missing")

write.csv(do.call(rbind, rows), "calreport/qualification/r_values.csv", row.names = FALSE)
