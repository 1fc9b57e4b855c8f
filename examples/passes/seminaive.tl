# Pairs joined by a path. `seminaive` extends only the paths that the last round found.
domain Node : 5000
index x, y, z : Node
input Edge[x, y] DENSITY 0.0002
Path(x, y) <- Edge(x, y)
Path(x, z) <- Path(x, y), Edge(y, z)
