"""An FCS writer for tests, on Python's own integers and ``struct`` so as to share nothing with the
reader. It will write a wrong file as readily as a right one."""

import struct
from dataclasses import dataclass, field


@dataclass
class Parameter:
    name: str
    kind: str = "F"
    bits: int = 32
    top: int = 262_144
    more: dict = field(default_factory=dict)
    """Other keywords by their last letters: ``{"S": "CD45", "E": "4,1"}``."""


def encode(parameters, events, *, little=True, packed=False):
    order = "little" if little else "big"
    if packed:
        digits = [f"{v:0{p.bits}b}" for e in events for p, v in zip(parameters, e, strict=True)]
        stream = "".join(d[::-1] if little else d for d in digits)
        octets = [stream[i : i + 8].ljust(8, "0") for i in range(0, len(stream), 8)]
        return bytes(int(octet[::-1] if little else octet, 2) for octet in octets)
    data = bytearray()
    for event in events:
        for p, value in zip(parameters, event, strict=True):
            if p.kind == "I":
                data += value.to_bytes(-(-p.bits // 8), order)
            elif p.kind == "A":
                data += f"{value:{p.bits}d}".encode()
            else:
                data += struct.pack(("<" if little else ">") + p.kind.lower(), value)
    return bytes(data)


def fcs_bytes(
    parameters,
    events,
    *,
    version="3.1",
    little=True,
    packed=False,
    delimiter="/",
    keywords=None,
    escape=True,
    data=None,
    header_offsets=True,
    end_error=0,
):
    """One dataset. A keyword set to None in ``keywords`` is left out."""
    data = encode(parameters, events, little=little, packed=packed) if data is None else data
    text = {
        "$BYTEORD": "1,2,3,4" if little else "4,3,2,1",
        "$DATATYPE": parameters[0].kind,
        "$MODE": "L",
        "$NEXTDATA": 0,
        "$PAR": len(parameters),
        "$TOT": len(events),
    }
    for n, p in enumerate(parameters, 1):
        own = {"N": p.name, "B": p.bits, "R": p.top, "E": "0,0", **p.more}
        if p.kind != parameters[0].kind:
            own["DATATYPE"] = p.kind
        text |= {f"$P{n}{letters}": value for letters, value in own.items()}

    def segment(first, last):
        pairs = {**text, "$BEGINDATA": f"{first:012d}", "$ENDDATA": f"{last:012d}"} | (
            keywords or {}
        )
        words = [str(word) for pair in pairs.items() if pair[1] is not None for word in pair]
        words = [word.replace(delimiter, delimiter * 2) if escape else word for word in words]
        return delimiter.join(["", *words, ""]).encode()

    first = 58 + len(segment(0, 0))
    last = first + len(data) - 1 + end_error
    offsets = (58, first - 1, *((first, last) if header_offsets else (0, 0)), 0, 0)
    header = f"FCS{version}    " + "".join(f"{offset:8d}" for offset in offsets)
    return header.encode() + segment(first, last) + data


def lmd_bytes(first, second, events, *, first_keywords=None, second_keywords=None):
    """Two datasets as Beckman writes them. The first one's events are all zero."""

    def head(following):
        keywords = {"$NEXTDATA": f"{following:08d}", **(first_keywords or {})}
        return fcs_bytes(first, [[0] * len(first)] * len(events), version="2.0", keywords=keywords)

    return head(len(head(0))) + fcs_bytes(second, events, version="3.0", keywords=second_keywords)
