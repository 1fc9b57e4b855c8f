# The gradients of causal attention by its queries, keys and values. G is the gradient that comes from above.
index h : 8
index q, p : 1024
index d : 64
P[h, q, p] = SOFTMAX p. IF p <= q THEN Q[h, q, d] K[h, p, d] / 8 ELSE -inf
Loss = P[h, q, p] V[h, p, d] G[h, q, d]
dQ[h, q, d] = GRAD(Loss, Q[h, q, d])
dK[h, p, d] = GRAD(Loss, K[h, p, d])
dV[h, p, d] = GRAD(Loss, V[h, p, d])
output dQ, dK, dV
