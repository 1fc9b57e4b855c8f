# Scores for every position, of which only the last is used. `crop` computes that row alone.
index t : 256
index d : 256
index v : 4000
Scores[t, v] = H[t, d] E[v, d]
Next[v] = SOFTMAX v. Scores[size(t) - 1, v]
