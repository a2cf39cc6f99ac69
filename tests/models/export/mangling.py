"""Random damage to a model file: to its bytes, its JSON or its arrays."""

import copy
import io
import json
import zipfile

import numpy as np

_ODD_VALUES = [
    *(None, True, 0, 1, -1, 2, 63, 64, 10**9, 2**63, -0.5, 1e308, "", "x", "numeric", "text"),
    *([], {}, [[]], {"tuple": []}, {"pairs": []}, {"number": "nan"}, {"number": "inf"}),
    *({"array": "arrays/0.npy"}, {"kind": "texts", "fields": {"texts": [1, [2]]}}),
]


def members_of(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(members, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def mangled(content, random):
    """Most damage is inside a whole zip, since a checksum would find it at once otherwise."""
    if random.random() < 0.05:
        return _of_bytes(content, random)
    members = members_of(content)
    arrays = [name for name in members if name.endswith(".npy")]
    names = {random.choice(["plainfit.json", "model.json", "model.json", *[None] * 3])}
    names = {name or random.choice(arrays) for name in names}
    for name in sorted(names | set(random.sample(arrays, random.random() < 0.2))):
        damage = _of_array if name in arrays else _of_json
        members[name] = (_of_bytes if random.random() < 0.05 else damage)(members[name], random)
    return zipped(members)


def _of_bytes(content, random):
    start = random.randrange(len(content))
    end = start + random.choice([1, 1, 4, len(content)])
    return content[:start] + random.randbytes(random.choice([0, 1, 1, 4])) + content[end:]


def _of_array(content, random):
    array = np.load(io.BytesIO(content))
    if array.size and random.random() < 0.6:
        index = random.randrange(array.size)
        other, own = (float(array.flat[at]) for at in (random.randrange(array.size), index))
        odd = random.choice([0, -1, own + 1, own - 1, other, 2**31, np.nan, np.inf, 1e300])
        with np.errstate(all="ignore"):
            array.flat[index] = np.array(odd).astype(array.dtype)
        return npy(array)
    changes = [
        *(lambda a: a[:-1], lambda a: a[:0], lambda a: a[:1], lambda a: a[..., :1]),
        *(lambda a: a[::-1], lambda a: a.T, lambda a: a[None], np.ravel, np.zeros_like, np.sum),
        lambda a: np.concatenate([a, a], axis=-1),
        lambda a: a.astype(random.choice(["f4", "f8", "i1", "i8", "u8", "?", ">f8", "O", "U3"])),
    ]
    with np.errstate(all="ignore"):
        return npy(random.choice(changes)(array))


def _of_json(content, random):
    document = json.loads(content)
    indices = list(_places(document))
    # Choosing a depth first keeps long lists of words or figures from taking every turn.
    depth = random.choice(sorted({depth for depth, _, _ in indices}))
    _, holder, key = random.choice([index for index in indices if index[0] == depth])
    _, other_holder, other_key = random.choice(indices)
    match random.randrange(5):
        case 0:
            del holder[key]
        case 1:
            holder[key] = copy.deepcopy(other_holder[other_key])
        case 2 if isinstance(holder, list):
            holder.append(holder[key])
        case _:
            holder[key] = random.choice(_ODD_VALUES)
    return json.dumps(document).encode()


def _places(value, depth=0):
    keys = value if isinstance(value, dict) else range(len(value) if type(value) is list else 0)
    for key in keys:
        yield depth, value, key
        yield from _places(value[key], depth + 1)
