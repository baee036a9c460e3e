"""Fetches the embedding model ahead of time, to bake it into an image."""

import argparse
import functools
import sys

from hivecorp_runtime.serving.command import load_settings
from hivecorp_search.embedder import load_model
from hivecorp_search.settings import EmbedderSettings

NAME = "hive-fetch-model"


def main() -> None:
    argparse.ArgumentParser(
        NAME,
        description="Downloads and converts the model that HIVE_EMBEDDER names into "
        "HIVE_MODEL_DIR. A service with the same two settings then needs no network for it.",
    ).parse_args()
    settings = load_settings(NAME, EmbedderSettings)
    if settings.embedder.lower() == "none":
        return
    try:
        load_model(settings, progress=functools.cache(print))  # prints each message once
    except Exception as error:
        sys.exit(f"{NAME}: {settings.embedder} can't be loaded: {error}")
    print(f"{settings.embedder} is ready in {settings.models}")


if __name__ == "__main__":
    main()
