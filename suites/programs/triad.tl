# Two reads and one write for each element.
index i : 1048576
Z[i] = X[i] + 3 Y[i]
