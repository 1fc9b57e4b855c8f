"""What `benchmark` and `compare` give."""
from collections.abc import Iterable, Sequence
from typing import Any


def _show_ms(milliseconds: float) -> str:
    unit, scale = next(((u, s) for u, s in (("s", 1e3), ("ms", 1), ("µs", 1e-3)) if milliseconds >= 0.9995 * s), ("ns", 1e-6))
    return f"{milliseconds / scale:.3g} {unit}"


def _table(caption: str, headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """With no style of its own, so that it takes the notebook's."""
    from html import escape

    def line(tag: str, cells: Sequence[Any]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>\n"

    body = "".join(line("td", row) for row in rows)
    return f"<table>\n<caption>{escape(caption)}</caption>\n<thead>{line('th', headings)}</thead>\n<tbody>{body}</tbody>\n</table>"


class _Report:
    def __init__(self, text: str, document: str):
        import json

        self._text = text.rstrip("\n")
        self.json: dict[str, Any] = json.loads(document)
        """The document that the command prints under `--json`."""

    def __repr__(self) -> str:
        return self._text


class Benchmark(_Report):
    """The times of one program or function. It prints as the command's report."""

    @property
    def seconds(self) -> float:
        """The median time of one execution."""
        return self.json["execution"]["median_ms"] / 1e3

    def _repr_html_(self) -> str:
        backend = self.json["backends"][0]
        phases = {"compilation": self.json.get("compilation"), "optimization": self.json.get("optimization"),
                  "codegen": backend.get("codegen"), "execution": backend.get("execution")}
        rows = [(phase, _show_ms(times["median_ms"]), " to ".join(map(_show_ms, times["ci95_ms"] or ())), _show_ms(times["min_ms"]),
                 _show_ms(times["max_ms"]), times["iterations"]) for phase, times in phases.items() if times]
        check = "verified" if (backend.get("verification") or {}).get("ok") else "not verified"
        return _table(f"{self.json['id']} on {backend['name']}: {check}",
                      ("phase", "median", "95% interval", "min", "max", "samples"), rows)


class Comparison(_Report):
    """Functions ranked against the first. It prints as the table of `tlbench compare`."""

    def _by_name(self, field: str) -> dict[str, Any]:
        return {variant["name"]: variant[field] for variant in self.json["variants"]}

    @property
    def seconds(self) -> dict[str, float]:
        """The median time of one call of each."""
        return {name: times["median_ms"] / 1e3 for name, times in self._by_name("execution").items()}

    @property
    def ratios(self) -> dict[str, float]:
        """Each one's time over the first one's."""
        return self._by_name("ratio")

    @property
    def verdicts(self) -> dict[str, str]:
        """ "faster" or "slower" than the first, or "same" if no difference was shown."""
        return self._by_name("verdict")

    @property
    def agree(self) -> bool | None:
        """Whether all results agree with the first one's; None if none differs, but some could not be compared."""
        answers = [variant["agrees"] for variant in self.json["variants"]]
        return False if False in answers else None if None in answers else True

    def _row(self, variant: dict[str, Any]) -> Sequence[Any]:
        is_baseline = variant["name"] == self.json["baseline"]
        interval = " to ".join(f"{end:.3g}" for end in variant["ratio_ci95"] or ())
        verdict = "baseline" if is_baseline else variant["verdict"] if variant["conclusive"] else "unclear"
        return (variant["rank"], variant["name"], _show_ms(variant["execution"]["median_ms"]), f"{variant['ratio']:.3g}×",
                "" if is_baseline else interval, verdict, {True: "agrees", False: "DIFFERS", None: ""}[variant["agrees"]])

    def _repr_html_(self) -> str:
        ranked = sorted(self.json["variants"], key=lambda variant: variant["ratio"])
        return _table(f"{self.json['name']}: {self.json['rounds']} interleaved rounds",
                      ("", "function", "run time", "ratio", "interval", "verdict", "result"), map(self._row, ranked))
