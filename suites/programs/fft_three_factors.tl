# A transform of length N1 N2 N3 as three contractions, each with its twiddle factors folded in.
# Axes c and d hold the real and the imaginary part: cos((d - c) pi / 2 - t) is the 2 x 2 matrix
# that multiplies by exp(-i t). In row-major order, X[b, d] is a signal and Y[b, c] its spectrum.
index b : 128
index c, d : 2
domain N1 : 16
domain N2 : 16
domain N3 : 16
index n1, k1 : N1
index n2, k2 : N2
index n3, k3 : N3

# Each stage's frequency, in turns for each step of its n.
F1[k1] = k1 / size(N1)
F2[k2, k1] = (k2 + F1[k1]) / size(N2)
F3[k3, k2, k1] = (k3 + F2[k2, k1]) / size(N3)

W1[k1, c, d, n1] = cos((d - c) * pi / 2 - 2 * pi * n1 * F1[k1])
W2[k2, k1, c, d, n2] = cos((d - c) * pi / 2 - 2 * pi * n2 * F2[k2, k1])
W3[k3, k2, k1, c, d, n3] = cos((d - c) * pi / 2 - 2 * pi * n3 * F3[k3, k2, k1])

A[b, c, k1, n2, n3] = W1[k1, c, d, n1] X[b, d, n1, n2, n3]
B[b, c, k2, k1, n3] = W2[k2, k1, c, d, n2] A[b, d, k1, n2, n3]
Y[b, c, k3, k2, k1] = W3[k3, k2, k1, c, d, n3] B[b, d, k2, k1, n3]
