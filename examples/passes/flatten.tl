# A matrix of low rank, built in one equation and applied in the next. `flatten` joins the two, so
# that `order` can avoid building it.
index i, j : 1024
index b, r : 16
W[i, j] = U[i, r] V[r, j]
Y[i, b] = W[i, j] X[j, b]
