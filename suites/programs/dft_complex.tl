# The discrete Fourier transform by its definition, of b complex signals.
index b : 4096
domain N : 64
index n, k : N
input I = 1j
input X[b, n] ~ complex uniform(-1, 1)
W[k, n] = exp(-2 * pi * I * k * n / size(N))
Y[b, k] = W[k, n] X[b, n]
