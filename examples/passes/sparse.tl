# Each node adds up its neighbours' features. `sparse` visits the 18,000 edges, and not 9 million pairs.
domain Node : 3000
index x, y : Node
index f : 32
input Edge[x, y] DENSITY 0.002
H[x, f] = Edge[x, y] X[y, f]
