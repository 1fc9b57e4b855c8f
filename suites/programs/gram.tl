# The Gram matrix of a tall matrix.
index n : 8192
index i, j : 128
G[i, j] = X[n, i] X[n, j]
