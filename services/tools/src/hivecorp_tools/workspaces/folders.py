"""Where each company's workspace is. All of the company's rooms share it."""

import hashlib
import re
from pathlib import Path

from hivecorp_tools.errors import ToolFailure
from hivecorp_tools.settings import ToolsSettings


def company_workspace(settings: ToolsSettings, company: str) -> Path:
    """The company's folder, which is made if it doesn't exist."""
    # Any other name might lead out of the folder, or collide on a disk that ignores case.
    if re.fullmatch(r"[a-z0-9_-]{1,64}", company):
        name = company
    else:
        name = f"+{hashlib.sha256(company.encode()).hexdigest()[:32]}"
    folder = settings.workspaces / name
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ToolFailure(f"HIVE_WORKSPACE_DIR can't be used: {error.strerror}.") from None
    return folder.resolve()
