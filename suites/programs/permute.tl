# A transpose of three axes that leaves none in place.
index i, j, k : 128
Y[k, i, j] = X[i, j, k]
