"""Many results in a pass, large results, and samples. A pass is the time of a copy of one field.

Under tests/library/under_mps a GPU gives the rows of four ranks, and otherwise those of one.
"""

import itertools
import statistics

import numpy as np

import pencild
from measuring import heading, judged, median_ms, row, serving, share_of_gpu, size_name, wall_ms

MOMENTS = [m for n in (1, 2, 3) for m in itertools.combinations_with_replacement("uvwp", n)][:27]
EDGES = 4 * np.sinh(np.linspace(-2, 2, 101)) / np.sinh(2)


def create_fields(api, gdims, names, **grid):
    """Rough values between -4 and 4, most of them near 0. Gives the time of a pass."""
    api.create_grid("g", gdims=gdims, **grid)
    index = "i = index(x) + nx * (index(y) + ny * index(z))"
    for name, k in zip(names, (2, 3, 5, 7)):
        let = {"nx": gdims[0], "ny": gdims[1], "k": k}
        text = f"{index}; (sin(k * i) + sin(k * k * i) + sin(k * k * k * i)) * 4 / 3"
        api.run("compute", expr=text, let=let, out=name, grid="g")
    return median_ms(api, "copy", field="u", out="copy")


def report(name, ms, unit, unit_ms, most):
    row(name, f"{ms:.2f}", unit, f"{unit_ms:.2f}", judged(ms / unit_ms, most=most), f"≤ {most}")


def moments(api):
    keys = {"op": "mean", "axes": ["x", "y"]}
    texts = ["*".join(names) for names in MOMENTS]
    last = api.run("reduce", expr=texts[-1], **keys)["value"]
    np.testing.assert_allclose(api.run("reduce", expr=texts, **keys)["value"][-1], last, atol=1e-12)
    once = median_ms(api, "reduce", expr="u + v + w + p", **keys)
    report(
        "27 profiles of moments",
        median_ms(api, "reduce", expr=texts, **keys),
        "the profile of their sum",
        once,
        2,
    )


def histograms(api, gdims, pass_ms):
    joint = {"expr": ["u", "v"], "bins": 200, "range": [-4, 4]}
    assert np.sum(api.run("histogram", **joint)["counts"]) == np.prod(gdims)
    report(
        "Joint histogram, 200 by 200", median_ms(api, "histogram", **joint), "a pass", pass_ms, 1.5
    )
    weighted = {"field": "u", "weights": "v * v", "bins": EDGES}
    total = api.run("reduce", expr="v * v")["value"]
    np.testing.assert_allclose(np.sum(api.run("histogram", **weighted)["counts"]), total, 1e-10)
    report(
        "Weighted histogram, 100 uneven bins",
        median_ms(api, "histogram", **weighted),
        "a pass",
        pass_ms,
        1.5,
    )


def spectra(api):
    with pencild.connect(api.service.connection_file) as service:
        times = []

        def spectrum():
            times.append(service.spectrum(fields="u", axes="x", keep="z")["ms"])

        ms = wall_ms(spectrum, 21)
    report("A spectrum at each height, from Python", ms, "its `ms`", statistics.median(times), 3)


def samples(api, points):
    """The field is linear, so each sample is known."""
    api.create_grid("cube", gdims=points)
    api.run("compute", expr="index(x) + 2 * index(y) - index(z)", grid="cube", out="ramp")
    positions = np.random.default_rng(1).uniform(0, points - 1, (10**6, 1, 1, 3))
    api.upload("positions", positions)
    ms = median_ms(api, "sample", field="ramp", points="positions", out="samples")
    np.testing.assert_allclose(api.download("samples"), positions @ [1, 2, -1], atol=1e-10)
    return ms


def cut_mean(api, pass_ms):
    keys = {"expr": "u * v", "op": "mean", "axes": "z", "out": "plane"}
    ms = median_ms(api, "reduce", **keys)
    plane, whole = (api.run("reduce", expr=each, op="mean")["value"] for each in ("plane", "u * v"))
    np.testing.assert_allclose(plane, whole, atol=1e-14)
    report("Mean of `u * v` along a cut axis into a field", ms, "a pass", pass_ms, 1.5)


def one_rank(machine, gdims, cube):
    with serving(machine, 1) as api:
        pass_ms = create_fields(api, gdims, "uvwp")
        moments(api)
        histograms(api, gdims, pass_ms)
        spectra(api)
        row(
            f"A million samples of {cube}³",
            judged(samples(api, cube), most=5),
            "",
            "",
            "",
            "≤ 5 ms",
        )


def several_ranks(machine, gdims, cube, pdims):
    with serving(machine, pdims[0] * pdims[1]) as api:
        cut_mean(api, create_fields(api, gdims, "uv", pdims=pdims))
        row(f"A million samples on {api.ranks} ranks", f"{samples(api, cube):.2f}", "", "", "", "")


def print_tables(machine, _baselines):
    is_gpu = machine.device == "cuda"
    gdims, cube, pdims = (
        ([768, 384, 480], 512, [2, 2]) if is_gpu else ([384, 192, 120], 256, [1, 2])
    )
    heading(f"{size_name(gdims)} f64", "Case", "ms", "Against", "Its ms", "Ratio", "Target")
    one_rank(machine, gdims, cube)
    with share_of_gpu(25):
        several_ranks(machine, gdims, cube, pdims)
