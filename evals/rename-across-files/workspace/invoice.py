from pricing import calc, calc_tax


def line(cents: int) -> str:
    net = calc(cents, 0)
    return f"{net} + {calc_tax(net)} tax"
