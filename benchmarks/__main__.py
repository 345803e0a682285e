"""Print the table of docs/performance.md: ``python -m benchmarks [function ...]``."""

import sys

import intrinsic_sym as isym

from . import claims, commands, derivations, inference, numeric, priors
from .harness import LIMIT_SECONDS, Case, peak_bytes, seconds


def warm_up() -> None:
    """Load everything once, on a model that no case uses."""
    model = isym.Model("4*w*y^3*exp(-w*y^4)", {"y": (0, "oo")}, {"w": (0, "oo")})
    str(isym.derive(model))
    isym.posterior(model, [0.5, 1.1]).estimate()
    derivations.by_sympy(derivations.log_ratio, "4*a*b*x^3*exp(-a*b*x^4)", 1)()


def shown(time: float | None) -> str:
    if time is None:
        return f"over {LIMIT_SECONDS} s"
    return f"{time:.3g} s" if time >= 0.9995 else f"{time * 1e3:.3g} ms"


def row(case: Case) -> str:
    ours = seconds(case.ours)
    memory = peak_bytes(case.ours) if ours is not None else None
    cells = [
        f"`{case.function}`",
        case.input,
        shown(ours),
        "" if memory is None else f"{memory / 1e6:.1f}",
        "",
        "",
    ]
    if case.peer:
        theirs = seconds(case.peer)
        cells[4:] = f"{case.peer_name}: {shown(theirs)}", f"{theirs / ours:.3g}" if ours and theirs else ""
    return f"| {' | '.join(cells)} |"


warm_up()
print("| Function | Input | Time | Peak MB | Peer | Peer's time / ours |\n|---|---|--:|--:|---|--:|")
for module in (derivations, numeric, priors, inference, claims, commands):
    for case in module.CASES:
        if not sys.argv[1:] or case.function in sys.argv[1:]:
            print(row(case), flush=True)
