# Each site's total distance to all customers. `simplify` turns the general power into a square root.
index site, customer : 1024
Distance[site, customer] = ((X[site] - U[customer])^2 + (Y[site] - V[customer])^2)^0.5
Total[site] = SUM customer. Distance[site, customer]
