# The gradients of an Elman network by its weights, through all of its steps.
index t : 100
index b : 32
index i, j, k : 256
input W[i, j] ~ uniform(-0.06, 0.06)
input V[i, k] ~ uniform(-0.06, 0.06)
H[t, b, i] = tanh(W[i, j] H[t - 1, b, j] + V[i, k] U[t, b, k])
Loss = SUM t, b, i. H[t, b, i]^2
dW[i, j] = GRAD(Loss, W[i, j])
dV[i, k] = GRAD(Loss, V[i, k])
output dW, dV
