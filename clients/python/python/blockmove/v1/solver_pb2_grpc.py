"""The contract's service, as grpcio's plugin would generate it, for any version of grpcio."""

from collections.abc import Callable
from typing import Any, NoReturn

import grpc
import grpc.experimental

from blockmove.v1 import solver_pb2

_SERVICE = solver_pb2.DESCRIPTOR.services_by_name["SolverService"]


def _kind(method: Any) -> str:
    """As grpcio names it, such as `stream_stream`."""
    return "unary_unary" if method.name == "Solve" else "stream_stream"


def _messages(method: Any) -> tuple[Any, Any]:
    return getattr(solver_pb2, method.input_type.name), getattr(solver_pb2, method.output_type.name)


def _call_settings(method: Any) -> tuple[str, Any, Any]:
    request, response = _messages(method)
    return f"/{_SERVICE.full_name}/{method.name}", request.SerializeToString, response.FromString


class SolverServiceStub:
    SolveBatch: Any
    Solve: Any
    SolveStacks: Any

    def __init__(self, channel: Any) -> None:
        for method in _SERVICE.methods:
            setattr(self, method.name, getattr(channel, _kind(method))(*_call_settings(method)))


class SolverServiceServicer:
    def _unimplemented(self, request: Any, context: Any) -> NoReturn:
        context.set_code(grpc.StatusCode.UNIMPLEMENTED)
        context.set_details("Method not implemented!")
        raise NotImplementedError("Method not implemented!")

    SolveBatch: Any = _unimplemented
    Solve: Any = _unimplemented
    SolveStacks: Any = _unimplemented


def add_SolverServiceServicer_to_server(servicer: Any, server: Any) -> None:
    handlers = {}
    for method in _SERVICE.methods:
        if hasattr(servicer, method.name):
            request, response = _messages(method)
            handlers[method.name] = getattr(grpc, f"{_kind(method)}_rpc_method_handler")(
                getattr(servicer, method.name), request.FromString, response.SerializeToString
            )
    handler = grpc.method_handlers_generic_handler(_SERVICE.full_name, handlers)
    server.add_generic_rpc_handlers((handler,))


def _call_without_a_channel(name: str) -> Callable[..., Any]:
    method = _SERVICE.methods_by_name[name]

    def call(request: Any, target: str, **options: Any) -> Any:
        send = getattr(grpc.experimental, _kind(method))
        return send(request, target, *_call_settings(method), **options)

    return call


class SolverService:
    """grpcio's experimental calls, which take a target instead of a channel."""

    SolveBatch = staticmethod(_call_without_a_channel("SolveBatch"))
    Solve = staticmethod(_call_without_a_channel("Solve"))
    SolveStacks = staticmethod(_call_without_a_channel("SolveStacks"))
