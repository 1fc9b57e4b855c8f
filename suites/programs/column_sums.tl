# A reduction across rows.
index i, j : 1024
y[j] = X[i, j]
