"""The native peers that a build is linked with: see perf/peers.cmake."""

import json

from harness.model import Settings


def peer_name(settings: Settings, runtime: str) -> str:
    """The name and version of "tbb", "libomp", or "openmp", which is the C compiler's own."""
    names: dict[str, str] = json.loads((settings.build / "perf-peers.json").read_text())
    return names[runtime]
