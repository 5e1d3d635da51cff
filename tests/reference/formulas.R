# Design matrices from R, for the formula tests. Run from tests/: Rscript reference/formulas.R
library(splines)
invisible(Sys.setlocale("LC_COLLATE", "C"))
cars <- read.csv("datasets/mtcars.csv")
cars$kind <- c("b", "a", "c")[cars$gear - 2]
cars$box <- c("auto", "manual")[cars$am + 1]
cars$vee <- cars$vs == 0
cars$`kerb weight` <- cars$wt * 1000
cars$disp[c(2, 9)] <- NA
new <- transform(cars[c(1, 3, 16, 28), ], hp = c(40, 120, 250, 400), check.names = FALSE)

formulas <- c(
  "mpg ~ wt * hp", "mpg ~ hp:wt + wt", "mpg ~ (wt + hp + kind)^2", "mpg ~ (wt + hp + box)^3 - wt:hp:box",
  "mpg ~ kind * box", "mpg ~ kind:box", "mpg ~ 0 + kind:box", "mpg ~ kind + kind:box", "mpg ~ kind / wt",
  "mpg ~ (kind + box) / wt", "mpg ~ kind + wt %in% kind", "mpg ~ wt:kind", "mpg ~ -1 + wt + kind + box",
  "mpg ~ wt + kind - 1", "mpg ~ 0 + wt + 1", "mpg ~ vee * wt", "mpg ~ 0 + vee", "mpg ~ kind:wt + box:wt",
  "mpg ~ `kerb weight` + log(`kerb weight`)", "mpg ~ I(wt^2) + I(wt/hp) + I(-wt^2+2*hp) + I(2^-wt)",
  "mpg ~ factor(wt>3) + I(hp >= 110 & wt < 3) + I(!(cyl == 4 | hp > 200))", "mpg ~ I(kind == 'a') + I(cyl %in% c(4, 8))",
  "mpg ~ factor(disp > 200) + wt", "mpg ~ I(disp > 200 | hp > 100)", "mpg ~ scale(disp) + scale(hp, scale = FALSE)",
  "mpg ~ scale(hp) + disp", "mpg ~ poly(hp, 2) * box", "mpg ~ poly(hp, degree = 3, raw = TRUE)", "mpg ~ poly(hp, 1)",
  "mpg ~ ns(hp, 4)", "mpg ~ ns(hp, df = 1)", "mpg ~ ns(hp, 2):box", "mpg ~ ns(hp, knots = c(100, 150))",
  "mpg ~ ns(hp, df = 3, Boundary.knots = c(80, 250))", "mpg ~ ns(carb, 4) + ns(disp, 3)",
  "mpg ~ cut(wt, 3)", "mpg ~ cut(hp, c(0, 110, 175, Inf))", "mpg ~ cut(hp, c(0, 110, 500), right = FALSE)",
  "mpg ~ exp(wt) + sqrt(hp) + log(hp, 2) + log10(wt) + I(hp * 1e5) + I(0.50 * wt) + I(hp %% 7)",
  "mpg ~ relevel(factor(cyl), ref = '6') + factor(gear, levels = c(5, 4, 3))", "log(mpg) ~ . - hp - kind + offset(wt)"
)
plain <- function(x) list(columns = I(colnames(x)), values = matrix(as.vector(x), nrow(x)))
cases <- lapply(setNames(nm = formulas), function(text) {
  fit <- lm(as.formula(text), cars)
  terms <- delete.response(terms(fit))
  again <- model.matrix(terms, model.frame(terms, new, xlev = fit$xlevels))
  list(values = list(n = nobs(fit), first = plain(head(model.matrix(fit), 8)), new = plain(again)))
})
jsonlite::write_json(list(cases = cases), "reference/formulas.json", auto_unbox = TRUE, digits = I(15))
