# Softmax along each row.
index i, j : 512
P[i, j] = SOFTMAX j. X[i, j]
