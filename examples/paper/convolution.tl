# A convolutional layer, then pooling over squares of 2 by 2: once by their sum, and once by their maximum.
index x, y : 64
index dx, dy : 3
index c : 8
index o : 16
Features[o, x, y] = relu(Filter[o, c, dx, dy] Image[c, x + dx, y + dy])
Summed[o, x / 2, y / 2] += Features[o, x, y]
Largest[o, x / 2, y / 2] max= Features[o, x, y]
