# A reduction along the contiguous axis.
index i, j : 1024
y[i] = X[i, j]
