# Causal linear attention, written with its square matrix. `prefix` takes it in linear time.
index t, s : 2048
index d, e : 32
O[t, e] = SUM s. IF s <= t THEN (SUM d. Q[t, d] K[s, d]) V[s, e] ELSE 0
