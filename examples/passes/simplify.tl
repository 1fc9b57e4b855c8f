# Moments of each row. `simplify` turns the general powers into a few multiplications.
index i : 512
index j : 1024
Skewness[i] = MEAN j. X[i, j]^3
Kurtosis[i] = MEAN j. X[i, j]^4
