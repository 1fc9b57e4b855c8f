# One round of k-means: each point joins its nearest centre, and each centre moves to the mean of its points.
index n : 50000
index k : 64
index d : 32
Label[n] = ARGMIN k. (SUM d. C[k, d]^2) - 2 * SUM d. X[n, d] C[k, d]
Total[Label[n], d] += X[n, d]
Count[Label[n]] += 1
Centre[k, d] = Total[k, d] / max(Count[k], 1)
output Centre
