"""Whatever a release declared is still declared, unchanged."""

import re
import subprocess

import yaml

from harness import REPOSITORY, specification


def declarations(tree):
    """Of the public headers, without comments. An enumeration gives one for each of its values,
    with all that come before it, so that it may grow at its end."""
    found = set()
    for header in (tree / "api/include").rglob("*.h"):
        text = re.sub(r"(?s)/\*.*?\*/", "", header.read_text()).replace("\\\n", "")
        found.update(" ".join(line.split()) for line in re.findall(r"(?m)^#define.*", text))
        text = " ".join(re.sub(r'(?m)^(#.*|extern "C" \{|\})$', "", text).split())
        for declaration in re.findall(r"(?:\{[^}]*\}|[^;{])+;", text):
            if parts := re.fullmatch(r" ?(?:typedef )?enum \{(.*)\}(.*)", declaration):
                values = [value.strip() for value in parts[1].split(",") if value.strip()]
                found.update((parts[2], *values[: i + 1]) for i in range(len(values)))
            else:
                found.add(declaration.strip())
    return found


def test_the_headers_only_grow(release):
    released = declarations(release)
    assert len(released) > 200
    assert [gone for gone in released - declarations(REPOSITORY) if "VERSION" not in gone] == []


def keys(document, node, path=(), followed=()):
    """The paths of all keys and parameters under a node of the specification."""
    if isinstance(node, list):
        return set().union(*(keys(document, item, path, followed) for item in node))
    if not isinstance(node, dict):
        return set()
    found = set()
    if (reference := node.get("$ref")) and reference not in followed:
        target = document
        for key in reference.split("/")[1:]:
            target = target[key]
        found |= keys(document, target, path, (*followed, reference))
    if "in" in node:
        return {(*path, node["name"])}
    for key, child in node.items():
        if key in ("properties", "content", "responses"):
            for name, member in child.items():
                inner = (*path, str(name))
                found |= {inner} | keys(document, member, inner, followed)
        elif key in ("get", "put", "post", "delete", "requestBody"):
            found |= {(*path, key)} | keys(document, child, (*path, key), followed)
        elif key not in ("example", "examples", "default"):
            found |= keys(document, child, path, followed)
    return found


def routes(document):
    paths = document["paths"].items()
    return set().union(*(keys(document, item, (path,)) for path, item in paths))


def test_every_route_and_key_remains(release):
    released = routes(yaml.load((release / "api/openapi.yaml").read_text(), yaml.CSafeLoader))
    assert len(released) > 2000
    gone = released - routes(specification.document())
    assert not gone, "\n".join(sorted(map(str, gone)))


def test_every_option_remains(release, machine):
    manual = (release / "docs/operating.md").read_text()
    released = set(re.findall(r"--[a-z-]+", "".join(re.findall(r"(?m)^\| `--[^|]*", manual))))
    command = machine.command(None, ["--help"])
    usage = subprocess.check_output(command, env=machine.environment(), text=True)
    assert len(released) > 10
    assert released <= set(re.findall(r"--[a-z-]+", usage))
