# fft_two_factors.tl in complex numbers.
index b : 1024
domain N1 : 16
domain N2 : 16
index n1, k1 : N1
index n2, k2 : N2
input I = 1j
input X[b, n1, n2] ~ complex uniform(-1, 1)

W1[k1, n1] = exp(-2 * pi * I * k1 * n1 / size(N1))
Twiddle[k1, n2] = exp(-2 * pi * I * k1 * n2 / (size(N1) * size(N2)))
W2[k2, n2] = exp(-2 * pi * I * k2 * n2 / size(N2))

A[b, k1, n2] = W1[k1, n1] X[b, n1, n2]
B[b, k1, n2] = Twiddle[k1, n2] A[b, k1, n2]
Y[b, k2, k1] = W2[k2, n2] B[b, k1, n2]
