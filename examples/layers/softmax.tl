# The probabilities of each next token, from its logits.
index t : 2048
index v : 8192
P[t, v] = SOFTMAX v. X[t, v]
