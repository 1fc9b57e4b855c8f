# Four layers of causal attention, written as a recurrence. `unroll` writes them out, so that the
# masked half of each layer's scores is skipped and the rest is never held whole.
index l : 4
index t, s : 2048
index c, d : 64
In[0, t, d] = X[t, d]
In[l + 1, t, d] = Out[l, t, d]
Q[l, t, c] = In[l, t, d] W[l, c, d] / 64
P[l, t, s] = SOFTMAX s. IF s <= t THEN Q[l, t, c] In[l, s, c] ELSE -inf
Out[l, t, d] = In[l, t, d] + P[l, t, s] In[l, s, d]
Y[t, d] = Out[size(l) - 1, t, d]
output Y
