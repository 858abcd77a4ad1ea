"""Generates the stubs from the repository's one proto file, whenever the package is built."""

import re
from pathlib import Path
from typing import Any

from grpc_tools import protoc
from hatchling.builders.hooks.plugin.interface import BuildHookInterface

CONTRACT = "blockmove/v1/solver.proto"
VERSION_MARKS = {
    "protobuf": ("solver_pb2.py", r"Protobuf Python Version: ([\d.]+)"),
    "grpcio": ("solver_pb2_grpc.py", r"GRPC_GENERATED_VERSION = '([\d.]+)'"),
}


class GenerateStubs(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        source, protos = Path(self.root, "src"), Path(self.root, "../../proto").resolve()
        stubs = source / "blockmove/v1"
        # A source distribution has no proto folder, but carries the stubs.
        if (protos / CONTRACT).exists():
            outputs = [f"--{kind}_out={source}" for kind in ("python", "pyi", "grpc_python")]
            if protoc.main(["protoc", f"-I{protos}", *outputs, CONTRACT]) != 0:
                raise RuntimeError(f"protoc failed on {protos / CONTRACT}")
            (stubs / "__init__.py").touch()

        for package, (stub, pattern) in VERSION_MARKS.items():
            if found := re.search(pattern, (stubs / stub).read_text()):
                build_data["dependencies"].append(f"{package}>={found[1]}")
