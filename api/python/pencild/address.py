"""Where a service is, and its token.

Debuggers and test runners print the local variables of a traceback. So a function here that holds
the bare token never raises, and those that may raise hold it as a Secret.
"""

import contextlib
import json
import os
import urllib.parse
from dataclasses import dataclass
from pathlib import Path

FilePath = str | os.PathLike[str]

CONNECTION_VARIABLE = "PENCILD_CONNECTION_FILE"
SCHEMES = ("http://", "https://", "unix:")
LONGEST_CONNECTION_FILE = 1 << 16


class Secret:
    def __init__(self, text: str | None) -> None:
        self._text = (text or "").strip()

    def __repr__(self) -> str:
        return "<token>"

    def __bool__(self) -> bool:
        return bool(self._text)

    def reveal(self) -> str:
        return self._text


@dataclass(frozen=True)
class Address:
    url: str
    token: Secret

    @property
    def socket_path(self) -> str | None:
        return self.url.removeprefix("unix:") if self.url.startswith("unix:") else None


def split_off_token(where: FilePath | None, token: str | None) -> tuple[FilePath | None, Secret]:
    """The address that signs in to the dashboard has the token in it."""
    if isinstance(where, str) and where.startswith(SCHEMES):
        where, _, quoted = where.partition("#token=")
        token = token or urllib.parse.unquote(quoted)
    return where, Secret(token)


def find_address(where: FilePath | None, token: Secret) -> Address:
    where = where or os.environ.get(CONNECTION_VARIABLE)
    if not where:
        raise ValueError(f"give a connection file or a URL, or set {CONNECTION_VARIABLE}")
    if isinstance(where, str) and where.startswith(SCHEMES):
        address = Address(where.rstrip("/"), token)
    else:
        found = read_connection_file(Path(where).expanduser())
        address = Address(found.url, token or found.token)
    if not (address.token.reveal().isascii() and address.token.reveal().isprintable()):
        raise ValueError("the token has characters other than printable ASCII; copy it again")
    return address


def read_connection_file(path: Path) -> Address:
    if not path.exists():
        raise FileNotFoundError(
            f"there is no {path}; pencild has its connection file only while it runs, "
            f"and a URL begins with one of {', '.join(SCHEMES)}"
        )
    with path.open("rb") as file:
        address = _parse(file.read(LONGEST_CONNECTION_FILE))
    if not address:
        raise ValueError(f"{path} is not a connection file; give what --connection-file wrote")
    return address


def _parse(text: bytes) -> Address | None:
    with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):
        document = json.loads(text)
        if document["url"].startswith(SCHEMES):
            return Address(document["url"], Secret(document.get("token")))
    return None
