# A transposed convolution that doubles an image's size. `phases` finds the four writes that reach
# each cell, so that nothing has to be sorted by where it goes.
index n : 8
index c : 64
index o : 32
index y, x : 32
index i, j : 4
Y[n, o, 2 * y + i, 2 * x + j] += W[c, o, i, j] X[n, c, y, x]
