"""The words for figures, which every page and command shares."""

UNITS = ((1e9, "B"), (1e6, "M"), (1e3, "k"))


def dollars(amount: float) -> str:
    digits = 2 if abs(amount) >= 0.1 or not amount else 4
    return f"{'−' * (amount < 0)}${abs(amount):,.{digits}f}"


def short(count: float) -> str:
    size, unit = next(((size, unit) for size, unit in UNITS if count >= size), (1, ""))
    return f"{count / size:.3g}{unit}".replace("1e+03", "1000")


def saving(without: float, with_us: float, is_shadow: bool = False) -> str:
    """A loss is called one."""
    if not without:
        return "no price known"
    share = 1 - with_us / without
    if abs(share) < 0.0005:
        return "nothing saved"
    verdict = "saved" if share > 0 else "LOSS"
    verdict = (
        {"saved": "would be saved", "LOSS": "would be LOST"}[verdict] if is_shadow else verdict
    )
    return f"{dollars(abs(without - with_us))} {verdict} ({abs(share):.0%})"
