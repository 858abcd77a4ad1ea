"""The package builds into one wheel from a git URL, and lives beside older gRPC libraries."""

import sys

from harness import ROOT, run

USE = """
import grpc, google.protobuf, blockmove, sys
from blockmove.v1 import solver_pb2, solver_pb2_grpc
stub = solver_pb2_grpc.SolverServiceStub(grpc.insecure_channel(sys.argv[1]))
answer = stub.Solve(solver_pb2.SolveRequest(puzzle={"rows": ["000"]})).answer
print(grpc.__version__[:4], google.protobuf.__version__[:1], answer.move_count)
print(blockmove.move_counts([[0, 0, 0, 0]]))
"""


def test_a_wheel_from_a_git_url_installs_beside_protobuf_5(tmp_path, worker):
    source = f"git+file://{ROOT}#subdirectory=clients/python"
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, source)
    (wheel,) = tmp_path.glob("blockmove-*-abi3-*.whl")
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    python = tmp_path / "venv/bin/python"
    run(python, "-m", "pip", "install", wheel, "protobuf==5.*", "grpcio==1.66.*")
    assert run(python, "-c", USE, worker.address) == "1.66 5 1\n[2]\n"
    (package,) = tmp_path.glob("venv/lib/*/site-packages/blockmove")
    assert (package / "py.typed").exists() and (package / "_engine.pyi").exists()
