"""Finds the earlier version of a page among those that release 0.1.0 stored.

It kept only a file's last name, which pages of other folders may share, so the text must agree too.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from hive.memory.v1.memory_pb2 import Memory
from hivecorp_client.files.drafts import DraftFile
from hivecorp_client.files.memories import content_id
from hivecorp_client.files.text import Notify, readable_name

_PART_NUMBER = re.compile(r" \(\d+/\d+\)$")
_IN_EVERY_FOLDER = ("readme", "index", "_index")


def earlier_versions(
    pages: Sequence[DraftFile], unmarked: Iterable[Memory], was_imported: bool, notify: Notify
) -> list[tuple[DraftFile, list[Memory]]]:
    """The pages whose earlier version is beyond doubt, each with that version's parts.

    `was_imported` says that other pages of their folder were found unchanged.
    """
    by_source = defaultdict(list)
    for memory in unmarked:
        # Its id shows that it came from a file, and that nobody has edited it since.
        if memory.source and not memory.archived and memory.id == content_id(memory):
            by_source[memory.source].append(memory)

    candidates = []
    claims: defaultdict[str, int] = defaultdict(int)
    for page in pages:
        first = page.drafts[0].memory
        sources = dict.fromkeys([readable_name(page.path.name), first.source])
        named = [old for each in sources for old in by_source[each] if old.room_id == first.room_id]
        alike = [old for old in named if _is_alike(old, page, was_imported)]
        candidates.append((page, alike, named))
        for old in alike:
            claims[old.id] += 1

    found = []
    for page, alike, named in candidates:
        if alike and _are_one_page(alike) and all(claims[old.id] == 1 for old in alike):
            found.append((page, alike))
        elif doubtful := alike or [old for old in named if old.source == page.path.name]:
            notify(
                f"{page.path}: an earlier import stored a page of this name, which stays; if it is "
                f"outdated, archive it: {', '.join(old.id for old in doubtful[:5])}"
            )
    return found


def _is_alike(old: Memory, page: DraftFile, was_imported: bool) -> bool:
    same_title = _title(old) == _title(page.drafts[0].memory)
    if old.source != readable_name(page.path.name) and not same_title:
        return False  # many pages may state one source, such as "wiki"
    if was_imported and same_title:
        return True
    if not was_imported and PurePosixPath(old.source).stem.lower() in _IN_EVERY_FOLDER:
        least = 0.8
    else:
        least = 0.5
    return any(_shared_words(old, draft.memory) >= least for draft in page.drafts)


def _shared_words(one: Memory, other: Memory) -> float:
    """From 0, for no word in common, to 1."""
    first, second = (set(re.findall(r"\w+", each.content.casefold())) for each in (one, other))
    return 2 * len(first & second) / (len(first) + len(second) or 1)


def _are_one_page(parts: Sequence[Memory]) -> bool:
    titles = {part.title for part in parts}
    are_numbered = all(map(_PART_NUMBER.search, titles)) and len(set(map(_title, parts))) == 1
    return len(parts) == 1 or (are_numbered and len(titles) == len(parts))


def _title(memory: Memory) -> str:
    return _PART_NUMBER.sub("", memory.title)
