# A deep network's gradient. Under --memory-limit 40M, `checkpoint` makes some layers twice.
index b : 16384
index i, j : 64
H1[b, j] = tanh(X[b, i] W[i, j] / 8)
H2[b, j] = tanh(H1[b, i] W[i, j] / 8)
H3[b, j] = tanh(H2[b, i] W[i, j] / 8)
H4[b, j] = tanh(H3[b, i] W[i, j] / 8)
H5[b, j] = tanh(H4[b, i] W[i, j] / 8)
H6[b, j] = tanh(H5[b, i] W[i, j] / 8)
H7[b, j] = tanh(H6[b, i] W[i, j] / 8)
H8[b, j] = tanh(H7[b, i] W[i, j] / 8)
H9[b, j] = tanh(H8[b, i] W[i, j] / 8)
Loss = SUM b, i. H9[b, i]^2
dW[i, j] = GRAD(Loss, W[i, j])
output dW
