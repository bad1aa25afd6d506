#!/opt/tailsess/bin/python
"""The container's health check: asks /healthz at the address in TAILSESS_LISTEN.

With --alive any answer will do. A daemon that waits for a destination is unhealthy, but a restart is no cure.
"""

import os
import sys
from http.client import HTTPConnection, HTTPException

from tailsess.config.serving import split_address

try:
    host, port = split_address(os.environ.get("TAILSESS_LISTEN", ""))
    connection = HTTPConnection({"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host), port, timeout=5)
    connection.request("GET", "/healthz")
    response = connection.getresponse()
    print(response.read().decode())
except (OSError, HTTPException, ValueError) as error:
    sys.exit(f"No answer at the address in TAILSESS_LISTEN: {error}")
sys.exit(0 if response.status == 200 or "--alive" in sys.argv else 1)
