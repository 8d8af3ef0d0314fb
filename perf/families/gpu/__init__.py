"""Work on a GPU: counted by the simulator, and timed only where there is a real one."""

from families.gpu import rank, waves
from harness import Result, Settings

MODULES = (rank, waves)
NAMES = [name for module in MODULES for name in module.NAMES]
TARGETS = [target for module in MODULES for target in module.TARGETS]


def run(name: str, settings: Settings) -> Result:
    module = next(module for module in MODULES if name in module.NAMES)
    return module.run(name, settings)
