# Five gates, each on four of twenty qubits. An index runs over the 16 states of its four.
index a, b, c, d, e, A, B, C, D, E : 16
input G1[A, a] ~ complex uniform(-1, 1)
input G2[B, b] ~ complex uniform(-1, 1)
input Psi[a, b, c, d, e] ~ complex uniform(-1, 1)
Out[A, B, C, D, E] = G1[A, a] G2[B, b] G1[C, c] G2[D, d] conj(G1[E, e]) Psi[a, b, c, d, e]
