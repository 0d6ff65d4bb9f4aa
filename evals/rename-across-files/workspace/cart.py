from pricing import calc


def total(prices: list[int], discount_percent: int) -> int:
    return sum(calc(price, discount_percent) for price in prices)
