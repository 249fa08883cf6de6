"""What cosine transforms, walls and resampling should give, by SciPy and by dense matrices."""

import functools

import numpy as np
import scipy.fft

COSINES = [f"{family}{number}" for family in ("dct", "dst") for number in (1, 2, 3, 4)]
WALLS = [
    "periodic",
    "neumann",
    "dirichlet",
    ["neumann", "dirichlet"],
    ["dirichlet", "neumann"],
]


def widened(array):
    return array.astype(np.result_type(array, float))


def cosine(array, kind, axis, norm="backward", inverse=False):
    function, number = getattr(scipy.fft, "i" * inverse + kind[:3]), int(kind[3])
    if norm != "ortho" or kind not in ("dst2", "dst3"):
        return function(array, number, axis=axis, norm=norm)
    if np.iscomplexobj(array):  # old versions ignore `orthogonalize` for these
        real, imaginary = (cosine(a, kind, axis, norm, inverse) for a in (array.real, array.imag))
        return real + 1j * imaginary
    # SciPy's manual weights the last mode, which makes these two orthogonal. Old versions, such as
    # 1.10, weight the first instead.
    weights = np.ones(array.shape)
    np.moveaxis(weights, axis, 0)[-1] = np.sqrt(2)
    plain = functools.partial(function, type=number, axis=axis, norm=norm, orthogonalize=False)
    return plain(array) / weights if (number == 2) != inverse else plain(array * weights)


def transformed(array, kinds, axes=(0, 1, 2), norm="backward", inverse=False):
    """As `fft` of a field of points."""
    array = widened(array)
    fourier = [axis for axis in axes if kinds[axis] == "fourier"]
    for axis in set(axes) - set(fourier):
        array = cosine(array, kinds[axis], axis, norm, inverse)
    if not fourier:
        return array
    if 0 in fourier and not inverse and not np.iscomplexobj(array):
        return np.fft.rfftn(array, axes=sorted(fourier, reverse=True), norm=norm)
    return (np.fft.ifftn if inverse else np.fft.fftn)(array, axes=fourier, norm=norm)


def ends(wall):
    return [wall, wall] if isinstance(wall, str) else wall


def second_difference(faces, wall):
    """The matrix of one axis, written out from its definition with ghost cells."""
    widths, centres = np.diff(faces), (faces[1:] + faces[:-1]) / 2
    cells = np.eye(len(widths))
    if wall == "periodic":
        below, above = cells[-1], cells[0]
    else:
        low, high = (1 if end == "neumann" else -1 for end in ends(wall))
        below, above = low * cells[0], high * cells[-1]
    centres = np.r_[centres[0] - widths[0], centres, centres[-1] + widths[-1]]
    slopes = np.diff(np.vstack([below, cells, above]), axis=0) / np.diff(centres)[:, None]
    return np.diff(slopes, axis=0) / widths[:, None]


def second_derivative(faces, wall):
    """The matrix that is exact for as many of the waves that meet the walls as there are points."""
    length, points = faces[-1] - faces[0], len(faces) - 1
    x = (faces[1:] + faces[:-1]) / 2 - faces[0]
    if wall == "periodic":
        k = 2 * np.pi * np.fft.fftfreq(points, length / points)
        waves = np.exp(1j * np.outer(x, k))
    else:
        k = (np.arange(points) + ends(wall).count("dirichlet") / 2) * np.pi / length
        waves = (np.cos if ends(wall)[0] == "neumann" else np.sin)(np.outer(x, k))
    return (waves * -(k**2) @ np.linalg.inv(waves)).real


def dense_poisson(right_side, faces, boundary, operator, shift=0):
    """The solution, and the mean that is removed. `faces` has an array for each axis."""
    matrix_of = second_difference if operator == "fd2" else second_derivative
    ones = [np.eye(points) for points in right_side.shape]
    matrix = sum(
        functools.reduce(np.kron, [*ones[:dim], matrix_of(faces[dim], wall), *ones[dim + 1 :]])
        for dim, wall in enumerate(boundary)
    )
    values = widened(right_side).ravel()
    if shift or any("dirichlet" in ends(wall) for wall in boundary):
        matrix -= shift * np.eye(len(values))
        return np.linalg.solve(matrix, values).reshape(right_side.shape), 0
    # One more unknown, the mean, and one more equation: the solution has none.
    volumes = functools.reduce(np.kron, map(np.diff, faces))
    bordered = np.block([[matrix, np.ones((len(values), 1))], [volumes, 0]])
    *solution, mean = np.linalg.solve(bordered, np.r_[values, 0])
    return np.reshape(solution, right_side.shape), mean


def stretched(rng, points):
    return rng.uniform(-1, 1) + np.r_[0, np.cumsum(rng.uniform(0.3, 2, points))]


def banded(bands, points, periodic):
    """The matrix of `solve`."""
    matrix, rows = np.zeros((points, points)), np.arange(points)
    for offset, band in enumerate(bands, -(len(bands) // 2)):
        kept = periodic | ((rows + offset >= 0) & (rows + offset < points))
        matrix[rows[kept], (rows + offset)[kept] % points] += np.broadcast_to(band, points)[kept]
    return matrix
