"""The hive-agent command."""

from hivecorp_agent.service import open_service
from hivecorp_agent.settings import AgentSettings
from hivecorp_runtime.serving.command import run_service


def main() -> None:
    description = "Runs chat turns with the company's memory, its tools and a model."
    run_service("hive-agent", description, AgentSettings, open_service)


if __name__ == "__main__":
    main()
