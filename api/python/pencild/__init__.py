"""A client of pencild, which holds 3-D fields on the ranks of a GPU cluster.

with pencild.start(ranks=2) as service:      # or pencild.connect("connection.json")
    u = service.upload("u", array)
    plane = u[:, :, 8]                       # downloads only that plane
    profile = (u * u).mean(axis=(0, 1))      # runs on the ranks
    best = service.autotune(gdims=256)["best"]
"""

from .errors import NotFound, Problem, ServiceWarning, StartFailed, Unreachable
from .expression import Expression, Field
from .jobs import Job
from .local import LocalService, start
from .service import Service, connect

__version__ = "0.3.0"

__all__ = [
    "Expression",
    "Field",
    "Job",
    "LocalService",
    "NotFound",
    "Problem",
    "Service",
    "ServiceWarning",
    "StartFailed",
    "Unreachable",
    "connect",
    "start",
]
