"""Damage valid files at random, and check that the readers only ever read or refuse them.

    python tests/fuzz_readers.py --seconds 300 [--start CASE]

A case's number is its seed, so a failure can be run again with ``--start``.
"""

import argparse
import io
import itertools
import random
import re
import shutil
import tempfile
import time
import warnings
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np
import openpyxl
from fcs_writer import Parameter, fcs_bytes, lmd_bytes

from marrowmap.core.cytometry.archives import unpack
from marrowmap.core.cytometry.files import Content, classify, read_events
from marrowmap.core.cytometry.sheets import read_sheet
from marrowmap.core.errors import InputError

NUMBERS = b"0 1 -1 7 10 24 64 65 1e308 1e-320 nan inf 99999999 18446744073709551616 0.5".split()
MARKS = [*(bytes([byte]) for byte in b'/,;\t"\r\n\0\xff *%-.'), "²".encode(), "٣".encode(), b""]
SHEET = [
    ["file", "patient", "kind", "date", "mrd_molecular", "mrd_flow", "site"],
    ["a.fcs", "007", "Dx", "25/03/2024", "<0.02%", 0.15, "Liège"],
    ["b.fcs", 8, "FU", "4 Mar 2024", "neg", 1, ""],
]


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def originals():
    """Valid files, and the members of a valid workbook."""
    events = [[i, 3 * i, 1000 - i] for i in range(12)]
    spill = {"$SPILLOVER": "2,FL1,FL2,1,0.1,0.2,1", "$DATE": "01-JAN-2024", "$TIMESTEP": 0.01}
    names = ["FS", "FL1", "FL2"]
    floats = [Parameter(name, more={"G": 2, "S": "CD45"}) for name in names]
    logs = [Parameter(name, "I", 10, 1024, {"E": "4,1"}) for name in names]
    mixed = [Parameter("FS", "I", 24), Parameter("FL1", "D", 64), Parameter("FL2", "A", 5)]
    table = '"","FSC-A","CD45","gate"\n' + "".join(f'"{a}",{b}.5,{c},x\n' for a, b, c in events)
    sheet = "\n".join(",".join(map(str, row)) for row in SHEET)
    files = [
        fcs_bytes(floats, events, keywords=spill, header_offsets=False),
        fcs_bytes(logs, events, little=False, packed=True, version="2.0"),
        fcs_bytes(mixed, events, version="3.2", keywords={"$BEGINSTEXT": 70, "$ENDSTEXT": 90}),
        lmd_bytes(logs, floats, events, first_keywords={"$DFC1TO2": 20}),
        table.encode(),
        ("Title\r\n" + table.replace(",", ";").replace(".", ",")).encode("utf-16"),
        sheet.encode("cp1252"),
        zipped({"P1/a.csv": table, "é.csv": sheet}),
    ]
    workbook, buffer = openpyxl.Workbook(), io.BytesIO()
    for row in SHEET:
        workbook.active.append(row)
    workbook.active.merge_cells("G2:G3")
    workbook.save(buffer)
    with zipfile.ZipFile(buffer) as archive:
        return files, {name: archive.read(name) for name in archive.namelist()}


def damage(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 4])):
        at = rng.randrange(len(data) + 1)
        numbers = list(re.finditer(rb"\d+", bytes(data)))
        match rng.randrange(6):
            case 0:
                data[at : at + 1] = rng.randbytes(1)
            case 1:
                data[at : at + rng.randrange(2)] = rng.choice(MARKS)
            case 2:
                del data[at : at + rng.choice([1, 8, len(data)])]
            case 3:
                data[at:at] = data[rng.randrange(at + 1) : at]
            case _ if numbers:
                start, end = rng.choice(numbers).span()
                new = rng.choice(NUMBERS).rjust(end - start)
                data[start:end] = new
                if data.startswith(b"FCS") and (grown := len(new) - (end - start)):
                    data[:] = data.replace(b"/$MODE/L", b"", 1).replace(  # Keep the offsets true.
                        b"/$PAR", b"/" + b" " * max(0, 8 - grown) + b"$PAR", 1
                    )
    return bytes(data)


def exercise(path):
    match classify(path):
        case Content.ARCHIVE:
            unpack(path, path.parent / "out")
            shutil.rmtree(path.parent / "out")
        case Content.SHEET:
            assert all(sample.file for sample in read_sheet(path).samples)
        case Content.EVENTS:
            recording = read_events(path)
            names = {channel.name for channel in recording.channels}
            assert recording.values.shape[1] == len(names)
            assert recording.values.size
            assert np.isfinite(recording.values).all()
            assert recording.spillover is None or set(recording.spillover.channels) <= names
            repr((recording.instrument, recording.acquired, recording.time_step))


def fuzz(folder, cases):
    """How many cases were read, were refused, and failed in each other way."""
    files, workbook = originals()
    outcomes = Counter()
    for case in cases:
        rng = random.Random(case)
        if case % 20:
            data = damage(rng.choice(files), rng)
        else:
            member = rng.choice(["xl/worksheets/sheet1.xml", *workbook])
            data = zipped(workbook | {member: damage(workbook[member], rng)})
        (folder / "case").write_bytes(data)
        try:
            exercise(folder / "case")
            outcomes["read"] += 1
        except InputError:
            outcomes["refused"] += 1
        except Exception as error:
            failure = f"{type(error).__name__}: {str(error)[:40]}"
            if failure not in outcomes:
                print(f"case {case}: {error!r}")
            outcomes[failure] += 1
    return outcomes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--start", type=int, default=0)
    options = parser.parse_args()
    warnings.simplefilter("error")
    end = time.monotonic() + options.seconds
    cases = itertools.takewhile(lambda _: time.monotonic() < end, itertools.count(options.start))
    with tempfile.TemporaryDirectory() as folder:
        outcomes = fuzz(Path(folder), cases)
    print(dict(outcomes))
    raise SystemExit(bool(set(outcomes) - {"read", "refused"}))


if __name__ == "__main__":
    main()
