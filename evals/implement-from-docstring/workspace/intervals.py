def merge(intervals: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Join the intervals that overlap or touch, and return the result in order.

    The argument may be in any order, and is left unchanged.
    """
    raise NotImplementedError
