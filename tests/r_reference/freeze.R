# Writes frozen.jsonl: seeded inputs and what R makes of them, so that the tests need no R.
#   Rscript tests/r_reference/freeze.R
suppressMessages({
  library(pROC)
  library(exact2x2)
  library(jsonlite)
})
set.seed(1)
here <- dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE)))
output <- file(file.path(here, "frozen.jsonl"), "w")
emit <- function(kind, ...) {
  writeLines(toJSON(list(kind = kind, ...), auto_unbox = TRUE, digits = I(15), na = "null"), output)
}
pick <- function(values) values[[sample.int(length(values), 1)]]
quietly <- function(value) suppressMessages(suppressWarnings(value))

packages <- c("pROC", "caret", "yardstick", "exact2x2", "exactRankTests", "survey")
versions <- sapply(packages, function(name) as.character(packageVersion(name)), simplify = FALSE)
emit("versions", R = as.character(getRversion()), packages = versions)

truth_of <- function(n, least) {
  positives <- min(max(round(n * pick(c(0.05, 0.2, 0.5, 0.9))), least), n - least)
  sample(rep(0:1, c(n - positives, positives)))
}
scores_for <- function(truth) {
  round(rnorm(length(truth)) + truth * pick(c(-0.5, 0.5, 1.5, 3)), pick(c(0, 1, 3)))
}
curve_of <- function(truth, scores) roc(truth, scores, levels = c(0, 1), direction = "<")
sides <- c("two.sided", "two.sided", "greater", "less")
levels_asked <- c(0.95, 0.95, 0.9, 0.99)

for (case in 1:100) {
  truth <- truth_of(pick(c(5, 8, 15, 40, 120)), 2)
  other_truth <- truth_of(pick(c(6, 20, 50)), 2)
  a <- scores_for(truth)
  b <- scores_for(truth)
  other <- scores_for(other_truth)
  level <- pick(levels_asked)
  side <- pick(sides)
  first <- curve_of(truth, a)
  test <- function(second, ...) quietly(roc.test(first, second, method = "delong", alternative = side, ...))
  paired <- test(curve_of(truth, b), paired = TRUE, conf.level = level)
  unpaired <- test(curve_of(other_truth, other), paired = FALSE)
  emit("scores",
    truth = truth, a = a, b = b, other_truth = other_truth, other = other, level = level, side = side,
    auc = as.numeric(quietly(ci.auc(first, conf.level = level, method = "delong"))),
    variance = quietly(var(first, method = "delong")),
    average_precision = yardstick::average_precision_vec(factor(truth, 1:0), a),
    paired = c(unname(paired$statistic), paired$p.value), paired_limits = as.numeric(paired$conf.int),
    unpaired = c(unname(unpaired$statistic), unpaired$p.value)
  )
}

for (case in 1:120) {
  k <- pick(c(2, 2, 3, 5))
  shares <- rexp(k)^2
  table <- matrix(rpois(k * k, pick(c(1, 4, 30, 3000)) * shares * (0.2 + diag(k) * pick(c(0, 1, 8)))), k) + diag(k)
  # Rows are the truth. The last class is positive, so it comes first for R.
  as_class <- function(codes) factor(rep(codes, table), k:1)
  truth <- as_class(row(table))
  predicted <- as_class(col(table))
  caret <- caret::confusionMatrix(predicted, truth)
  measures <- list(
    mcc = yardstick::mcc_vec(truth, predicted), kappa = yardstick::kap_vec(truth, predicted)
  )
  by_average <- sapply(if (k == 2) "binary" else c("macro", "micro", "macro_weighted"), function(average) {
    of <- function(metric, ...) metric(truth, predicted, estimator = average, ...)
    list(
      precision = of(yardstick::precision_vec), recall = of(yardstick::recall_vec),
      specificity = of(yardstick::spec_vec), f1 = of(yardstick::f_meas_vec),
      fbeta = of(yardstick::f_meas_vec, beta = 2)
    )
  }, simplify = FALSE)
  emit("labels",
    table = table, overall = as.list(caret$overall), measures = measures, by_average = by_average,
    by_class = if (k == 2) as.list(caret$byClass) else NA,
    wilson = as.numeric(quietly(prop.test(sum(diag(table)), sum(table), correct = FALSE))$conf.int)
  )
}

for (case in 1:120) {
  n <- pick(c(3, 10, 25, 80, 400, 5000))
  discordant <- rbinom(1, n, pick(c(0.02, 0.1, 0.4, 0.9, 1)))
  wins <- rbinom(1, discordant, pick(c(0.03, 0.3, 0.5, 0.7, 1)))
  table <- matrix(c(n - discordant, discordant - wins, wins, 0), 2)
  level <- pick(levels_asked)
  side <- pick(sides)
  exact <- mcnemarExactDP(wins, discordant, n, conf.level = level, alternative = side)
  emit("mcnemar",
    n = n, wins = wins, losses = discordant - wins, level = level, side = side,
    exact = exact$p.value, limits = as.numeric(exact$conf.int),
    midp = if (discordant) exact2x2(table, paired = TRUE, midp = TRUE, conf.int = FALSE)$p.value else NA,
    chi2 = mcnemar.test(table, correct = FALSE)$p.value, corrected = mcnemar.test(table)$p.value
  )
}

