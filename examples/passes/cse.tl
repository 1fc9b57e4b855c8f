# A layer and its slope, each written out in full. `cse` computes their product once.
index b, i, j, o : 384
Value[b, o] = tanh(X[b, i] W[i, o])
Slope[o, b] = 1 - tanh(W[j, o] X[b, j])^2
