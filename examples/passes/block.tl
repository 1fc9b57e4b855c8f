# A soft nearest-neighbour average. `block` keeps a few rows of the weights in cache at a time.
index q, p : 3000
index d : 16
Weight[q, p] = SOFTMAX p. Query[q, d] Key[p, d]
Average[q, d] = Weight[q, p] Value[p, d]
