# A matrix times a vector.
index i, j : 2048
y[i] = A[i, j] x[j]
