# Who shares a friend with whom? `boolean` tries 32 people with each AND.
strategy hard_boolean
domain Person : 512
index x, y, z : Person
input knows[x, y] ~ bernoulli(0.3)
Linked[x, z] = EXISTS y. knows(x, y) AND knows(y, z)
