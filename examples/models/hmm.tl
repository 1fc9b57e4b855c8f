# The log-likelihood of a sequence under a hidden Markov model. Emit and Move hold logarithms.
index t : 2000
index r, s : 64
Alpha[0, s] = Emit[0, s]
Alpha[t + 1, s] = Emit[t + 1, s] + LOGSUMEXP r. Alpha[t, r] + Move[r, s]
Likelihood = LOGSUMEXP s. Alpha[size(t) - 1, s]
output Likelihood
