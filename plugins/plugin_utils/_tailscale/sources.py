"""Asking the local client, the Tailscale API or Headscale for a tailnet's machines."""

from __future__ import annotations

import http.client
import json
import re
import shutil
import urllib.error
import urllib.parse
from dataclasses import dataclass, field

from ansible.module_utils.urls import open_url

from ...module_utils._host.host import SYSTEM_PATH, Host
from ...module_utils._host.problem import Problem
from . import devices

API = "https://api.tailscale.com"
# It is also the command, and puts none on the PATH.
MAC_APP = "/Applications/Tailscale.app/Contents/MacOS/Tailscale"
# Some 50,000 machines.
MOST_BYTES = 64 << 20
KEYS = {"api": "Set api_key, or TS_API_KEY.", "headscale": "Set api_key, or HEADSCALE_API_KEY."}


@dataclass(frozen=True)
class Source:
    kind: str
    url: str | None
    tailnet: str
    timeout: float
    ca_path: str | None
    key: str | None = field(repr=False)

    def read(self) -> list[devices.Device]:
        try:
            return devices.checked(self._listed())
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise Problem(
                f"The answer is no list of machines ({type(error).__name__}: {error}).",
                "Check `source` and `url`. Headscale must be 0.28 or later.",
            ) from None

    def _listed(self) -> list[devices.Device]:
        if self.kind == "local":
            return list(devices.from_client(self._ask_client()))
        key = (self.key or "").strip("\ufeff \t\r\n")
        if not re.fullmatch(r"[!-~]+", key):
            raise Problem("The key is missing, or is not one word.", KEYS[self.kind])
        if self.kind == "headscale":
            return list(devices.from_headscale(self._ask("/api/v1/node", key)))
        if key.startswith("tskey-client-"):
            # The secret names its client, so any id will do.
            form = {"grant_type": "client_credentials", "client_id": "meshfleet", "client_secret": key}
            key = self._ask("/api/v2/oauth/token", None, urllib.parse.urlencode(form))["access_token"]
        return list(
            devices.from_api(
                self._ask(f"/api/v2/tailnet/{urllib.parse.quote(self.tailnet, '@')}/devices", key)
            )
        )

    def _ask_client(self) -> devices.Listing:
        found = shutil.which("tailscale") or shutil.which("tailscale", path=SYSTEM_PATH)
        if not (program := found or shutil.which(MAC_APP)):
            raise Problem(
                "Tailscale's command is not on the PATH here.",
                "Install Tailscale or add its folder to the PATH, or set `source` to api or headscale.",
            )
        said = Host().must(
            [program, "status", "--json"],
            doing="ask the local Tailscale client",
            remedy="Start Tailscale here, or set `source` to api or headscale.",
            timeout=self.timeout,
            # Outside a terminal, the Mac app would otherwise open its window.
            environment={"TAILSCALE_BE_CLI": "1"},
        )
        return dict(json.loads(said))

    def _ask(self, path: str, key: str | None, form: str | None = None) -> devices.Listing:
        base = (self.url or (API if self.kind == "api" else "")).strip().rstrip("/")
        if not re.fullmatch(r"https?://[^@\s]+", base):
            raise Problem(
                "`url` is missing, or is not a plain URL.", "Write it as https://headscale.example.org"
            )
        try:
            with open_url(
                base + path,
                data=form,
                headers={"Authorization": f"Bearer {key}"} if key else {},
                timeout=self.timeout,
                ca_path=self.ca_path,
                use_netrc=False,
                # Without TLS, a proxy would read the key.
                use_proxy=base.startswith("https:"),
                # A redirect would be handed the key.
                follow_redirects="none",
            ) as reply:
                body = reply.read(MOST_BYTES + 1)
        except urllib.error.HTTPError as error:
            remedy = (
                "Make a new key that may read devices."
                if error.code in (401, 403)
                else "Check `url` and `tailnet`."
            )
            raise Problem(f"{base}{path} refused the request: HTTP {error.code}.", remedy) from None
        except (OSError, http.client.HTTPException) as error:
            raise Problem(
                f"{base} did not answer: {error}.", "Check `url`, `ca_path` and `timeout`."
            ) from None
        if not 0 < len(body) <= MOST_BYTES:
            raise Problem(f"The answer of {base} is empty, or above {MOST_BYTES >> 20} MiB.", "Check `url`.")
        return dict(json.loads(body))
