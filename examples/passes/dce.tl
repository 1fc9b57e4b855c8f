# A model with two heads, of which only the small one is asked for. `dce` drops the other.
index b, d, h : 256
index word : 2048
index label : 16
Hidden[b, h] = relu(X[b, d] W[d, h])
Words[b, word] = Hidden[b, h] Vocabulary[h, word]
Labels[b, label] = Hidden[b, h] Classifier[h, label]
output Labels
