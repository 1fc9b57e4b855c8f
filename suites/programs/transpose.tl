# Either the reads or the writes are a row apart.
index i, j : 1024
Y[j, i] = X[i, j]
