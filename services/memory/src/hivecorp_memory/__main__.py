"""The hive-memory command."""

from hivecorp_memory.service import open_service
from hivecorp_memory.settings import MemorySettings
from hivecorp_runtime.serving.command import run_service


def main() -> None:
    description = "Hive's memory service: what a company knows and what was said in its rooms."
    run_service("hive-memory", description, MemorySettings, open_service)


if __name__ == "__main__":
    main()
