# fft_three_factors.tl in complex numbers.
index b : 128
domain N1 : 16
domain N2 : 16
domain N3 : 16
index n1, k1 : N1
index n2, k2 : N2
index n3, k3 : N3
input I = 1j
input X[b, n1, n2, n3] ~ complex uniform(-1, 1)

# Each stage's frequency, in turns for each step of its n.
F1[k1] = k1 / size(N1)
F2[k2, k1] = (k2 + F1[k1]) / size(N2)
F3[k3, k2, k1] = (k3 + F2[k2, k1]) / size(N3)

W1[k1, n1] = exp(-2 * pi * I * n1 * F1[k1])
W2[k2, k1, n2] = exp(-2 * pi * I * n2 * F2[k2, k1])
W3[k3, k2, k1, n3] = exp(-2 * pi * I * n3 * F3[k3, k2, k1])

A[b, k1, n2, n3] = W1[k1, n1] X[b, n1, n2, n3]
B[b, k2, k1, n3] = W2[k2, k1, n2] A[b, k1, n2, n3]
Y[b, k3, k2, k1] = W3[k3, k2, k1, n3] B[b, k2, k1, n3]
