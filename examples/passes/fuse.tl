# One step of the Adam optimizer. `fuse` makes its many elementwise operations one loop.
index p : 30000
M[p] = 0.9 Momentum[p] + 0.1 Gradient[p]
V[p] = 0.999 Square[p]^2 + 0.001 Gradient[p]^2
Next[p] = Weight[p] - 0.001 M[p] / (sqrt(V[p]) + 1e-8)
