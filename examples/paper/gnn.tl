# A graph network. In each layer, a node adds up the messages of its neighbours and updates its embedding.
index n, m : 500
index l : 3
index d, c : 32
input Neighbour[n, m] ~ bernoulli(0.02)
input Send[l, d, c] ~ normal(0, 0.1)
input Gather[l, d, c] ~ normal(0, 0.1)
input Keep[l, d, c] ~ normal(0, 0.1)

Embedding[0, n, d] = X[n, d]
Message[l, n, d] = relu(Send[l, d, c] Embedding[l, n, c])
Received[l, n, d] = Neighbour[n, m] Message[l, m, d]
Updated[l, n, d] = relu(Gather[l, d, c] Received[l, n, c] + Keep[l, d, c] Embedding[l, n, c])
Embedding[l + 1, n, d] = Updated[l, n, d]

# Predictions for each node, for each pair of nodes, and for the whole graph.
Final[n, d] = Updated[size(l) - 1, n, d]
Node[n] = sig(Out[d] Final[n, d])
Link[n, m] = sig(Final[n, d] Final[m, d])
Graph = sig(MEAN n. Out[d] Final[n, d])
