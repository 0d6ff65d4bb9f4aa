def page_count(items: int, size: int) -> int:
    """How many pages of `size` it takes to show `items`."""
    return items // size + 1
