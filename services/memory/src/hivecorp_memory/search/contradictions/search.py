async def find_contradictions(deps, request, caller):
    raise NotImplementedError
