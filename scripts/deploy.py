"""The example's deploy script: it has the practice system at URL serve VERSION."""

import json
import sys
from urllib.request import ProxyHandler, build_opener

url, version = sys.argv[1:]
with build_opener(ProxyHandler({})).open(
    f"{url}/practice/release", json.dumps({"release": version}).encode()
) as reply:
    print(f"{url} now serves {json.load(reply)['version']}")
