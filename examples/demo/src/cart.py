def total(prices):
    # TODO: round to cents
    return sum(prices)


def discount(price):
    return price * 0.9  # FIXME: read the rate from the settings
