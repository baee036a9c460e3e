"""The hive-local command."""

import sys
from functools import partial

from hivecorp_local.chat import run_with_chat
from hivecorp_local.stack import NAME, LocalSettings, open_stack
from hivecorp_runtime.serving.command import argument_parser, load_settings, run


def main() -> None:
    parser = argument_parser(NAME, "Runs all the Hive services on one port.", LocalSettings)
    parser.add_argument(
        "--chat",
        action="store_true",
        help="open `hive chat` and stop when it ends; logs go to the data folder, "
        "and the first start stores a sample company",
    )
    arguments = parser.parse_args()
    settings = load_settings(NAME, LocalSettings)
    if arguments.chat:
        sys.exit(run_with_chat(settings))
    run(NAME, settings, partial(open_stack, settings))


if __name__ == "__main__":
    main()
