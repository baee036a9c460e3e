async def start(deps, caller, request):
    raise NotImplementedError


async def cancel(deps, caller, request):
    raise NotImplementedError
