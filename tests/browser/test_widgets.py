"""The page's modules on inputs that are too many, or too large, to reach through a service."""

import math

import numpy as np

CALL = """
    const [file, name, inputs] = arguments;
    return import(`./dashboard/${file}`).then(module => inputs.map(input => {
        try { return module[name](input) } catch (error) { return error.name }
    }));
"""
CHART = """
    const [{Chart}, figures] = [await import("./dashboard/widgets/chart.js"), arguments[0]];
    const drawn = [], {fillText} = CanvasRenderingContext2D.prototype;
    CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
        if (this.textAlign === "right") drawn.at(-1).push([text, y]);
        fillText.call(this, text, x, y);
    };
    for (const [values, log] of figures) {
        const life = new AbortController(), chart = new Chart(life.signal);
        document.body.append(chart.element);
        drawn.push([]);
        const lines = [{label: "line", values: values.map(Number)}];
        const xs = values.map((_, i) => i + 1);
        chart.show({title: "", x: {label: "x", log: 2}, y: {label: "y", log}, xs, lines});
        await Promise.resolve();
        life.abort();
    }
    return drawn;
"""


def test_a_chart_takes_any_values_and_its_labels_stay_apart(api, page, rng):
    largest = np.finfo(float).max
    series = [[], [0], [0, 0], [math.nan, math.inf], [7, 7], [1e-23, 1e-40], [5e-324, 1e-323]]
    series += [[5e-324, largest], [-largest, largest], [1, 1 + 2**-52], [-3, 0, 1e-300]]
    series += [
        rng.normal(size=9) * 10.0 ** rng.integers(-300, 300, rng.choice([1, 9])) for _ in range(30)
    ]
    figures = [([str(float(v)) for v in values], log) for values in series for log in (None, 10)]
    page.sign_in(api.service)
    drawn = page.script(f"return (async () => {{{CHART}}})()", figures)
    for (values, log), labels in zip(figures, drawn, strict=True):
        ticks, heights = np.array(labels, float).T
        assert np.isfinite(ticks).all()
        assert len({"e" in text for text, _ in labels if text != "0"}) <= 1, labels
        assert (np.diff(ticks / 2 if ticks.max() > 1 else ticks) > 0).all(), (values, log)
        assert (np.diff(heights) <= -14).all(), (values, log)
        finite = [v for v in map(float, values) if math.isfinite(v)]
        if finite and not log:
            assert min(finite) <= ticks[0] <= ticks[-1] <= max(finite)


def test_commas_are_thousands_or_separators_and_never_a_guess(api, page):
    sizes = {
        **{"2,048": 2048, "2,048^3": 2048, "1,536³": 1536, "10,000": 10000},
        **{"1,536x1,024x512": [1536, 1024, 512], "2,048, 1,024, 512": [2048, 1024, 512]},
        **{"256,256,256": [256] * 3, "4,256,256": [4, 256, 256], "[64,128]": [64, 128]},
        **{"2,4": [2, 4], "64, 128": [64, 128], "1024,1024,512": [1024, 1024, 512]},
        **{"1,536": "RangeError", "1,024,1,024,512": "RangeError"},
    }
    lists = {"128,256": ["128", "256"], "512, 1,024": ["512", "1024"], "0,1": ["0", "1"]}
    lists |= {"64,128,256": ["64", "128", "256"], "8,64,128x128x64": ["8", "64", "128x128x64"]}
    lists |= {"64,128,256x256x64": ["64", "128", "256x256x64"], "64,128x128": "RangeError"}
    page.sign_in(api.service)
    reals = {"2pi, 4 * pi; -π/2": [2 * math.pi, 4 * math.pi, -math.pi / 2], "1,5 x": "RangeError"}
    reals |= {"[0.5 1e-3 \u22122]": [0.5, 0.001, -2], "0,0.25,0.125,0.5": [0, 0.25, 0.125, 0.5]}
    for name, cases in (("parseSizes", sizes), ("splitList", lists), ("parseReals", reals)):
        assert page.script(CALL, "widgets/parse.js", name, list(cases)) == list(cases.values())


def test_the_map_of_many_ranks_shows_the_slowest_link_of_each_group(api, page):
    links = [
        {"from": a, "to": b, "backend": "direct", "gb_per_s": 3 if (a, b) == (41, 46) else 200}
        for a in range(100)
        for b in range(a - a % 8, min(100, a - a % 8 + 8))
        if a != b
    ]
    page.sign_in(api.service, "Decomposition")
    page.script(
        "return import('./dashboard/cluster/links.js')"
        ".then(({linkMap}) => document.body.append(linkMap(100, arguments[0])))",
        links,
    )
    rows = {row.pop("from ↓ to →"): row for row in page.table(".links")}
    assert list(rows) == [f"{first}–{min(first + 7, 99)}" for first in range(0, 100, 8)]
    for group, row in rows.items():
        measured = {name: text for name, text in row.items() if text}
        assert measured == {group: "3.00" if group == "40–47" else "200"}
