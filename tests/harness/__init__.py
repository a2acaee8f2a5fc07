"""Real servers and engines on loopback, shared by the tests, the benchmarks and the demo.

Their programs are found through variables that scripts/lib/peers.sh exports.
"""

# It needs the toolchain's libstdc++. A wheel that came first would load the machine's older one.
import sqlite3  # noqa: F401
