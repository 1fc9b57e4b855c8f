# Scores that are written down by column and then read by row. `layout` stores them by row.
index i, j : 400
index d : 8
index n : 8
S[j, i] = tanh(X[i, d] Y[j, d])
Gated[n, i, j] = S[j, i] * Gate[n, i, j]
