"""Write `model.R`, which fits each regression again in lme4, and the rows that it reads.

The rows hold no transcript text, and numbers replace the ids of speakers, conversations and other
groups. A user's text enters the script only as a plain ASCII name, or as an escaped string.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from pandas import DataFrame

from sociolect.corpora.tables import escape_formula
from sociolect.outputs import write_text
from sociolect.results.frames import write_frame
from sociolect.results.model_tables import NamedModel
from sociolect.statistics.expressions import quote_column_name
from sociolect.statistics.formulas import format_terms
from sociolect.statistics.model import Model

SCRIPT_FILE = "model.R"
ROWS_FOLDER = "model_rows"

_SCRIPT_PREAMBLE = """\
# Fits each regression of this folder again with lme4, and prints its estimates and the
# chi-square of each factor. Run it in this folder: Rscript model.R
#
# Each row stands for `count` observations. The variables are computed already, and the rows that
# a model excludes are removed. lme4's standard errors have no small-sample correction.
library(lme4)

# This is glmer's usual Laplace fit. Its own search is slow, and stops short where terms differ in
# scale. So nlminb searches instead, in steps of one standard error from a quick first fit.
fit_logistic <- function(formula, rows, tolerance = 1e-10) {
  rough <- glmer(formula, rows, binomial, weights = count, nAGQ = 0,
                 control = glmerControl(calc.derivs = FALSE, check.scaleX = "ignore"))
  theta <- pmax(getME(rough, "theta"), getME(rough, "lower") + 0.1)
  steps <- as.matrix(bdiag(diag(0.05, length(theta)), t(chol(vcov(rough)))))
  search <- function(fn, par, lower, upper, control) {
    moved <- function(distances) par + drop(steps %*% distances)
    best <- nlminb(0 * par, function(distances) fn(moved(distances)) / 2,
                   control = list(rel.tol = tolerance))
    list(par = moved(best$par), fval = 2 * best$objective, conv = 0)
  }
  glmer(formula, rows, binomial, weights = count, start = list(theta = theta, fixef = fixef(rough)),
        control = glmerControl(search, calc.derivs = FALSE, check.scaleX = "ignore",
                               nAGQ0initStep = FALSE, tolPwrss = 1e-13))
}

# lmer's weights are not frequencies, so each row is repeated.
fit_linear <- function(formula, rows, ...) {
  lmer(formula, rows[rep(seq_len(nrow(rows)), rows$count), ], REML = FALSE,
       control = lmerControl("bobyqa", check.scaleX = "ignore"))
}

# The likelihood-ratio tests that drop1 gives.
test_terms <- function(model, rows, terms, fit_model) {
  smaller <- lapply(terms, function(term) {
    fit_model(update(formula(model), paste(". ~ . -", term)), rows, tolerance = 1e-8)
  })
  data.frame(
    term = terms,
    chi_square = vapply(smaller, function(fit) 2 * c(logLik(model) - logLik(fit)), 0),
    df = vapply(smaller, function(fit) length(fixef(model)) - length(fixef(fit)), 0L)
  )
}

read_rows <- function(name, levels) {
  rows <- read.csv(file.path("model_rows", paste0(name, ".csv")), colClasses = "character",
                   na.strings = character(), encoding = "UTF-8")
  for (column in names(rows)) {
    values <- rows[[column]]
    is_factor <- column %in% names(levels)
    rows[[column]] <- if (is_factor) factor(values, levels[[column]]) else as.numeric(values)
  }
  stopifnot(!anyNA(rows))
  rows
}

models <- list()
tests <- list()
refit_table <- function(name, fit_model, formula, levels, terms) {
  cat("\\n==== tables/", name, " ====\\n", sep = "")
  rows <- read_rows(name, levels)
  models[[name]] <<- fit_model(formula, rows)
  print(coef(summary(models[[name]]))[, 1:2, drop = FALSE])
  print(VarCorr(models[[name]]))
  cat(sprintf("Log likelihood %.3f, AIC %.2f\\n", logLik(models[[name]]), AIC(models[[name]])))
  tests[[name]] <<- test_terms(models[[name]], rows, terms, fit_model)
  print(format(tests[[name]], digits = 1, nsmall = 2, scientific = FALSE), row.names = FALSE)
}
"""


def write_r_script(folder: Path, models: Sequence[NamedModel]) -> None:
    """Write the script `model.R`, which refits some regressions in lme4, and its data files.

    It includes their refits without non-significant interactions or with topic-drift controls.
    """
    calls = [
        _write_model(folder, member.name, member.model)
        for named in models
        for member in named.with_refits()
        if member.model.fit
    ]
    if calls:
        write_text(folder / SCRIPT_FILE, "\n".join([_SCRIPT_PREAMBLE, *calls]))


def _write_model(folder: Path, name: str, model: Model) -> str:
    """Write a regression's data as a CSV file, and return the R code that fits it."""
    assert model.design
    design = model.design
    formula = design.formula
    variables = _r_names(design.values, taken=("outcome", "count"))
    groups = _r_names(formula.grouping_columns, taken=("outcome", "count", *variables.values()))

    columns = {"outcome": design.outcome, "count": design.weights}
    columns |= {r_name: design.values[variable] for variable, r_name in variables.items()}
    columns |= {r_name: design.groups[group] + 1 for group, r_name in groups.items()}
    write_frame(folder / ROWS_FOLDER / f"{name}.csv", DataFrame(columns))

    levels = []
    for variable in filter(design.is_category, variables):
        names = (str(escape_formula(level)) for level in design.values[variable].cat.categories)
        levels.append(f"\n    {variables[variable]} = {_r_strings(names)}")
    terms = format_terms(formula.terms, formula.random, variables, groups)
    tested_terms = [factor.variables for factor in model.factors.values() if factor.test]
    right_side = " +\n    ".join(terms)
    return (
        f'refit_table(\n  "{name}",\n'
        f"  fit_model = {'fit_linear' if design.is_linear else 'fit_logistic'},\n"
        f"  formula = outcome ~\n    {right_side},\n"
        f"  levels = list({','.join(levels)}),\n"
        f"  terms = {_r_strings(format_terms(tested_terms, [], variables, groups))}\n)\n"
    )


def _r_names(names: Iterable[str], taken: Collection[str]) -> dict[str, str]:
    """Map each column to a unique ASCII name that R can't read as a keyword or as code.

    `taken` holds names that are already in use.
    """
    r_names: dict[str, str] = {}
    for name in names:
        r_name = "_".join(re.findall("[a-z0-9]+", name.lower()))[:60]
        if quote_column_name(r_name) != r_name:
            r_name = f"x_{r_name}"
        while r_name in taken or r_name in r_names.values():
            r_name += "_"
        r_names[name] = r_name
    return r_names


def _r_strings(texts: Iterable[str]) -> str:
    """Write an R character vector, escaping every character that isn't known to be harmless."""
    escaped = [
        re.sub(r"[^A-Za-z0-9 _.:+-]", lambda match: f"\\U{{{ord(match[0]):x}}}", text)
        for text in texts
    ]
    if not escaped:
        return "character()"
    return 'c("' + '", "'.join(escaped) + '")'
