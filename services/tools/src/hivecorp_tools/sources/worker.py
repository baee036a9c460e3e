"""Importing a large source in a process of its own.

On a thread it would hold the GIL against every retrieval, and stop only at a checkpoint. The
process loads this module and `importing/`, so neither may import gRPC, SQLAlchemy or the settings.
"""

import asyncio
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from hivecorp_tools.definitions import ImportedSource
from hivecorp_tools.errors import InvalidSource
from hivecorp_tools.threads import CompanyThreads

_MAX_BYTES_ON_THREAD = 64 * 1024
_MAX_SECONDS_ON_THREAD = 1


async def run_import(
    threads: CompanyThreads, company: str, job: partial[ImportedSource], size: int, seconds: float
) -> ImportedSource:
    """Runs the import of a source of `size` bytes: on a thread if it is small, else in a worker."""
    if size <= _MAX_BYTES_ON_THREAD:
        # Through its $refs a small document can take as long as a large one.
        with suppress(TimeoutError):
            return await threads.run(company, job, min(seconds, _MAX_SECONDS_ON_THREAD))
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-m", __name__, stdin=pipe, stdout=pipe
    )
    try:
        async with asyncio.timeout(seconds):
            pickled_job = await asyncio.to_thread(pickle.dumps, job)
            pickled_result, _ = await process.communicate(pickled_job)
    except TimeoutError:
        raise InvalidSource(
            f"importing took over {seconds:g} seconds; split it, or raise HIVE_IMPORT_SECONDS"
        ) from None
    finally:
        with suppress(ProcessLookupError):
            process.kill()
    if process.returncode:
        raise InvalidSource("the import died, perhaps for lack of memory; split the source")
    result: ImportedSource | InvalidSource = await asyncio.to_thread(pickle.loads, pickled_result)
    if isinstance(result, InvalidSource):
        raise result
    return result


def _main() -> None:
    os.nice(5)
    job: Callable[[], ImportedSource] = pickle.load(sys.stdin.buffer)
    try:
        pickle.dump(job(), sys.stdout.buffer)
    except InvalidSource as error:
        pickle.dump(error, sys.stdout.buffer)


if __name__ == "__main__":
    _main()
