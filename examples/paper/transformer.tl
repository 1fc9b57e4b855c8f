# A transformer, from tokens to the probabilities of each next token. Its blocks are a recurrence along b.
index b : 4
index p, q : 128
index v : 1000
index d : 128
index h : 4
index k : size(d) / size(h)
index f : 4 * size(d)
input Embedding[v, d] ~ normal(0, 1)
input Wq[b, h, k, d] ~ normal(0, 0.1)
input Wk[b, h, k, d] ~ normal(0, 0.1)
input Wv[b, h, k, d] ~ normal(0, 0.1)
input Wo[b, d, h, k] ~ normal(0, 0.1)
input Up[b, f, d] ~ normal(0, 0.1)
input Down[b, d, f] ~ normal(0, 0.05)

# Even channels hold a sine of the position, and odd ones the cosine of the same angle.
Angle[p, d] = p / 10000^((d - d % 2) / size(d))
Stream[0, p, d] = Embedding[token[p], d] + (IF d % 2 = 0 THEN sin(Angle[p, d]) ELSE cos(Angle[p, d]))

Query[b, h, p, k] = Wq[b, h, k, d] Stream[b, p, d]
Key[b, h, p, k] = Wk[b, h, k, d] Stream[b, p, d]
Value[b, h, p, k] = Wv[b, h, k, d] Stream[b, p, d]
Weight[b, h, p, q] = SOFTMAX q. IF q <= p THEN Query[b, h, p, k] Key[b, h, q, k] / sqrt(size(k)) ELSE -inf
Head[b, h, p, k] = Weight[b, h, p, q] Value[b, h, q, k]

# Summing over both h and k joins the heads. A layer norm follows.
Mixed[b, p, d] = Stream[b, p, d] + Wo[b, d, h, k] Head[b, h, p, k]
Centred[b, p, d] = Mixed[b, p, d] - (MEAN d. Mixed[b, p, d])
Normed[b, p, d] = Centred[b, p, d] * rsqrt((MEAN d. Centred[b, p, d]^2) + 1e-5)

Hidden[b, p, f] = relu(Up[b, f, d] Normed[b, p, d])
Block[b, p, d] = Normed[b, p, d] + Down[b, d, f] Hidden[b, p, f]
Stream[b + 1, p, d] = Block[b, p, d]

Next[p, v] = SOFTMAX v. Embedding[v, d] Block[size(b) - 1, p, d] / sqrt(size(d))
