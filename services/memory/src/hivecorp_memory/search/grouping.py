async def group_texts(deps, request):
    raise NotImplementedError
