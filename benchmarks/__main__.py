"""Print the table of docs/performance.md: ``python -m benchmarks [area ...]``."""

import sys

import intrinsic_sym as isym

from . import claims, commands, derivations, inference, numeric, priors
from .harness import LIMIT_SECONDS, Case, Cost, measure


def warm_up() -> None:
    """Load everything once, on a model that no case uses."""
    model = isym.Model("4*w*y^3*exp(-w*y^4)", {"y": (0, "oo")}, {"w": (0, "oo")})
    str(isym.derive(model))
    isym.posterior(model, [0.5, 1.1]).estimate()
    derivations.by_sympy(derivations.log_ratio, "4*a*b*x^3*exp(-a*b*x^4)", 1)()


def shown(cost: Cost | None) -> str:
    if cost is None:
        return f"over {LIMIT_SECONDS} s"
    return f"{cost.seconds:.3g} s" if cost.seconds >= 0.9995 else f"{cost.seconds * 1e3:.3g} ms"


def row(case: Case) -> str:
    ours, peer, ratio = measure(case.ours), "", ""
    if case.peer:
        theirs = measure(case.peer)
        peer = f"{case.peer_name}: {shown(theirs)}"
        ratio = f"{theirs.seconds / ours.seconds:.3g}" if ours and theirs else ""
    memory = f"{ours.megabytes:.0f}" if ours else ""
    return f"| `{case.function}` | {case.input} | {shown(ours)} | {memory} | {peer} | {ratio} |"


warm_up()
print("| Function | Input | Time | Added MB | Peer | Peer's time / ours |\n|---|---|--:|--:|---|--:|")
for module in (derivations, numeric, priors, inference, claims, commands):
    if not sys.argv[1:] or module.__name__.removeprefix("benchmarks.") in sys.argv[1:]:
        for case in module.CASES:
            print(row(case), flush=True)
