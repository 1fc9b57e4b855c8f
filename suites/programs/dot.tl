# An inner product.
index i : 1048576
s = x[i] y[i]
