#!/usr/bin/env python3
"""The container's health check: asks /healthz at the address in TAILSESS_LISTEN."""

import os
import sys
from http.client import HTTPConnection, HTTPException

host, _, port = os.environ.get("TAILSESS_LISTEN", "").rpartition(":")
host = host.strip("[]")
host = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
try:
    connection = HTTPConnection(host, int(port), timeout=5)
    connection.request("GET", "/healthz")
    response = connection.getresponse()
    print(response.read().decode())
except (OSError, HTTPException, ValueError) as error:
    sys.exit(f"No answer at the address in TAILSESS_LISTEN: {error}")
sys.exit(0 if response.status == 200 else 1)
