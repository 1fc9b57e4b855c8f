# Three sets of weights applied to one batch. `factor` adds the weights first and multiplies once.
index b, i, o : 384
Y[b, o] = X[b, i] Base[i, o] + X[b, i] Task[i, o] + X[b, i] User[i, o]
