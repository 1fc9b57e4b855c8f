# A rank-one update.
index i, j : 1024
B[i, j] = A[i, j] + x[i] y[j]
