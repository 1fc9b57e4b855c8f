"""Trains the perceptron of paper/mlp.tl to tell the inside of a circle from the outside, by descent with momentum."""
from pathlib import Path

import numpy as np
import tlbench

STEPS, RATE, MOMENTUM = 300, 0.05, 0.9
POINTS, LAYERS, WIDTH = 256, 3, 32

rng = np.random.default_rng(0)
points = rng.uniform(-1, 1, (POINTS, 2))
is_inside = (points**2).sum(1) < 0.5
weights = {"In": rng.normal(0, 1, (WIDTH, 2)), "W": rng.normal(0, 0.2, (LAYERS, WIDTH, WIDTH)),
           "B": rng.normal(0, 0.2, (LAYERS, WIDTH)), "Out": rng.normal(0, 0.2, WIDTH)}
velocities = {name: np.zeros_like(weight) for name, weight in weights.items()}

model = tlbench.compile(Path(__file__).parent / "paper/mlp.tl")
for step in range(STEPS + 1):
    results = model(X=points, Label=is_inside, **weights)
    if step % 50 == 0:
        print(f"step {step:3}  loss {results['Loss']:.4f}")
    for name, weight in weights.items():
        velocities[name] = MOMENTUM * velocities[name] - RATE * results[f"d{name}"]
        weight += velocities[name]
