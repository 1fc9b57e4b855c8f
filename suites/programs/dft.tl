# The discrete Fourier transform by its definition, of b signals with real and imaginary parts.
index b : 4096
domain N : 64
index n, k : N
C[k, n] = cos(2 * pi * k * n / size(N))
S[k, n] = sin(2 * pi * k * n / size(N))
Yre[b, k] = C[k, n] Xre[b, n] + S[k, n] Xim[b, n]
Yim[b, k] = C[k, n] Xim[b, n] - S[k, n] Xre[b, n]
