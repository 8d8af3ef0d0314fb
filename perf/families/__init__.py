"""The families of benchmarks. Each module or package here is one, and the harness finds it.

A family called `rank` defines:

    NAMES: list[str]      its benchmarks, each beginning "rank/"
    TARGETS: list[str]    the CMake targets that they need
    def run(name: str, settings: Settings) -> Result | list[Result]

`run` raises WrongAnswer if an answer is wrong, and Unavailable if this machine cannot run it.
"""
