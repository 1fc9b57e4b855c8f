# The likeliest states of a hidden Markov model. Best runs forward, and Path follows its choices back.
index t : 2000
index r, s : 64
Best[0, s] = Emit[0, s]
Best[t + 1, s] = Emit[t + 1, s] + MAX r. Best[t, r] + Move[r, s]
From[t, s] = ARGMAX r. Best[t, r] + Move[r, s]
Path[t] = IF t = size(t) - 1 THEN (ARGMAX s. Best[t, s]) ELSE From[t, Path[t + 1]]
output Path
