"""Commands that must succeed."""

import dataclasses
import re
import subprocess


def run(*command, **how):
    done = subprocess.run(
        list(map(str, command)), text=True, capture_output=True, timeout=900, check=False, **how
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def run_example(machine, program, **variables):
    programs = dataclasses.replace(machine, build_dir=program.parent)
    environment = programs.environment(CUDA_VISIBLE_DEVICES="", **variables)
    return run(*programs.command(2, [], program=program.name), env=environment)


def check_fortran_example(machine, program, **variables):
    output = run_example(machine, program, **variables)
    assert re.fullmatch(rf"sum {sum(range(1, 65))} on (1 x 2|2 x 1) with [A-Z].*\n", output)
