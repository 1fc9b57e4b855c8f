# A rolling mean, written with a test on every pair of days. `guards` visits only the 20 that count.
index stock : 64
index t, s : 4096
Average[stock, t] = SUM s. IF s <= t AND s > t - 20 THEN Price[stock, s] / 20 ELSE 0
