# Writes the R files of test_types.py: one small cohort, with its columns in each class that R users have.
# Run in this folder. Needs bit64, data.table, haven, hms, lubridate, survival and units.
days <- c(7, 14, 70, 400, 28, 700)
begin <- as.Date("2020-01-15") + 0:5
d <- data.frame(id = 1:6, time = days, status = c(1L, 0L, 1L, 0L, 2L, 1L), risk = c(.1, .2, .3, .4, .5, .6))

d$weeks <- as.difftime(days / 7, units = "weeks")
d$secs <- as.difftime(days * 86400, units = "secs")
d$hms <- hms::hms(days = days)
d$duration <- lubridate::ddays(days)
d$period <- lubridate::days(days)
d$interval <- lubridate::interval(begin, begin + days)
d$units <- units::set_units(days * 24, "h")
d$integer64 <- bit64::as.integer64(days)
d$matrix <- matrix(days, dimnames = list(NULL, "a"))
d$named <- I(setNames(days, letters[1:6]))
d$deferred <- as.character(days)
d$factor <- factor(days)
d$stale <- (begin + days - begin) / 365.25

d$begin_date <- begin
d$end_date <- begin + days
d$begin_idate <- data.table::as.IDate(begin)
d$end_idate <- data.table::as.IDate(begin + days)
d$begin_ct <- as.POSIXct(format(begin), tz = "Europe/London")
d$end_ct <- as.POSIXct(format(begin + days), tz = "Europe/London")
d$begin_lt <- as.POSIXlt(format(begin), tz = "America/New_York")
d$end_lt <- as.POSIXlt(format(begin + days), tz = "America/New_York")

labels <- c(Low = 1, High = 2, Refused = 9)
d$g_values <- haven::labelled_spss(c(1, 1, 2, 2, 9, NA), labels, na_values = 9)
d$g_range <- haven::labelled_spss(c(1L, 1L, 2L, 2L, 9L, 8L), c(Low = 1L, High = 2L), na_range = c(8, Inf))
d$g_text <- haven::labelled_spss(c("l", "l", "h", "h", "x", NA), c(Low = "l", High = "h"), na_values = "x")
d$g_tagged <- haven::labelled(c(1, 1, 2, 2, haven::tagged_na("a"), NA), c(labels, Lost = haven::tagged_na("a")))
d$g_factor <- addNA(factor(c("Low", "Low", "High", "High", NA, NA)))
d$g_ordered <- ordered(c("Low", "Low", "High", "High", NA, NA))
d$g_deferred <- as.character(c(1L, 1L, 2L, 2L, NA, NA))
d$g_big <- bit64::as.integer64(c(rep(c("9007199254740992", "9007199254740993"), each = 2), NA, NA))
d$g_latin1 <- iconv(c("Gen\u00e8ve", "Gen\u00e8ve", "Z\u00fcrich", "Z\u00fcrich", NA, NA), "UTF-8", "latin1")
d$g_logical <- c(TRUE, TRUE, FALSE, FALSE, NA, NA)

d$surv <- survival::Surv(days, d$status > 0)
d$list <- as.list(days)
d$frame <- data.frame(a = days, b = days)
d$complex <- complex(real = days)
d$raw <- as.raw(1:6)
saveRDS(d, "types.rds")

cohort <- data.table::as.data.table(d[1:4])
model <- glm(status == 1 ~ risk, binomial, d[1:4])
model$call <- model$family$aic <- model$family$simulate <- NULL
booster <- list(bytes = as.raw(0:255), base = .BaseNamespaceEnv, package = as.environment("package:stats"))
lookup <- data.frame(id = 1:2, name = c("a", "b"))
many <- paste0("x", 1:1500)
for (name in many) assign(name, 1)
suppressWarnings(save(list = c("booster", "model", "lookup", many, "cohort"), file = "workspace.RData", compress = "xz"))
saveRDS(d[c(1:4, 5, 15)], "ascii.rds", ascii = TRUE, version = 2)

# Compiled functions among the constants of another, as in the methods that a ggplot or a fitted model carries.
inner <- compiler::cmpfun(function(x) if (x > 0) f(g(x), g(x)) else h(x))
outer <- compiler::cmpfun(eval(bquote(function(y) .(inner)(y) + .(inner)(k(y)))))
save(outer, cohort, file = "compiled.RData")
