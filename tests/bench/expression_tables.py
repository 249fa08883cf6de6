"""Expressions against torch.compile on a GPU, and against numexpr and NumPy on two CPU ranks.

Each baseline is also the check: its values must agree with pencild's.
"""

import statistics

import numpy as np

from measuring import heading, judged, median_ms, row, serving, wall_ms

ROUNDS = 3  # baseline and pencild take turns, so that a busy machine slows both
SPACINGS = {"dx": 0.3, "dy": 0.7, "dz": 1.1}
BINS, RANGE = 256, (-4, 4)
KEYS = {"let": SPACINGS, "boundary": "periodic"}

DIVERGENCE = "(u - u[-1,0,0])/dx + (v - v[0,-1,0])/dy + (w - w[0,0,-1])/dz"
GRADIENTS = "".join(
    f"{f}x = ({f}[1,0,0] - {f}[-1,0,0]) / (2 * dx)\n"
    f"{f}y = ({f}[0,1,0] - {f}[0,-1,0]) / (2 * dy)\n"
    f"{f}z = ({f}[0,0,1] - {f}[0,0,-1]) / (2 * dz)\n"
    for f in "uvw"
)
Q_OF_GRADIENTS = "-(ux**2 + vy**2 + wz**2) / 2 - (uy * vx + uz * wx + vz * wy)"

REQUESTS = {
    "`u * w`": ("compute", {"expr": "u * w", "out": "out"}),
    "Divergence": ("compute", {"expr": DIVERGENCE, "out": "out", **KEYS}),
    "Q criterion": ("compute", {"expr": GRADIENTS + Q_OF_GRADIENTS, "out": "out", **KEYS}),
    "Profile of `u * w`": ("reduce", {"expr": "u * w", "op": "mean", "axes": ["x", "y"]}),
    "Histogram": ("histogram", {"field": "u", "bins": BINS, "range": RANGE}),
}


def array_functions(roll):
    """The first four requests for PyTorch or NumPy, on arrays indexed [z, y, x]."""

    def slope(f, dim, spacing):
        return (roll(f, -1, dim) - roll(f, 1, dim)) / (2 * spacing)

    def divergence(u, v, w):
        dx, dy, dz = SPACINGS["dx"], SPACINGS["dy"], SPACINGS["dz"]
        return (u - roll(u, 1, 2)) / dx + (v - roll(v, 1, 1)) / dy + (w - roll(w, 1, 0)) / dz

    def q_criterion(u, v, w):
        (ux, uy, uz), (vx, vy, vz), (wx, wy, wz) = [
            [slope(f, 2 - i, SPACINGS[d]) for i, d in enumerate(SPACINGS)] for f in (u, v, w)
        ]
        return -(ux**2 + vy**2 + wz**2) / 2 - (uy * vx + uz * wx + vz * wy)

    return [lambda u, v, w: u * w, divergence, q_criterion, lambda u, v, w: (u * w).mean((1, 2))]


def velocity(module, points, **where):
    """Rough values between -4 and 4 that both sides can work out, so that nothing is uploaded."""
    index = module.arange(points**3, dtype=module.float64, **where).reshape((points,) * 3)
    return [2 * (module.sin(k * index) + module.sin(k * k * index)) for k in (2, 3, 5)]


def create_velocity(api, points):
    api.create_grid("g", gdims=points)
    index = f"i = index(x) + {points} * (index(y) + {points} * index(z))"
    for name, k in zip("uvw", (2, 3, 5)):
        api.run(
            "compute", expr=f"{index}; 2 * (sin({k} * i) + sin({k * k} * i))", out=name, grid="g"
        )


def assert_same(api, operation, body, theirs):
    """`theirs` is a tensor or an array. Of a field, the first and the last plane are compared."""
    result = api.run(operation, **body)
    if operation == "compute":
        points = len(theirs)
        ours = api.download("out", stride=[1, 1, points - 1]).T
        theirs = theirs[:: points - 1]
    else:
        ours = result.get("value", result.get("counts"))
    np.testing.assert_allclose(ours, theirs.tolist(), rtol=1e-5, atol=1e-10)


