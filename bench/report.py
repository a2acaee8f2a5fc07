"""What every benchmark prints with."""

import sys


def note(message: str) -> None:
    print(f"  {message}", file=sys.stderr, flush=True)


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"
