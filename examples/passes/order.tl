# A low-rank update applied to a batch. `order` never forms the product of the two thin matrices.
index b : 64
index i, o : 1024
index r : 8
Y[b, o] = Down[i, r] Up[r, o] X[b, i]
