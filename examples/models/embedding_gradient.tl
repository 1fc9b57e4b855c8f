# The gradients of DistMult's loss on a batch of triples. Each look-up becomes a scatter.
index n : 20000
index e : 10000
index r : 100
index d : 128
input E[e, d] ~ uniform(-1, 1)
input R[r, d] ~ uniform(-1, 1)
Score[n] = E[head[n], d] R[relation[n], d] E[tail[n], d]
Loss = SUM n. (Score[n] - 1)^2
dE[e, d] = GRAD(Loss, E[e, d])
dR[r, d] = GRAD(Loss, R[r, d])
output dE, dR
