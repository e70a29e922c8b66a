"""Text for people to read."""

_JOINERS = "\u200c\u200d"  # invisible, but part of the spelling of Persian words and of emoji


def counted(count: int, plural: str) -> str:
    """Such as "1 rule" and "1,098 rules"."""
    return f"{count:,} {plural.removesuffix('s') if count == 1 else plural}"


def printable(text: str) -> str:
    """Text that a terminal shows and does not obey: control characters become their escapes."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() or each in _JOINERS else ascii(each)[1:-1] for each in text)
