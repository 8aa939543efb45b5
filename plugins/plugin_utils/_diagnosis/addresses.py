"""Pseudonyms for IP and MAC addresses, in each form in which the kernel and its tools print them.

Addresses that share a prefix still do, and a private one stays private, so plans and parsers work as before.
"""

from __future__ import annotations

import functools
import hmac
import ipaddress
import re

# A pseudonym stays within these.
RANGES = [
    ipaddress.ip_network(text)
    for text in ("172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fe80::/64", "fd7a:115c:a1e0::/48")
]
# The same everywhere: any address, broadcasts and masks, link-local, and Tailscale's resolver.
COMMON = [
    ipaddress.ip_network(text)
    for text in (
        "0.0.0.0/8",
        "127.0.0.0/8",
        "224.0.0.0/3",
        "169.254.0.0/16",
        "100.100.100.100",
        "::/96",
        "ff00::/8",
    )
]
MAC = r"[0-9a-f]{2}(?:[:-][0-9a-f]{2}){5}"
FORMS = re.compile(
    "|".join(
        [
            rf"(?<![\w-])(?<![0-9a-f]{{2}}:)(?P<mac>{MAC})(?!\w|:[0-9a-f])",
            rf"(?<=MAC=)(?P<macs>{MAC}:{MAC})",
            r"(?:(?<=enx)|(?<=wlx))(?P<named>[0-9a-f]{12})\b",
            r"(?<![\w:])(?P<guid>[0-9a-f]{4}(?::[0-9a-f]{4}){3})(?![\w:])",
            r"(?<!\d)(?<!\d\.)(?P<v4>\d{1,3}(?:\.\d{1,3}){3}(?:/\d{1,2}\b)?)"
            # Not the version of a package, or of WSL's kernel.
            r"(?!\.?\d|-\d(?!\d*\.\d)|-microsoft)",
            r"(?<![\w.])(?P<v6>[0-9a-f]{0,4}(?::[0-9a-f]{0,4}){2,7}(?:/\d{1,3}\b)?)(?!\w|\.\d|:[0-9a-f])",
            # /proc/net/tcp
            r"\b(?P<socket>[0-9a-f]{8}|[0-9a-f]{32})(?=:[0-9a-f]{4}\b)",
            # tc prints the first four bytes of a MAC that it writes as one number.
            r"(?:(?<=\"val\":\")|(?<=\"val\": \")|(?<= val ))(?P<edit>[0-9a-f]{1,8})\b",
        ]
    ),
    re.IGNORECASE,
)


class Addresses:
    def __init__(self, key: bytes) -> None:
        self._key = key
        self._mac_heads: set[int] = set()
        # Each real address that was replaced, and by what.
        self.given: dict[str, str] = {}

    def learn(self, text: str) -> None:
        self._mac_heads.update(int(re.sub("[:-]", "", mac)[:8], 16) for mac in re.findall(MAC, text, re.I))

    def replace(self, text: str) -> str:
        return FORMS.sub(self._replace, text)

    def _replace(self, match: re.Match[str]) -> str:
        text, form = match[0], match.lastgroup
        if form in ("mac", "named", "guid"):
            new = self._mac(text)
        elif form == "macs":
            new = f"{self._mac(text[:17])}:{self._mac(text[18:])}"
        elif form == "edit":
            new = f"{self._mac_head(int(text, 16)):x}" if int(text, 16) in self._mac_heads else text
        elif form == "socket":
            new = _swapped(self._ip(ipaddress.ip_address(_swapped(bytes.fromhex(text)))).packed).hex().upper()
        else:
            new = self._written_ip(text)
        if new != text and form in ("mac", "v4", "v6"):
            self.given[text] = new
        return new.upper() if text.isupper() else new

    def _mac(self, text: str) -> str:
        """The last two bytes stay: they tell a card's ports apart, and identify nobody."""
        digits = re.sub("[:-]", "", text)
        if len(digits) == 16:
            # A GUID is a MAC with two bytes put in its middle.
            head = f"{self._mac_head(int(digits[:6] + digits[10:12], 16)):08x}"
            new = iter(head[:6] + digits[6:10] + head[6:] + digits[12:])
        else:
            new = iter(f"{self._mac_head(int(digits[:8], 16)):08x}{digits[8:]}")
        return re.sub("[^:-]", lambda _: next(new), text)

    def _mac_head(self, head: int) -> int:
        if head in (0, 0xFFFFFFFF):
            return head
        # The flags for multicast and for a locally made address stay.
        flags = 0x03000000
        return head & flags | int.from_bytes(hmac.digest(self._key, b"%x" % head, "sha256")[:4]) & ~flags

    def _written_ip(self, text: str) -> str:
        written, slash, length = text.partition("/")
        try:
            address = ipaddress.ip_address(written)
        except ValueError:
            return text
        new = self._ip(address)
        if slash and 0 < int(length) <= address.max_prefixlen:
            # A network's host bits stay zero.
            host_bits = (1 << address.max_prefixlen - int(length)) - 1
            new = new if int(address) & host_bits else type(new)(int(new) & ~host_bits)
        if new == address:
            return text
        # sysfs writes a GID in full.
        return (new.packed.hex(":", 2) if len(written) == 39 else str(new)) + slash + length

    def _ip(
        self, address: ipaddress.IPv4Address | ipaddress.IPv6Address
    ) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
        if isinstance(address, ipaddress.IPv6Address) and address.ipv4_mapped:
            return ipaddress.IPv6Address(0xFFFF << 32 | int(self._ip(address.ipv4_mapped)))
        if any(address in network for network in COMMON):
            return address
        kept = next((network.prefixlen for network in RANGES if address in network), 8)
        return type(address)(_scrambled(self._key, int(address), address.max_prefixlen, kept))


@functools.cache
def _scrambled(key: bytes, number: int, width: int, kept: int) -> int:
    """Each bit flips or not by the bits before it. The last byte stays, so broadcasts stay broadcasts."""
    # The first always flips, so that no address stays as it is.
    flips = 1 << width - kept - 1
    for position in range(kept + 1, width - 8):
        before = b"%d %x" % (position, number >> width - position)
        flips |= (hmac.digest(key, before, "sha256")[0] & 1) << width - position - 1
    return number ^ flips


def _swapped(packed: bytes) -> bytes:
    """Between the network's byte order and that of x86-64 and aarch64, a 32-bit word at a time."""
    return b"".join(packed[start : start + 4][::-1] for start in range(0, len(packed), 4))
