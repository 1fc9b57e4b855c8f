# Clouds make rain likelier and the sprinkler less likely, and either of those wets the grass.
# A table's last axis is its own variable. Inference is a contraction, whose order the optimizer finds.
domain Truth : {no, yes}
index c, s, r, w : Truth
input Cloudy[c] = [0.5, 0.5]
input Sprinkler[c, s] = [[0.5, 0.5], [0.9, 0.1]]
input Rain[c, r] = [[0.8, 0.2], [0.2, 0.8]]
input Wet[s, r, w] = [[[1, 0], [0.1, 0.9]], [[0.1, 0.9], [0.01, 0.99]]]

RainAndWet[r, w] = Cloudy[c] Sprinkler[c, s] Rain[c, r] Wet[s, r, w]
Evidence = RainAndWet[r, yes]
RainGivenWet = RainAndWet[yes, yes] / Evidence
output Evidence, RainGivenWet