def compare(api, request, baseline, trials):
    """Median times of both, and the median of their ratios."""
    operation, body = request
    assert_same(api, operation, body, baseline())
    rounds = [(median_ms(api, operation, **body), wall_ms(baseline, trials)) for _ in range(ROUNDS)]
    ours, theirs = map(statistics.median, zip(*rounds))
    return ours, theirs, statistics.median(a / b for a, b in rounds)


def torch_baselines(points):
    import torch

    fields = velocity(torch, points, device="cuda")
    functions = [torch.compile(function) for function in array_functions(torch.roll)]
    functions.append(lambda u, v, w: torch.histc(u, BINS, *RANGE))

    def finished(function):
        result = function(*fields)
        torch.cuda.synchronize()
        return result

    return [lambda f=f: finished(f) for f in functions], torch.cuda.get_device_name()


def gpu_table(machine, points=512):
    baselines, device = torch_baselines(points)
    heading(f"{points}³ f64 on one {device}", "Case", "ms", "PyTorch, ms", "Ratio", "Target")
    with serving(machine, 1) as api:
        create_velocity(api, points)
        for (name, request), baseline in zip(REQUESTS.items(), baselines):
            ours, theirs, ratio = compare(api, request, baseline, 11)
            most = 0.7 if request[0] == "histogram" else 1.1
            row(name, f"{ours:.2f}", f"{theirs:.2f}", judged(ratio, most=most), f"≤ {most}")


def cpu_baselines(points):
    """For each request, who else can do it, and how. numexpr has no offsets, so it gets views of
    arrays that were padded beforehand. Its sums take one axis, on one thread."""
    import numexpr

    numexpr.set_num_threads(2)
    u, v, w = fields = velocity(np, points)
    names, out = {"u": u, "v": v, "w": w, **SPACINGS}, np.empty_like(u)
    q_criterion, texts = Q_OF_GRADIENTS, ["u * w"]
    for line in GRADIENTS.splitlines():
        name, value = line.split(" = ")
        q_criterion = q_criterion.replace(name, f"({value})")
    texts += [DIVERGENCE, q_criterion]
    for name, field in zip("uvw", fields):
        padded = np.pad(field, 1, "wrap")
        for corner in np.ndindex(3, 3, 3):
            view, offsets = name + "".join(map(str, corner)), ",".join(str(i - 1) for i in corner)
            names[view] = padded[tuple(slice(i, i + points) for i in reversed(corner))]
            texts = [text.replace(f"{name}[{offsets}]", view) for text in texts]
    rows = {"u": u.reshape(points, -1), "w": w.reshape(points, -1)}
    return [
        *(("numexpr", lambda t=t: numexpr.evaluate(t, names, out=out)) for t in texts),
        ("numexpr", lambda: numexpr.evaluate("sum(u * w, 1)", rows) / points**2),
        ("NumPy", lambda: np.histogram(u, BINS, RANGE)[0]),
    ], [lambda f=f: f(*fields) for f in array_functions(np.roll)]


def cpu_table(machine, points=256):
    baselines, plain = cpu_baselines(points)
    columns = ["ms", "Baseline", "Its ms", "Times as fast", "Target", "NumPy, ms"]
    heading(f"{points}³ f64 on two CPU ranks", "Case", *columns)
    with serving(machine, 2) as api:
        create_velocity(api, points)
        for i, ((name, request), (who, baseline)) in enumerate(zip(REQUESTS.items(), baselines)):
            ours, theirs, ratio = compare(api, request, baseline, 3)
            least, numpy_ms = (3, theirs) if who == "NumPy" else (1, wall_ms(plain[i], 3))
            speed = judged(1 / ratio, least=least, digits=1)
            row(name, f"{ours:.1f}", who, f"{theirs:.1f}", speed, f"≥ {least}", f"{numpy_ms:.0f}")


def print_tables(machine, _baselines):
    (gpu_table if machine.device == "cuda" else cpu_table)(machine)
