# A multilayer perceptron of any depth, as a recurrence along the layers.
# It has a loss and its gradients, so examples/train.py can fit it to data.
index e : 256
index l : 3
index f : 2
index j, k : 32
input In[j, f] ~ normal(0, 1)
input W[l, j, k] ~ normal(0, 0.2)
input B[l, j] ~ normal(0, 0.2)
input Out[j] ~ normal(0, 0.2)
input Label[e] ~ bernoulli(0.5)

Below[0, e, j] = In[j, f] X[e, f]
Below[l + 1, e, j] = H[l, e, j]
H[l, e, j] = tanh(W[l, j, k] Below[l, e, k] + B[l, j])
Logit[e] = Out[j] H[size(l) - 1, e, j]
Loss = MEAN e. softplus(Logit[e]) - Label[e] Logit[e]

dIn[j, f] = GRAD(Loss, In[j, f])
dW[l, j, k] = GRAD(Loss, W[l, j, k])
dB[l, j] = GRAD(Loss, B[l, j])
dOut[j] = GRAD(Loss, Out[j])
output Loss, dIn, dW, dB, dOut
