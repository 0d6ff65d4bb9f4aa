def calc(cents: int, discount_percent: int) -> int:
    return cents * (100 - discount_percent) // 100


def calc_tax(cents: int) -> int:
    return cents // 5
