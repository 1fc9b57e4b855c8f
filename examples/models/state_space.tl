# The scan of a selective state-space layer: each channel decays by A and gains B.
index t : 8192
index c : 256
input A[t, c] ~ uniform(0, 1)
H[t, c] = A[t, c] H[t - 1, c] + B[t, c]
