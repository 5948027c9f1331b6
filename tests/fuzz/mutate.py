"""Ways to change a valid input a little, so that most of it still gets deep into its reader."""

import re

NUMBERS = [0, 1, -1, 2, 3, 8, 16, 255, 256, 2048, 65_536, 2**31, 2**63, 10**17, 10**400, 0.5, -0.0, 1e-300, 1e30, 1e308]
VALUES = [
    *NUMBERS,
    float("nan"),
    float("inf"),
    True,
    False,
    "",
    "x",
    "\0",
    "é",
    "a" * 5000,
    "people",
    "~",
    [],
    [[]],
    {},
]
WORDS = [b"[", b"]", b"{", b"}", b'"', b"'", b"=", b":", b",", b".", b"#", b"<", b">", b"\n", b"\r", b"\0", b"\xff"]
WORDS += [b"\xef\xbb\xbf", b"\\ud800", b"1979-05-27", b"07:32:00", b"null", b"9" * 5000, b"0x" + b"f" * 5000, b"a."]

# Values for binary fields: small counts, the frame size's limit, and the ends of each type.
FIELD_VALUES = [*range(13), 16, 24, 48, 90, 100, 101, 127, 128, 255, 256, 1024, 16_384, 16_385, 32_767, 32_768]
FIELD_VALUES += [-1, -2, -90, 10**6, 2**24, 2**31 - 1, 2**31, 2**40, 2**62, 2**63 - 1, 2**63, 0x7FF << 52]


def mutate_bytes(random, data):
    """Replaces, repeats or cuts a few stretches. It suits text, since all that follows a change may move."""
    for _ in range(random.choice([1, 1, 1, 2, 4])):
        start = random.randint(0, len(data))
        stop = min(start + random.choice([0, 1, 1, 4, 8, 40, 1000]), len(data))
        kind = random.randrange(7)
        if kind < 2 and (numbers := list(re.finditer(rb"-?\d[\d.e+-]*", data[:4000]))):
            start, stop = random.choice(numbers).span()
            new = str(random.choice(NUMBERS)).encode()
        elif kind == 2:
            new = random.choice(WORDS) * random.choice([1, 1, 1, 3, 2000])
        elif kind == 3:
            new = data[start:stop] * random.choice([0, 2, 50])
        elif kind == 4 and random.random() < 0.3:
            stop, new = len(data), b""
        else:
            new = random.choice([random.randbytes(stop - start), bytes(stop - start), b"\xff" * (stop - start)])
        data = data[:start] + new + data[stop:]
    return data


def mutate_tree(random, value):
    """A copy with one part replaced, removed, repeated or renamed. Such changes get past the syntax."""
    if not isinstance(value, dict | list) or not value or random.random() < 0.07:
        return random.choice(VALUES)
    changed = value.copy()
    key = random.choice(list(value) if isinstance(value, dict) else range(len(value)))
    kind = random.randrange(20)
    if kind == 0:
        del changed[key]
    elif kind == 1 and isinstance(value, list):
        changed += [value[key]] * random.choice([1, 300])
    elif kind == 1:
        changed[random.choice([key.upper(), key[1:], "enabled", "region", ""])] = changed.pop(key)
    else:
        changed[key] = mutate_tree(random, value[key])
    return changed


def mutate_text(random, text):
    """The same for what a command line holds, where bytes that are not UTF-8 arrive as lone surrogates."""
    return mutate_bytes(random, text.encode(errors="surrogateescape")).decode(errors="surrogateescape")


def mutate_fields(random, data, places):
    """Overwrites a few binary numbers that start at some of these places. All else stays where it is."""
    changed = bytearray(data)
    for _ in range(random.choice([1, 1, 1, 2, 3])):
        place, order = random.choice(places), random.choice(["little", "little", "big"])
        width = min(random.choice([1, 2, 4, 4, 8]), len(data) - place)
        old = int.from_bytes(data[place : place + width], order)
        nearby = [old + 1, old - 1, old * 2, old // 2, old ^ 1 << random.randrange(8 * width), len(data) - old % 9]
        new = random.choice(random.choice([FIELD_VALUES, FIELD_VALUES, nearby]))
        changed[place : place + width] = (new % 256**width).to_bytes(width, order)
    return bytes(changed)


def cut_short(random, data):
    """Often near the end, where indexes and timestamps are."""
    return data[: random.randrange(random.choice([0, max(len(data) - 64, 0)]), len(data))]
