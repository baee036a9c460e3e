"""What readers tell the user while they work."""

from dataclasses import dataclass, field

from hivecorp_client.files.text import FileError, Notify


@dataclass
class Reporter:
    notify: Notify
    progress: Notify = lambda _: None
    skipped: list[FileError] = field(default_factory=list)
    """Why each file that was left out could not be read."""

    def skip(self, error: FileError) -> None:
        self.skipped.append(error)
