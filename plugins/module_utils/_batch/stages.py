"""What a host does with its run folders in each stage.

A host compiles what it imports anew for every call, so each stage imports only its own code.
"""

from __future__ import annotations

import base64
from pathlib import Path

from .._host.stages import Context, Handlers
from . import contract
from .contract import Converged, Desired, JobSummary, Pack, Packed, Progress, Ranking, Scope, Watch
from .folder import RunFolder

HANDLERS = Handlers[Context]()


@HANDLERS.handles(contract.CONVERGE)
def converge(context: Context, desired: Desired) -> Converged:
    from . import converge as converging

    return converging.converge(context, desired)


@HANDLERS.handles(contract.WATCH)
def watch(_: Context, request: Watch) -> list[Progress]:
    from . import status

    return status.watch([RunFolder(Path(path)) for path in request.directories], request.seconds)


@HANDLERS.handles(contract.LIST)
def list_jobs(_: Context, scope: Scope) -> list[JobSummary]:
    from . import job_summaries

    return job_summaries.within(scope)


@HANDLERS.handles(contract.COMMAND)
def command(context: Context, content: str | None) -> str:
    from . import command_files

    if content is None:
        command_files.remove(context.changes)
        return ""
    return command_files.install(context.changes, base64.b64decode(content))


@HANDLERS.handles(contract.RANK)
def rank(context: Context, directories: list[str]) -> dict[str, Ranking]:
    from . import table

    return table.write_all(directories, check_mode=context.changes.check_mode)


@HANDLERS.handles(contract.PACK)
def pack(_: Context, request: Pack) -> Packed:
    from . import results

    return results.pack(RunFolder(Path(request.directory)), request.held, Path(request.archive))
