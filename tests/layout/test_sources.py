"""The sources form a stack, so that each part can be read knowing only those below it."""

import ast
import graphlib
import itertools
import re
from collections import defaultdict
from pathlib import Path

import pytest

from harness import REPOSITORY

TOP_FOLDERS = ("api", "kernels", "worker", "server")
SEARCHED = (
    *TOP_FOLDERS,
    "api/include",
    "api/include/cudecomp",
    "kernels/include",
    "worker/include",
)
GENERATED = {"assets.inc", "kernel_headers.inc"}

# The planner is pure. It lies under the transports, and the rest of its folder over them.
PLANNER = {Path("worker/movement/plan"), Path("worker/movement/movement")}


@pytest.fixture(scope="module")
def sources():
    return {
        path.relative_to(REPOSITORY): path.read_text()
        for folder in TOP_FOLDERS
        for path in sorted((REPOSITORY / folder).rglob("*"))
        if path.suffix in (".c", ".h", ".cu", ".cuh")
    }


def includes(sources):
    """Each pair of a file and one that it includes."""
    for path, text in sources.items():
        for name in set(re.findall(r'^\s*#\s*include "(.+?)"', text, re.M)) - GENERATED:
            places = [Path(folder, name) for folder in (path.parent, path.parts[0], *SEARCHED)]
            found = [place for place in places if place in sources]
            assert found, f"{path} includes {name}, which is in none of {SEARCHED}"
            yield path, found[0]


def circle(sources, part_of):
    """The includes that lead from some part back to itself. Empty if there is no such part."""
    needs = defaultdict(dict)
    for user, used in includes(sources):
        if part_of(user) != part_of(used):
            needs[part_of(user)][part_of(used)] = f"{user} includes {used}"
    try:
        graphlib.TopologicalSorter(needs).prepare()
    except graphlib.CycleError as error:
        parts = error.args[1]
        return [needs[user][used] for used, user in itertools.pairwise(parts)]
    return []


def module(path):
    return path.with_suffix("")


def layer(path):
    """A folder of server/ or worker/ with all below it, or a module that lies beside those."""
    if module(path) in PLANNER:
        return "the planner"
    if path.parts[0] in ("server", "worker"):
        return Path(*module(path).parts[:2])
    return path.parts[0]


def test_no_folders_include_each_other(sources):
    assert circle(sources, layer) == []


def test_no_modules_of_the_python_client_import_each_other():
    """Not even for annotations alone, or inside a function."""
    needs = defaultdict(set)
    for path in (REPOSITORY / "api/python/pencild").glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.level:
                needs[path.stem] |= {node.module or name.name for name in node.names}
    assert "channel" in needs["service"]
    graphlib.TopologicalSorter(needs).prepare()


def test_circles_are_found():
    sources = {
        Path("server/a/x.c"): '#include "b/y.h"',
        Path("server/a/x.h"): "",
        Path("server/b/y.h"): "",
        Path("server/b/z.c"): '#include "a/x.h"',
    }
    assert len(circle(sources, layer)) == 2
    assert circle(sources, module) == []
    sources[Path("server/b/y.c")] = '#include "a/x.h"'
    assert sorted(circle(sources, module)) == [
        "server/a/x.c includes server/b/y.h",
        "server/b/y.c includes server/a/x.h",
    ]


def test_numbers_of_requests_are_not_read_with_janssons_functions(sources):
    """Those take an integer from 2^63 on for a string; forms.h has is_number and number_value."""
    users = {
        path.name
        for path, text in sources.items()
        if re.search("json_is_number|json_number_value", text)
    }
    assert users == {"forms.c", "cases.c"}  # which reads only the service's own results


def functions_off_their_device(header, engine):
    """What to add to each function of `header` that takes a handle and does not open on it."""
    handles = "|".join(re.findall(r"typedef struct (\w+) \1;", header))
    for name, parameters in re.findall(r"\b(pencil_\w+)\(([^()]*)\);", header):
        if not re.search(rf"\b({handles}) \*\w", parameters):
            continue
        found = re.search(rf"^\w[\w *]*\b{name}\(([^{{;]*){{\n(.*?)^}}", engine, re.M | re.S)
        assert found, f"worker/ does not define {name}"
        taken = re.findall(rf"\b(?:{handles}) \*(?:const )?(\w+)", found[1])
        before_first_use = re.split(rf"\b(?:{'|'.join(taken)})\b", found[2])[0]
        if not re.search(r" (REQUIRE\w*|ON_DEVICE_OF)\($", before_first_use):
            yield f"begin {name} with REQUIRE({taken[0]}), or ON_DEVICE_OF if it may be NULL"


def test_every_public_function_makes_its_handles_gpu_current(sources):
    """Otherwise it would work only in the thread that created the context."""
    header = sources[Path("api/include/pencil_types.h")] + sources[Path("api/include/pencil.h")]
    for handle in re.findall(r"typedef struct (\w+) \1;", header):
        assert f"const {handle} *:" in sources[Path("worker/context.h")], (
            f"give {handle} a row in DEVICE_OF, in worker/context.h"
        )
    engine = "".join(text for path, text in sources.items() if path.parts[0] == "worker")
    assert not list(functions_off_their_device(header, engine))


def test_a_function_off_its_device_is_found():
    header = """typedef struct pencil_field pencil_field;
    int pencil_good(pencil_field *u);
    int pencil_late(int n, const pencil_field *u);
    int pencil_pure(int n);"""
    engine = (
        "int pencil_good(pencil_field *u) {\n    REQUIRE(u);\n}\n"
        "int pencil_late(int n, const pencil_field *u) {\n    run(u);\n    REQUIRE(u);\n}\n"
    )
    assert list(functions_off_their_device(header, engine)) == [
        "begin pencil_late with REQUIRE(u), or ON_DEVICE_OF if it may be NULL"
    ]
