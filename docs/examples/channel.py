"""Statistics of a channel flow from checkpoints of the solver CaNS, and a plot of its profiles.

    python3 docs/examples/channel.py tests/data/cans-channel

It writes channel.csv and channel.png. The fields stay on the ranks: only profiles come here.

The channel is periodic in x and y. In z it has walls, and cells that are thinner near them. The
grid is staggered: u, v and w lie on a cell's upper face in x, y and z.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import pencild

POINTS = (24, 16, 20)
LENGTHS = (6.0, 3.0, 1.0)
PLANE = (0, 1)  # the axes along which the flow is statistically uniform

parser = argparse.ArgumentParser(description="Statistics of a channel flow from CaNS.")
parser.add_argument("folder", type=Path, help="holds grid.bin, fld_u.bin, fld_v.bin and fld_w.bin")
parser.add_argument("--ranks", type=int, default=2)
options = parser.parse_args()

dx, dy = LENGTHS[0] / POINTS[0], LENGTHS[1] / POINTS[1]
# Along z: from each centre to the next, the cells' widths, their centres and their upper faces.
dzc, dzf, zc, zf = np.fromfile(options.folder / "grid.bin").reshape(4, -1)

with pencild.start(ranks=options.ranks, data_dir=options.folder) as service:
    for name in "uvw":
        loaded = service.load(field=name, path=f"fld_{name}.bin", file_gdims=POINTS, trailer=16)
    time, step = loaded["trailer_values"]
    print(f"time {time:.4f}, step {step:.0f}")
    u, v, w = (service[name] for name in "uvw")

    # The values on each cell's lower faces. w on the lower wall is not stored, and is zero.
    u_low = u.shift(x=-1, boundary="periodic")
    v_low = v.shift(y=-1, boundary="periodic")
    w_low = w.shift(z=-1, boundary=0)

    divergence = (u - u_low) / dx + (v - v_low) / dy + (w - w_low) / dzf
    print(f"largest divergence {abs(divergence).max():.1e}")

    # The cells differ in width, so u.mean() would count the slow flow near the walls too often.
    mean_u = u.mean(axis=PLANE)
    print(f"bulk velocity {np.average(mean_u, weights=dzf):.6f}")

    # u and w lie at different points, so both go to the cell's centre before they are multiplied.
    u_centre, w_centre = (u + u_low) / 2, (w + w_low) / 2
    stress = ((u_centre - mean_u) * (w_centre - w_centre.mean(axis=PLANE))).mean(axis=PLANE)

    # The vorticity lies on the upper faces in z. The last is the wall, where u is zero.
    u_above = u.shift(z=1, boundary={"wall": 0})
    vorticity = (u_above - u) / dzc - (w.shift(x=1, boundary="periodic") - w) / dx
    rms_vorticity = vorticity.std(axis=PLANE)

columns = {"zc": zc, "u": mean_u, "uw": stress, "zf": zf, "rms_vorticity": rms_vorticity}
table = np.transpose(list(columns.values()))
np.savetxt("channel.csv", table, delimiter=",", header=",".join(columns), comments="")

figure, panels = plt.subplots(1, 3, sharey=True, figsize=(9, 3.5), layout="constrained")
for panel, values, z, label in (
    (panels[0], [0, *mean_u, 0], [0, *zc, LENGTHS[2]], "mean velocity ⟨u⟩"),
    (panels[1], [0, *stress, 0], [0, *zc, LENGTHS[2]], "Reynolds stress ⟨u'w'⟩"),
    (panels[2], rms_vorticity, zf, "spanwise vorticity, rms"),
):
    panel.plot(values, z, marker=".")
    panel.set_xlabel(label)
    panel.locator_params(axis="x", nbins=4)
panels[0].set(ylabel="z", ylim=(0, LENGTHS[2]))
figure.savefig("channel.png")
