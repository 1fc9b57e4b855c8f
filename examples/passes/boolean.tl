# Who is whose grandparent? `boolean` tries 32 parents with each AND.
strategy hard_boolean
domain Person : 512
index x, y, z : Person
input parent[x, y] ~ bernoulli(0.005)
Grandparent[x, z] = EXISTS y. parent(x, y) AND parent(y, z)
