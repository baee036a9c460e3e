"""The hive-work command."""

from hivecorp_runtime.serving.command import run_service
from hivecorp_work.service import open_service
from hivecorp_work.settings import WorkSettings


def main() -> None:
    description = "Keeps each room's tasks, sprints and schedules, and has agents work on them."
    run_service("hive-work", description, WorkSettings, open_service)


if __name__ == "__main__":
    main()
