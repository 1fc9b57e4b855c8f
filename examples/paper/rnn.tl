# A recurrent network that reads a sequence and gives its last state. Only the state in use is stored.
index t : 1000
index i, j : 128
index k : 64
input W[i, j] ~ normal(0, 0.1)
input V[i, k] ~ normal(0, 0.1)
X[i, *t] = sig(W[i, j] X[j, *t - 1] + V[i, k] U[k, t])
Last[i] = X[i, size(t) - 1]
