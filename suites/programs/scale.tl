# A copy with one multiplication.
index i : 1048576
Y[i] = 3 X[i]
