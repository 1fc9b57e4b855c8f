# Cooley and Tukey's factorisation of a transform of length N1 N2. In row-major order, X[b, n1, n2]
# is sample n1 N2 + n2 of signal b, and Y[b, k2, k1] is its frequency k2 N1 + k1.
index b : 1024
domain N1 : 16
domain N2 : 16
index n1, k1 : N1
index n2, k2 : N2

# Transforms of length N1.
C1[k1, n1] = cos(2 * pi * k1 * n1 / size(N1))
S1[k1, n1] = sin(2 * pi * k1 * n1 / size(N1))
Are[b, k1, n2] = C1[k1, n1] Xre[b, n1, n2] + S1[k1, n1] Xim[b, n1, n2]
Aim[b, k1, n2] = C1[k1, n1] Xim[b, n1, n2] - S1[k1, n1] Xre[b, n1, n2]

# The twiddle factors.
Ct[k1, n2] = cos(2 * pi * k1 * n2 / (size(N1) * size(N2)))
St[k1, n2] = sin(2 * pi * k1 * n2 / (size(N1) * size(N2)))
Bre[b, k1, n2] = Ct[k1, n2] Are[b, k1, n2] + St[k1, n2] Aim[b, k1, n2]
Bim[b, k1, n2] = Ct[k1, n2] Aim[b, k1, n2] - St[k1, n2] Are[b, k1, n2]

# Transforms of length N2.
C2[k2, n2] = cos(2 * pi * k2 * n2 / size(N2))
S2[k2, n2] = sin(2 * pi * k2 * n2 / size(N2))
Yre[b, k2, k1] = C2[k2, n2] Bre[b, k1, n2] + S2[k2, n2] Bim[b, k1, n2]
Yim[b, k2, k1] = C2[k2, n2] Bim[b, k1, n2] - S2[k2, n2] Bre[b, k1, n2]
