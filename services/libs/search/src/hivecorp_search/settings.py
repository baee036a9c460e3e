"""The settings of a service that searches."""

import os
from pathlib import Path

from pydantic import Field, SecretStr

from hivecorp_runtime.settings import ServerSettings

DEFAULT_MODEL = "ibm-granite/granite-embedding-107m-multilingual"
EARLIER_DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


class EmbedderSettings(ServerSettings):
    embedder: str = DEFAULT_MODEL
    """What gives texts their vectors: a BERT or XLM-R model on the Hugging Face Hub, a folder that
    holds one, the URL of an OpenAI-style embeddings endpoint, or `none` for words alone."""
    embedder_model: str = ""
    """The `model` to ask an embeddings endpoint for."""
    embedder_api_key: SecretStr | None = None
    """The bearer token of an embeddings endpoint."""
    model_dir: Path | None = None
    """Where converted models are kept. Unset: hive/models in the user's cache folder."""
    index_cache_mib: int = Field(448, ge=1)
    """The memory for search indexes. Past it, the least recently used are dropped."""

    @property
    def models(self) -> Path:
        cache = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
        return (self.model_dir or Path(cache, "hive", "models")).expanduser()
