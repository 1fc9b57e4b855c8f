"""The last line of a race."""
import statistics

CAP = 10  # in the geomean, so that one lopsided win cannot carry the rest


def describe_ratios(ratios: dict[str, float]) -> str:
    worst = min(ratios, key=ratios.__getitem__)
    return (f"over the best peer of each row: geomean {statistics.geometric_mean(min(r, CAP) for r in ratios.values()):.2f}x, "
            f"median {statistics.median(ratios.values()):.2f}x, worst {ratios[worst]:.2f}x ({worst})")
