# One read and one write for each element.
index i : 1048576
Y[i] = X[i]
