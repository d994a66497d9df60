"""HTTPS under a private certificate authority."""

from pathlib import Path
from typing import Any

import requests


class TrustingSession(requests.Session):
    """Trusts `ca_file` even where REQUESTS_CA_BUNDLE is set, which beats a session's `verify`."""

    def __init__(self, ca_file: Path | None) -> None:
        super().__init__()
        self._ca_file = ca_file

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        if self._ca_file:
            options["verify"] = str(self._ca_file)
        return super().send(request, **options)
