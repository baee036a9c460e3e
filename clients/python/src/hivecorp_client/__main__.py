"""`python -m hivecorp_client` is the hive command."""

from hivecorp_client.cli import main

main()
