# Writes, for the diabetes data, lars.csv (the exact lasso between the knots of its path) and
# glmnet.csv (held-out errors, with row i in fold i mod 5). Run it from this directory.
library(glmnet)
library(lars)
data <- read.csv("../../../data/diabetes.csv")
X <- as.matrix(data[, 1:10])
y <- data[, 11]

path <- lars(X, y, type = "lasso")
between <- (path$lambda + c(path$lambda[-1], 0)) / 2
exact <- coef(path, s = between, mode = "lambda")
write.csv(cbind(lambda = between / sqrt(nrow(X)), exact), "lars.csv", row.names = FALSE)

folds <- cv.glmnet(X, y, lambda = 40 * 0.7^(0:19), foldid = (seq_along(y) - 1) %% 5 + 1,
                   control = list(thresh = 1e-22, maxit = 1e7))
write.csv(with(folds, cbind(lambda, error = cvm, best = lambda == lambda.min,
                            one_standard_error = lambda == lambda.1se)),
          "glmnet.csv", row.names = FALSE)
