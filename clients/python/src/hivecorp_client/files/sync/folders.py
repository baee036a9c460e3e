"""Which folder of an earlier import a path belongs to."""

import os
import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from itertools import count
from pathlib import Path, PurePosixPath

from hivecorp_client.files.drafts import DraftFile, Input
from hivecorp_client.files.sync.catalog import Catalog, Held
from hivecorp_client.files.sync.locations import locate
from hivecorp_client.files.sync.marks import MOST_NAME_BYTES, Folder, cut, digest, fit_path
from hivecorp_client.files.text import Notify, readable_name


@dataclass(frozen=True)
class Scope:
    """The files that one path of the command stands for."""

    folder: Folder
    directory: Path
    """The path itself, or the folder that a single file is in."""
    location: PurePosixPath
    """Where `directory` is."""
    inside: PurePosixPath
    """The path of `directory` within `folder`."""

    def path_of(self, file: DraftFile) -> str:
        return fit_path(str(self.inside / self._relative(file)))

    def holders(self, file: DraftFile, catalog: Catalog) -> list[Held]:
        """What holds the file, whether it was imported alone or with any folder above it."""
        location = self.location / self._relative(file)
        paths = {digest(str(top)): str(location.relative_to(top)) for top in location.parents}
        found: list[Held] = []
        for folder, files in catalog.folders.items():
            if folder.room == self.folder.room:
                if folder.place in paths:
                    found += files.get(fit_path(paths[folder.place]), ())
                elif folder.name and folder.name == self.folder.name:
                    found += files.get(self.path_of(file), ())
        return found

    def gone(self, files: list[DraftFile], catalog: Catalog) -> list[list[Held]]:
        """What holds each file that is no longer there. One that wasn't read is still there."""
        read = {self.path_of(file) for file in files}
        return [
            list(holders)
            for folder, known in catalog.folders.items()
            if folder.name and folder.room == self.folder.room
            if folder.name == self.folder.name or folder.place == self.folder.place
            for path, holders in known.items()
            if path not in read and self._is_missing(PurePosixPath(path))
        ]

    def _is_missing(self, path: PurePosixPath) -> bool:
        if not path.is_relative_to(self.inside):
            return False
        relative = str(path.relative_to(self.inside))
        # A mark has the composed form of a name, and a file from macOS may have the other.
        forms = (relative, unicodedata.normalize("NFD", relative))
        return not any(os.path.lexists(self.directory / form) for form in forms)

    def _relative(self, file: DraftFile) -> str:
        # Escaped, or two names in an old archive's encoding could come out the same.
        path = os.fsencode(file.path.relative_to(self.directory).as_posix())
        return unicodedata.normalize("NFC", path.decode(errors="backslashreplace"))


def find_scope(
    found: Input, catalog: Catalog, room_id: str, name: str, taken: set[str], notify: Notify
) -> Scope:
    """`name` is that of --name, and `taken` has those of the command's earlier paths."""
    is_folder = found.path.is_dir()
    directory = found.path if is_folder else found.path.parent
    location = locate(directory)
    room = digest(room_id) if room_id else ""

    def called(name: str) -> Scope:
        folder = Folder(digest(str(location)), name, room)
        return Scope(folder, directory, location, PurePosixPath())

    if name:
        return called(name)
    known = [each for each, files in catalog.folders.items() if files and each.name]
    known = [each for each in known if each.room == room]
    for top in (location, *location.parents):
        for folder in known:
            if folder.place == digest(str(top)):
                return Scope(folder, directory, location, location.relative_to(top))
    if not is_folder:
        return called("")

    last_name = cut(readable_name(directory.resolve().name), MOST_NAME_BYTES - 10) or "root"
    names = {folder.name for folder in known}
    alike = [each for each in sorted(names - taken) if _is_copy(found, called(each), catalog)]
    for each in alike:
        if re.fullmatch(rf"{re.escape(last_name)}(-\d+)?", each):
            notify(
                f"{found.path}: taken for a copy of the folder imported as {each}; "
                "if it is another, give it its own --name"
            )
            return called(each)
    choices = (last_name if number == 1 else f"{last_name}-{number}" for number in count(1))
    name = next(each for each in choices if each not in names)
    if alike or name != last_name:
        other = alike[0] if alike else last_name
        notify(
            f"{found.path}: taken for a new folder, {name}; if it is the one imported "
            f"as {other}, import it with --name {other}"
        )
    return called(name)


def _is_copy(found: Input, scope: Scope, catalog: Catalog) -> bool:
    """Whether enough of the files that the scope's folder had are there, unchanged."""
    versions: defaultdict[str, set[str]] = defaultdict(set)
    for folder, files in catalog.folders.items():
        if (folder.name, folder.room) == (scope.folder.name, scope.folder.room):
            for path, holders in files.items():
                versions[path] |= {held.mark.version for held in holders}
    now = {scope.path_of(file): {each.version for each in file.drafts} for file in found.files}
    unchanged = sum(versions.get(path) == now[path] for path in now)
    # Two folders that began from one template each have files that the other lacks.
    have_diverged = versions.keys() - now.keys() and now.keys() - versions.keys()
    return unchanged >= len(versions) * (0.8 if have_diverged else 0.5)
