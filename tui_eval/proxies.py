"""Which proxy the environment names for a URL."""

from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.request import getproxies, proxy_bypass

import yarl


class UnsupportedProxyError(Exception):
    """A proxy that does not speak HTTP."""


def proxy_for(url: yarl.URL) -> str | None:
    proxies = getproxies()
    if proxy_bypass(url.host_port_subcomponent or "") or _is_in_range(url.host or "", proxies.get("no", "")):
        return None
    variable = url.scheme if url.scheme in proxies else "all"
    proxy = proxies.get(variable)
    if not proxy:
        return None
    scheme, separator, _ = proxy.partition("://")
    if not separator:
        return f"http://{proxy}"
    if scheme.lower() not in ("http", "https"):
        raise UnsupportedProxyError(
            f"{variable.upper()}_PROXY names a {scheme} proxy, which is not supported; "
            f"set {url.scheme.upper()}_PROXY to an HTTP proxy, or add {url.host} to NO_PROXY"
        )
    return proxy


def _is_in_range(host: str, no_proxy: str) -> bool:
    """As in curl, a host's name is not resolved to compare it with a range."""
    for entry in no_proxy.split(","):
        with suppress(ValueError):
            if ip_address(host) in ip_network(entry.strip(), strict=False):
                return True
    return False
