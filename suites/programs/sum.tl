# Reads only.
index i : 1048576
s = X[i]
