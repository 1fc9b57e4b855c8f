# Reasoning in embedding space. Random unit vectors are nearly orthogonal, so a relation can be stored as the sum
# of its facts' outer products, and a rule can join two such sums. The errors fade as the vectors grow longer.
domain Person : {ann, bob, cy, dee, eve}
index x, y, z : Person
index i, j, k : 1024
Parent(ann, bob).  Parent(bob, cy).  Parent(bob, dee).  Parent(dee, eve).

input Random[x, i] ~ normal(0, 1)
Vector[x, i] = Random[x, i] * rsqrt(SUM i. Random[x, i]^2)

EmbeddedParent[i, j] = Parent[x, y] Vector[x, i] Vector[y, j]
EmbeddedGrandparent[i, k] = EmbeddedParent[i, j] EmbeddedParent[j, k]

# A query reads the sum back. Near a temperature of 0 that is deduction; above it, like objects share their facts.
input Temperature = 0.02
Score[x, z] = EmbeddedGrandparent[i, k] Vector[x, i] Vector[z, k]
Grandparent[x, z] = sig((Score[x, z] - 0.5) / Temperature)
