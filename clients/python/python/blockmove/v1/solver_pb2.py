"""The contract's messages, as protoc would generate them.

protoc's own output demands a protobuf as new as the compiler. These are built from the engine's
copy of the contract, by whichever protobuf is installed.
"""

from typing import TYPE_CHECKING, Any

from google.protobuf import descriptor_pb2, descriptor_pool
from google.protobuf.internal import builder

from blockmove._engine import DESCRIPTORS


def _contract() -> bytes:
    """Without what protoc leaves out, so that a user's own stubs can be imported too."""
    (contract,) = descriptor_pb2.FileDescriptorSet.FromString(DESCRIPTORS).file
    contract.ClearField("source_code_info")
    # These are for other languages, and stubs that users made from earlier releases lack them.
    contract.ClearField("options")
    for message in contract.message_type:
        for field in message.field:
            field.ClearField("json_name")
    return contract.SerializeToString()


try:
    # A user's own stubs may have been imported first, from any release's contract.
    DESCRIPTOR = descriptor_pool.Default().FindFileByName("blockmove/v1/solver.proto")
except KeyError:
    DESCRIPTOR = descriptor_pool.Default().AddSerializedFile(_contract())
builder.BuildMessageAndEnumDescriptors(DESCRIPTOR, globals())
builder.BuildTopDescriptorsAndMessages(DESCRIPTOR, __name__, globals())

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...
