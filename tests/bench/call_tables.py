"""A solver's calls through cudecomp.h, with a quarter of the GPU for each of four ranks."""

from measuring import heading, judged, output_of, row, share_of_gpu

DIRECT = (9, 6)  # for transposes and halos
# By the points along each axis: a transpose's most µs, or else its least copy fraction.
MOST_US = {64: 16, 128: 22}
LEAST_FRACTION = {512: 0.98, 1024: 0.98}
MOST_HALO_US = {64: 16, 128: 16, 256: 16}
MOST_GRAPH_US = {64: 11}


def print_tables(machine, _baselines):
    with share_of_gpu(25):
        output = output_of(machine, "cudecomp_calls", *DIRECT, 64, 128, 256, 512, 1024, ranks=4)
    columns = ("Copy", "Transpose", "In a graph", "Copy fraction", "Halo", "In a graph")
    heading("Queued calls in f64 on 2x2, µs", "Grid", *columns)
    for line in output.splitlines()[1:]:
        points, copy, transpose, in_graph, fraction, halo, halo_in_graph = map(float, line.split())
        row(
            f"{points:.0f}³",
            copy,
            judged(transpose, most=MOST_US.get(points), digits=1),
            judged(in_graph, most=MOST_GRAPH_US.get(points), digits=1),
            judged(fraction, least=LEAST_FRACTION.get(points), digits=3),
            judged(halo, most=MOST_HALO_US.get(points), digits=1),
            judged(halo_in_graph, most=MOST_GRAPH_US.get(points), digits=1),
        )