for (case in 1:20) {
  k <- pick(3:5)
  truth <- c(rep(1:k, 2), sample(k, 20, TRUE, rexp(k)))
  scores <- round(matrix(runif(length(truth) * k), ncol = k) + 0.4 * outer(truth, 1:k, "=="), 1)
  of <- function(metric, average) metric(factor(truth), scores, estimator = average)
  emit("score_matrix",
    truth = truth, scores = scores,
    macro = c(of(yardstick::roc_auc_vec, "macro"), of(yardstick::average_precision_vec, "macro")),
    weighted = c(of(yardstick::roc_auc_vec, "macro_weighted"), of(yardstick::average_precision_vec, "macro_weighted"))
  )
}

for (case in 1:40) {
  n <- pick(c(7, 12, 30, 60))
  # Whole numbers, so that R's ties are exact.
  scores <- round(matrix(rnorm(n * 3, rep(c(0, 0.5, 1), each = n)), n) * pick(c(3, 1e5)))
  signed <- quietly(wilcox.test(scores[, 1], scores[, 2], paired = TRUE, conf.int = TRUE))
  # Given ties or zeros, wilcox.test leaves its exact distribution; exactRankTests does not.
  # Its interval keeps one distribution for every shift, so only its test is used.
  gaps <- scores[, 1] - scores[, 2]
  mostly_tied <- 2 * length(unique(abs(gaps[gaps != 0]))) <= sum(gaps != 0)
  if ((sum(gaps != 0) < 50 || mostly_tied) && !grepl("exact", signed$method)) {
    signed <- exactRankTests::wilcox.exact(gaps[gaps != 0], exact = TRUE, conf.int = TRUE)
  }
  welch <- t.test(scores[, 1], scores[, 2])
  friedman <- friedman.test(scores)
  emit("saved_scores",
    scores = scores, friedman = c(unname(friedman$statistic), friedman$p.value),
    wilcoxon = c(unname(signed$statistic), signed$p.value), exact = grepl("rank exact", signed$method),
    shift = c(unname(signed$estimate), signed$conf.int), welch = c(welch$p.value, welch$conf.int)
  )
}

for (case in 1:10) {
  n <- pick(c(20, 100, 500))
  disagreement <- pick(c(0.1, 0.3, 0.6))
  difference <- disagreement * pick(c(0.2, 0.5, 0.9))
  power <- powerPaired2x2((disagreement + difference) / 2, (disagreement - difference) / 2, n, errbound = 1e-12)
  emit("power", n = n, disagreement = disagreement, difference = difference, power = power$power)
}

for (case in 1:8) {
  n <- pick(c(60, 300))
  rows <- data.frame(truth = truth_of(n, 15), weight = round(rexp(n) + 0.1, 2))
  rows$group <- if (case %% 2) 1:n else sample(20, n, TRUE)
  rows$a <- abs(rows$truth - (runif(n) < 0.2))
  rows$right <- 1 * (rows$a == rows$truth)
  rows[c("u", "v")] <- round(rlnorm(2 * n), 2)
  design <- survey::svydesign(~group, weights = ~weight, data = rows)
  accuracy <- survey::svyciprop(~right, design, method = "beta")
  recall <- survey::svyratio(~ I(right * truth), ~truth, design)
  gap <- survey::svymean(~ I(u - v), design)
  emit(
    "survey", rows = as.list(rows), clustered = case %% 2 == 0,
    accuracy = unname(c(accuracy, confint(accuracy), survey::SE(accuracy))),
    recall = unname(c(coef(recall), survey::SE(recall))), gap = unname(c(coef(gap), survey::SE(gap))),
    paired_t = with(t.test(rows$u, rows$v, paired = TRUE), c(p.value, conf.int))
  )
}

for (case in 1:12) {
  n <- pick(c(40, 150, 400))
  truth <- truth_of(n, 12)
  p <- pmin(pmax(round(plogis(rnorm(n) + truth - 0.5), pick(c(1, 2, 6))), 0.01), 0.99)
  curve <- roc(truth, p, levels = c(0, 1), direction = "<")
  line <- function(formula) {
    fit <- glm(formula, binomial, control = list(epsilon = 1e-14))
    unname(tail(cbind(coef(fit), confint.default(fit)), 1)[1, ])
  }
  emit(
    "probabilities", truth = truth, p = p,
    area = as.numeric(auc(curve, partial.auc = c(1, 0.8))),
    recall = coords(curve, 0.9, "specificity")$sensitivity,
    specificity = coords(curve, 0.75, "sensitivity")$specificity,
    slope = line(truth ~ qlogis(p)), intercept = line(truth ~ offset(qlogis(p)))
  )
}
close(output)
