async def get(deps, caller, request):
    raise NotImplementedError
