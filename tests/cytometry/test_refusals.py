"""Archives, and files that are foreign, damaged or built to exhaust the machine."""

import json
import os
import stat
import struct
import subprocess
import sys
import zipfile

import pytest
from fcs_writer import Parameter, fcs_bytes
from fuzz_readers import fuzz

from marrowmap.core.cytometry import limits
from marrowmap.core.cytometry.archives import unpack
from marrowmap.core.cytometry.files import Content, classify
from marrowmap.core.errors import InputError


def write_zip(path, members, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def test_unpacking(tmp_path):
    kept = {"P1/é.fcs": b"one", "P2\\a.fcs": b"two", "./b.fcs": b"three"}
    clutter = ["P1/", "__MACOSX/P1/._a.fcs", ".DS_Store", "P1/Thumbs.db", "~$samples.xlsx"]
    path = write_zip(tmp_path / "cohort.fcs", kept | dict.fromkeys(clutter, b""))
    assert classify(path) is Content.ARCHIVE
    members = unpack(path, tmp_path / "out")
    assert {name: file.read_bytes() for name, file in members} == {
        name.replace("\\", "/"): content for name, content in kept.items()
    }
    written = {file for file in (tmp_path / "out").rglob("*") if file.is_file()}
    assert written == {file for _, file in members}
    assert all(file.name.isdigit() for file in written)


def link():
    member = zipfile.ZipInfo("link.fcs")
    member.external_attr = stat.S_IFLNK << 16
    return member


@pytest.mark.parametrize("name", ["../a", "x/../../a", "..\\a", "/a", "C:\\a", link()], ids=repr)
def test_paths_that_leave_the_archive_are_refused(tmp_path, name):
    path = write_zip(tmp_path / "a.zip", {"good.fcs": b"1", name: b"2"})
    with pytest.raises(InputError, match=r"^a\.zip: .*outside the archive"):
        unpack(path, tmp_path / "x" / "out")
    assert list(tmp_path.rglob("*")) == [path]


def test_a_member_that_understates_its_size_leaves_nothing_behind(tmp_path):
    path = write_zip(tmp_path / "a.zip", {"good.fcs": b"1", "liar": bytes(2**25)})
    path.write_bytes(path.read_bytes().replace(struct.pack("<I", 2**25), struct.pack("<I", 2**10)))
    with pytest.raises(InputError, match="damaged"):
        unpack(path, tmp_path / "out")
    assert list((tmp_path / "out").iterdir()) == []


def test_other_archives_that_are_refused(tmp_path):
    many = dict.fromkeys(map(str, range(limits.ARCHIVE_MEMBERS + 1)), b"")
    for cause, arguments in {
        "no files": ({},),
        "over 10,000 files": (many, zipfile.ZIP_STORED),
        "not Deflate": ({"a": b"1"}, zipfile.ZIP_BZIP2),
    }.items():
        with pytest.raises(InputError, match=cause):
            unpack(write_zip(tmp_path / "a.zip", *arguments), tmp_path / "out")


UNDER_A_CAP = """
import json, pathlib, resource, sys
from marrowmap.core.cytometry import archives, files, tables, workbooks
from marrowmap.core.errors import InputError

in_use = int(pathlib.Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**27,) * 2)
messages = {}
for path in pathlib.Path().iterdir():
    try:
        if files.classify(path) is files.Content.ARCHIVE:
            archives.unpack(path, pathlib.Path("../out"))
        else:
            files.read_events(path)
    except InputError as error:
        messages[path.name] = str(error)
json.dump(messages, sys.stdout)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
def test_refusals_under_a_memory_cap(tmp_path):
    folder = tmp_path / "in"
    folder.mkdir()
    sixty = [Parameter(f"P{n}") for n in range(60)]
    event = [[0] * 60]
    large = {"$TOT": 10**7, "$BEGINDATA": 9000, "$ENDDATA": 9000 + 24 * 10**8 - 1}
    contents = {
        "empty": (b"", "is empty"),
        "picture": (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 40, "not an FCS"),
        "xls": (b"\xd0\xcf\x11\xe0" + bytes(500), "Save it as xlsx"),
        "zeros": (bytes(8), "not an FCS"),
        "one line": (b"1," * 2**22, "not an FCS"),
        "claims 10^12": (fcs_bytes(sixty, event, keywords={"$TOT": 10**12}), "past the limit"),
        "claims 10^7": (fcs_bytes(sixty, event, keywords=large, header_offsets=False), "truncated"),
        "keywords": (b"FCS3.1    " + b"      5899999999" + b"       0" * 4, "past the limit"),
        "half a zip": (b"PK\x03\x04" + bytes(100), "truncated or damaged"),
    }
    for name, (content, _) in contents.items():
        (folder / name).write_bytes(content)
    for name in ("zeros", "keywords"):
        os.truncate(folder / name, 2**30)  # Sparse, so it takes no room.
    write_zip(folder / "bomb", {"a.fcs": bytes(2**25)})
    write_zip(folder / "workbook bomb", {"xl/workbook.xml": bytes(2**25)})
    causes = {name: cause for name, (_, cause) in contents.items()}
    causes |= dict.fromkeys(["bomb", "workbook bomb"], "would unpack to 32 MB")

    messages = json.loads(subprocess.check_output([sys.executable, "-c", UNDER_A_CAP], cwd=folder))
    for name, cause in causes.items():
        assert messages[name].startswith(f"{name}: ")
        assert cause in messages[name]
    assert list(tmp_path.iterdir()) == [folder]


def test_damaged_files_are_read_or_refused(tmp_path):
    outcomes = fuzz(tmp_path, range(400))
    assert set(outcomes) == {"read", "refused"}
