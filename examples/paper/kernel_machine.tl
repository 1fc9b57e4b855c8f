# A kernel machine sets each query against its support vectors, by a polynomial and by a Gaussian kernel.
index q : 1000
index i : 2000
index j : 16
input Weight[i] ~ uniform(0, 0.1)
input Positive[i] ~ bernoulli(0.5)
input Bias = 0.1
input Variance = 4
Vote[i] = Weight[i] (2 * Positive[i] - 1)

Polynomial[q, i] = (Query[q, j] Support[i, j] / size(j) + 1)^3
Gaussian[q, i] = exp(-(Query[q, j] - Support[i, j])^2 / Variance)
ByPolynomial[q] = sig(Vote[i] Polynomial[q, i] + Bias)
ByGaussian[q] = sig(Vote[i] Gaussian[q, i] + Bias)
