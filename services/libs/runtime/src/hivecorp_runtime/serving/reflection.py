"""Server reflection that keeps the protos' comments, which the stock one drops."""

from collections.abc import AsyncIterator, Sequence
from importlib import resources
from pathlib import PurePosixPath
from typing import Any, cast

import grpc
from google.protobuf import descriptor_pool
from google.protobuf.descriptor import ServiceDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from grpc_health.v1 import health
from grpc_reflection.v1alpha import reflection
from grpc_reflection.v1alpha.reflection_pb2 import ServerReflectionRequest, ServerReflectionResponse

# The two versions differ in name alone.
_NAMES = ["grpc.reflection.v1.ServerReflection", reflection.SERVICE_NAME]


class _Pool:
    """The default pool, which by itself can't find the file of a method, as grpcurl asks it to."""

    def __getattr__(self, name: str) -> Any:
        return getattr(descriptor_pool.Default(), name)

    def FindFileContainingSymbol(self, symbol: str) -> Any:
        try:
            return descriptor_pool.Default().FindFileContainingSymbol(symbol)
        except KeyError:
            return self.FindMethodByName(symbol).containing_service.file


def add_reflection(server: grpc.aio.Server, services: Sequence[ServiceDescriptor]) -> None:
    commented = {file.name: file.SerializeToString() for s in services for file in _files(s)}
    listed = [*(s.full_name for s in services), health.SERVICE_NAME, reflection.SERVICE_NAME]
    stock: Any = reflection.aio.ReflectionServicer(listed, cast(Any, _Pool()))

    async def answer(
        requests: AsyncIterator[ServerReflectionRequest], context: object
    ) -> AsyncIterator[ServerReflectionResponse]:
        async for response in stock.ServerReflectionInfo(requests, context):
            files = response.file_descriptor_response.file_descriptor_proto
            for index, raw in enumerate(files):
                files[index] = commented.get(FileDescriptorProto.FromString(raw).name, raw)
            yield response

    handler = grpc.stream_stream_rpc_method_handler(
        answer, ServerReflectionRequest.FromString, ServerReflectionResponse.SerializeToString
    )
    server.add_generic_rpc_handlers(
        [grpc.method_handlers_generic_handler(n, {"ServerReflectionInfo": handler}) for n in _NAMES]
    )


def _files(service: ServiceDescriptor) -> Sequence[FileDescriptorProto]:
    """The descriptor set that `make stubs` puts beside the service's stubs."""
    package = ".".join(PurePosixPath(service.file.name).parent.parts)
    raw = (resources.files(package) / "descriptors.binpb").read_bytes()
    return FileDescriptorSet.FromString(raw).file
