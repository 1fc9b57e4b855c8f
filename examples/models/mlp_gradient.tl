# The gradients of cross-entropy by the weights of a three-layer classifier.
index b : 256
index i : 784
index j, k : 1024
index o : 10
input W1[i, j] ~ uniform(-0.03, 0.03)
input W2[j, k] ~ uniform(-0.03, 0.03)
input W3[k, o] ~ uniform(-0.03, 0.03)
H1[b, j] = tanh(X[b, i] W1[i, j])
H2[b, k] = gelu(H1[b, j] W2[j, k])
Z[b, o] = H2[b, k] W3[k, o]
Loss = MEAN b. (LOGSUMEXP o. Z[b, o]) - Z[b, label[b]]
dW1[i, j] = GRAD(Loss, W1[i, j])
dW2[j, k] = GRAD(Loss, W2[j, k])
dW3[k, o] = GRAD(Loss, W3[k, o])
output dW1, dW2, dW3
