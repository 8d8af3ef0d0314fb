"""The cost of tasks themselves, beside other runtimes. Each module has some of the names."""

from families.tasks import graph, trees
from harness import Result, Settings

MODULES = (trees, graph)
NAMES = [name for module in MODULES for name in module.NAMES]
TARGETS = [target for module in MODULES for target in module.TARGETS]


def run(name: str, settings: Settings) -> Result:
    owner = next(module for module in MODULES if name in module.NAMES)
    result: Result = owner.run(name, settings)
    return result
