# An Elman network over a batch of sequences. H[-1] lies outside the axis, so the state starts at 0.
index t : 200
index b : 32
index i, j, k : 256
input W[i, j] ~ uniform(-0.06, 0.06)
input V[i, k] ~ uniform(-0.06, 0.06)
H[t, b, i] = tanh(W[i, j] H[t - 1, b, j] + V[i, k] U[t, b, k])
