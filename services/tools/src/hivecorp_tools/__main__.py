"""The `hive-tools` command."""

from hivecorp_runtime.serving.command import run_service
from hivecorp_tools.service import open_service
from hivecorp_tools.settings import ToolsSettings


def main() -> None:
    description = "Runs Hive's tools service, which finds, permits and runs tools."
    run_service("hive-tools", description, ToolsSettings, open_service)


if __name__ == "__main__":
    main()
