# Writes lars.csv: the knots of the infinitesimal forward stagewise path on the diabetes data.
# Run it from this directory.
library(lars)
data <- read.csv("../../../data/diabetes.csv")
X <- as.matrix(data[, 1:10])
knots <- coef(lars(X, data[, 11], type = "forward.stagewise"))
deviations <- sqrt(colMeans(scale(X, scale = FALSE)^2))
arc_length <- cumsum(abs(diff(knots)) %*% deviations)
# The last knot is least squares, around which a finite step oscillates.
write.csv(head(cbind(arc_length, knots[-1, ]), -1), "lars.csv", row.names = FALSE)
