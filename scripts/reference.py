"""Writes docs/reference/ from the protos and the settings classes."""

from collections.abc import Iterator
from pathlib import Path

from google.protobuf import descriptor_pb2 as pb
from pydantic_settings import BaseSettings

from hivecorp_agent.settings import AgentSettings
from hivecorp_gateway.settings import GatewaySettings
from hivecorp_matrix import settings as matrix
from hivecorp_memory.settings import MemorySettings
from hivecorp_runtime.serving.command import describe
from hivecorp_runtime.settings import ProcessSettings, ServerSettings
from hivecorp_search.settings import EmbedderSettings
from hivecorp_tools.settings import ToolsSettings
from hivecorp_work.settings import WorkSettings

ROOT = Path(__file__).parent.parent
GENERATED = "<!-- Written by `make stubs`; change the source, not this page. -->"

type Place = tuple[int, ...]
"""Where an element is in its file, as the field numbers and indexes of descriptor.proto."""


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(c.replace('|', r'\|') for c in line)} |" for line in lines)


class ProtoFile:
    def __init__(self, package: str, name: str) -> None:
        raw = (ROOT / f"clients/python/src/hive/{package}/v1/descriptors.binpb").read_bytes()
        files = pb.FileDescriptorSet.FromString(raw).file
        [self.file] = (each for each in files if each.name.endswith(f"/{name}.proto"))
        self.comments = {
            tuple(at.path): " ".join(at.leading_comments.split())
            for at in self.file.source_code_info.location
        }

    def sections(self) -> Iterator[str]:
        [service] = self.file.service
        yield f"# {self.file.package}.{service.name}"
        yield GENERATED
        yield self.comments[6, 0]
        yield "[The API page](../api.md) has the conventions that all calls share."
        rows = [
            [
                rpc.name,
                self._link(rpc.input_type),
                "stream of " * rpc.server_streaming + self._link(rpc.output_type),
                self.comments[6, 0, 2, index],
            ]
            for index, rpc in enumerate(service.method)
        ]
        yield table(["RPC", "request", "response", "does"], rows)
        for index, message in enumerate(self.file.message_type):
            yield from self._message(message, message.name, (4, index))

    def _message(self, message: pb.DescriptorProto, name: str, at: Place) -> Iterator[str]:
        yield f"## {name}"
        yield self.comments[at]
        rows = [
            [f"`{field.name}`", self._type(message, field), self.comments[*at, 2, index]]
            for index, field in enumerate(message.field)
        ]
        if rows:
            yield table(["field", "type", "meaning"], rows)
        for index, nested in enumerate(message.nested_type):
            if not nested.options.map_entry:
                yield from self._message(nested, f"{name}.{nested.name}", (*at, 3, index))
        for index, enum in enumerate(message.enum_type):
            yield f"## {name}.{enum.name}"
            yield self.comments[*at, 4, index]
            rows = [
                [f"`{value.name}`", self.comments[*at, 4, index, 2, number]]
                for number, value in enumerate(enum.value)
            ]
            yield table(["value", "meaning"], rows)

    def _type(self, message: pb.DescriptorProto, field: pb.FieldDescriptorProto) -> str:
        for entry in message.nested_type:
            if entry.options.map_entry and field.type_name.endswith(f".{entry.name}"):
                return "map of " + " to ".join(self._type(entry, part) for part in entry.field)
        scalar = pb.FieldDescriptorProto.Type.Name(field.type).removeprefix("TYPE_").lower()
        kind = self._link(field.type_name) if field.type_name else scalar
        if field.HasField("oneof_index") and not field.proto3_optional:
            return f"{kind}, one of `{message.oneof_decl[field.oneof_index].name}`"
        return "list of " * (field.label == field.LABEL_REPEATED) + kind

    def _link(self, type_name: str) -> str:
        name = type_name.removeprefix(f".{self.file.package}.")
        if name == type_name:
            return name.rpartition(".")[2]
        return f"[{name}](#{name.replace('.', '').lower()})"


def settings_sections() -> Iterator[str]:
    yield "# Settings"
    yield GENERATED
    yield (
        "Settings are environment variables, checked at start. `hive-local` takes those of all "
        "the services, and each command's `--help` lists its own. Run apart, memory listens on "
        "port 50052, tools on 50053 and work on 50054. [The `hive` command](../cli.md) has a page "
        "of its own."
    )
    groups: list[tuple[str, type[BaseSettings], type[BaseSettings]]] = [
        ("Every service", ServerSettings, BaseSettings),
        ("Search, in memory and tools", EmbedderSettings, ServerSettings),
        ("Memory", MemorySettings, EmbedderSettings),
        ("Tools", ToolsSettings, EmbedderSettings),
        ("Agent", AgentSettings, ServerSettings),
        ("Work", WorkSettings, ServerSettings),
        ("Gateway", GatewaySettings, ProcessSettings),
    ]
    for title, kind, base in groups:
        inherited = {variable for variable, _, _ in describe(base)}
        yield settings_table(title, (each for each in describe(kind) if each[0] not in inherited))
    shared = ", ".join(f"`{variable}`" for variable, _, _ in describe(ProcessSettings))
    yield f"Of the settings of every service, the gateway has only these: {shared}."
    yield settings_table("The Matrix bot", matrix.describe())


def settings_table(title: str, described: Iterator[tuple[str, str, str]]) -> str:
    rows = [[f"`{name}`", default and f"`{default}`", text] for name, default, text in described]
    return f"## {title}\n\n{table(['variable', 'default', 'meaning'], rows)}"


def write(page: str, sections: Iterator[str]) -> None:
    path = ROOT / "docs/reference" / page
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n\n".join(sections) + "\n")


if __name__ == "__main__":
    for name in ("memory", "tools", "agent", "work"):
        write(f"{name}.md", ProtoFile(name, name).sections())
    write("growth.md", ProtoFile("work", "growth").sections())
    write("settings.md", settings_sections())
