# A perceptron fires if the weighted sum of an example's features passes its threshold.
index e : 4096
index i : 256
input Threshold = 0.5
Y[e] = step(W[i] X[e, i] - Threshold)
