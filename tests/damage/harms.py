"""Ways to damage a file. Each takes its bytes and a ``random.Random``."""

import gzip
import json
import re
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

COUNTS = [0, -1, 1, 2, 7, 255, -(2**31), 10**8, 2**31 - 1, 2**31, 2**32, 10**12, 2**63, 10**30]
WORDS = [
    *("", " ", "x", "nan", "inf", "-inf", "1e999", "1e-999", "1e39", "0.5", "1,5", "0x10", "1_0"),
    *("²", "٣", "é", "\ufeff", "\u2028", "\xa0", "\x1c", "\0", "\r", "\n", "\t", "9" * 5000),
    *('"', '""', "'", "#", "%", ",", ";", "|", "*", "{}", "[ ]", "[ a 1 ]", "\\", "/", "&", "true"),
]
NESTS = [(b"[", b"]"), (b"a [ ", b"] "), (b"<a>", b"</a>"), (b"{'a': ", b"}"), (b"(", b")")]
VALUES = [*COUNTS, None, True, False, 0.5, np.nan, np.inf, "", "x", [], [1], [[]], [-1, 5], {}]
_TOKEN = re.compile(rb"[\w.+-]+")


def truncate(data, rng):
    return data[: rng.randint(0, len(data))]


def flip(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 8]) * bool(data)):
        data[rng.randrange(len(data))] ^= rng.choice([1 << rng.randrange(8), rng.randrange(256)])
    return bytes(data)


def overwrite(data, rng):
    """Change what may be a count in a binary file."""
    place = 4 * rng.randint(0, len(data) // 4)
    return data[:place] + (rng.choice(COUNTS) % 2**32).to_bytes(4, "little") + data[place + 4 :]


def reorder(data, rng):
    """Drop, repeat or swap lines."""
    lines = data.splitlines(keepends=True) or [b""]
    i, j = rng.randrange(len(lines)), rng.randrange(len(lines))
    match rng.randrange(4):
        case 0:
            del lines[i]
        case 1:
            del lines[min(i, j) : max(i, j) + 1]
        case 2:
            lines.insert(j, lines[i])
        case 3:
            lines[i], lines[j] = lines[j], lines[i]
    return b"".join(lines)


def _replaced(data, rng, pattern, new):
    start, end = rng.choice([match.span() for match in pattern.finditer(data)] or [(0, 0)])
    return data[:start] + new + data[end:]


def recount(data, rng):
    return _replaced(data, rng, re.compile(rb"\d+"), b"%d" % rng.choice(COUNTS))


def reword(data, rng):
    own = rng.choice(_TOKEN.findall(data) or [b""])
    return _replaced(data, rng, _TOKEN, rng.choice([own, *(w.encode() for w in WORDS), own]))


def insert(data, rng):
    place = rng.randint(0, len(data))
    return data[:place] + rng.choice(WORDS).encode() + data[place:]


def stretch(data, rng):
    """Repeat a few bytes very often, which finds the steps whose time is quadratic."""
    place = rng.randint(0, len(data))
    return data[:place] + data[place : place + rng.choice([1, 1, 2])] * 30_000 + data[place:]


def nest(data, rng):
    opening, closing = rng.choice(NESTS)
    return _replaced(data, rng, _TOKEN, opening * 3000 + closing * rng.choice([0, 3000]))


HARMS = {truncate: 6, flip: 10, overwrite: 4, reorder: 10, recount: 12, reword: 12, insert: 8}
HARMS |= {stretch: 1, nest: 1}


def harmed(data, rng):
    """Do one harm or a few, to a compressed file or to what it holds."""
    if data.startswith(b"\x1f\x8b") and rng.random() < 0.7:
        return gzip.compress(harmed(gzip.decompress(data), rng), mtime=0)
    if data.startswith(b"PK\3\4") and rng.random() < 0.7:
        return _harmed_member(data, rng)
    for harm in rng.choices(list(HARMS), HARMS.values(), k=rng.choice([1, 1, 1, 2, 4])):
        data = harm(data, rng)
    return data


def _harmed_member(data, rng):
    with ZipFile(BytesIO(data)) as old, ZipFile(stream := BytesIO(), "w", ZIP_DEFLATED) as new:
        chosen = rng.choice(old.namelist())
        for entry in old.infolist():
            content = old.read(entry)
            if entry.filename == chosen and chosen.endswith(".npy") and rng.random() < 0.6:
                np.save(array := BytesIO(), altered(np.load(BytesIO(content)), rng))
                content = array.getvalue()
            elif entry.filename == chosen:
                content = harmed(content, rng)
            new.writestr(entry, content)
    return stream.getvalue()


def altered(array, rng):
    """Give an array another shape, type or entry."""
    flat, types = array.ravel(), ["?", "u1", "i4", "i8", "u8", "f2", "f4", "f8"]
    shapes = [flat, flat[:0], array.T, array[None], array[..., None]]
    shapes += (
        [array[1:], array[::-1], np.r_[array, array], array[0]] * 2
        if array.ndim and len(array)
        else []
    )
    if array.dtype.kind not in "biuf" or not array.size or rng.random() < 0.4:
        return np.array(rng.choice(shapes), order="C")
    with np.errstate(all="ignore"):
        if rng.random() < 0.3:
            return array.astype(rng.choice(types))
        array = array.copy()
        value = np.array(float(rng.choice([*COUNTS, np.nan, np.inf, 3, 4, 5])))
        array.flat[rng.randrange(array.size)] = value.astype(array.dtype)
    return array


def edited(description, tensors, rng):
    """Change a saved object's records or tensors, as another program that writes files might."""
    description, tensors = json.loads(json.dumps(description)), dict(tensors)
    if tensors and rng.random() < 0.5:
        name = rng.choice(sorted(tensors))
        tensors[name] = altered(tensors[name], rng)
        return description, tensors
    records = description["records"]
    place = rng.choice([description, *records, *records[-1:] * 4])
    key = rng.choice(list(place))
    while isinstance(place[key], list) and place[key] and rng.random() < 0.6:
        place, key = place[key], rng.randrange(len(place[key]))
    if rng.random() < 0.1:
        del place[key]
    elif key == "kind":
        place[key] = rng.choice(records)["kind"]
    else:
        links = [{"record": rng.randrange(len(records))}, {"tensor": rng.choice([*tensors, "x"])}]
        place[key] = rng.choice(rng.choice([VALUES, VALUES, links]))
    return description, tensors
