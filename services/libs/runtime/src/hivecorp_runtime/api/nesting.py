"""How deep JSON values nest. It imports nothing, as each import worker loads it at its start."""


def nests_within(value: object, max_depth: int) -> bool:
    """A list or an object is one level, and a scalar is none."""
    level = [value]
    for _ in range(max_depth + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return True
        level = [
            child
            for item in containers
            for child in (item.values() if isinstance(item, dict) else item)
        ]
    return False
