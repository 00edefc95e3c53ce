"""What each channel of a file measures, read from names that drift from file to file.

Two names mean the same marker only if nothing but case, punctuation, the fluorochrome and the
pulse suffix tells them apart. Nothing is matched by resemblance, so CD3 is never CD33.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from marrowmap.core.cytometry.fluorochromes import split_fluorochrome

Role = Literal["scatter", "fluorescence", "time", "other"]
Pulse = Literal["A", "", "H", "W"]
SCATTER = ("FSC", "SSC")

_PULSES: dict[str, Pulse] = {
    **dict.fromkeys(("A", "AREA", "INT"), "A"),
    **dict.fromkeys(("H", "HEIGHT", "PEAK"), "H"),
    **dict.fromkeys(("W", "WIDTH", "TOF"), "W"),
}


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


_COMPENSATED = _pattern(r"(?:FJ)?Comp[-_. ](.+)|<(.+)>|(.+)[-_. ]Comp")
_AMPLIFIER = _pattern(r"[-_. ]+(?:LIN|LOG)$")
_PULSE = _pattern(rf"(.+?)([-_. ]+)({'|'.join(_PULSES)})")
_ENDS_IN_LETTER = _pattern(r"(?:HLA|Gly(?:co(?:phorin)?)?|Granzyme|Gzm)$")
# The patterns below are matched against keys.
_SCATTER = {
    "FSC": _pattern(r"(?:FSC?|FORWARDSCATTER)(?:0?[01]|48810)?"),
    "SSC": _pattern(r"(?:SSC?|SIDESCATTER)(?:0?[012]|48810)?"),
}
_DETECTOR = _pattern(
    r"FL\d+[A-Z]*|FL(?:GREEN|ORANGE|RED)|(?:[BRVY]L?|G|U|UV|YG|VIOLET)(?:\d\d?|[3-8]\d\d(?:\d\d)?)"
)
_TIME = _pattern(r"TIME(?:S|SEC|MS|LSW|STAMP)?|HDRT")
_OTHER = _pattern(
    r"(?:PULSE)?WIDTH|.*TIME.*|HDR[A-Z]+|RATIO.*|(?:[BVR]|VIOLET|BLUE)?[FS]SC.*|"
    r"(?:ORIG(?:INAL)?)?(?:EVENT|CELL|ROW|SAMPLE|FILE|PATIENT|BATCH|CLUSTER|METACLUSTER|GATE|WELL)"
    r"S?(?:ID|NO|NUM|NUMBER|COUNT|INDEX|LENGTH)?|INDEX|ID|LABELS?|CLASS|POPULATION|"
    r"(?:TSNE|UMAP|FLOWSOM|PHENOGRAPH).*"
)
_CD = _pattern(r"CD[-_. ]?(\d+)[-_. ]?(R[ABCO]?|[A-Z])?")
_USUAL = {"HLADR": "HLA-DR", "DR": "HLA-DR", "KAPPA": "Kappa", "LAMBDA": "Lambda"}


@dataclass(frozen=True)
class Signal:
    """One column of a file, understood."""

    column: int
    role: Role
    detector: str
    """Without its pulse suffix: ``FITC``, ``FL3``, ``FSC``."""
    pulse: Pulse
    marker: str
    """Empty where the file names none."""
    labelled: bool
    """Whether the marker comes from a label. A bare name may be a detector that we do not know."""
    fluorochrome: str
    spelling: str
    compensated: bool
    """Whether its name says so, as FlowJo's ``Comp-FITC-A`` does."""
    logarithmic: bool


@lru_cache(maxsize=4096)
def key(name: str) -> str:
    """A name without case or punctuation."""
    plain = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[\W_]", "", plain.replace("κ", "kappa").replace("λ", "lambda")).upper()


def marker_key(name: str) -> str:
    """The key of the marker, or else the detector, in a name that the user typed."""
    signal = read_signal(0, name, "")
    return key(signal.marker or signal.detector)


@lru_cache(maxsize=4096)
def read_signal(column: int, name: str, label: str) -> Signal:
    """Understand one channel from its detector name and its label."""
    spelling = label.strip() or name
    if "::" in name and not label.strip():  # FlowJo's tables: "Comp-FITC-A :: CD38"
        name, label = (part.strip() for part in name.split("::", 1))
    repeat = re.fullmatch(r"(.+) \((\d+)\)", name)  # The readers number repeated names.
    detector, pulse, compensated = _bare(repeat[1] if repeat else name)
    stain, _, label_compensated = _bare(label.strip())

    role: Role = "fluorescence"
    marker = fluorochrome = ""
    labelled = False
    if scatter := _scatter(detector) or _scatter(stain):
        role, detector, marker, spelling = "scatter", scatter, scatter, name
    elif _TIME.fullmatch(key(detector)):
        role = "time"
    elif _OTHER.fullmatch(key(detector)):
        role = "other"
    else:
        own_marker, own_fluorochrome = _stain(detector)
        if key(stain) not in ("", key(detector)):
            # A label that ends in its detector's name shows a fluorochrome that we need not know.
            shorter = re.sub(rf"[-_. ]{re.escape(detector)}$", "", stain, flags=re.IGNORECASE)
            marker, fluorochrome = _stain(stain)
            if not fluorochrome:
                marker = _stain(shorter)[0]
        labelled = bool(marker)
        marker, fluorochrome = marker or own_marker, fluorochrome or own_fluorochrome
        if repeat:
            detector += f" no. {repeat[2]}"
    return Signal(
        column=column,
        role=role,
        detector=detector,
        pulse=pulse,
        marker=marker,
        labelled=labelled,
        fluorochrome=fluorochrome,
        spelling=spelling,
        compensated=compensated or label_compensated,
        logarithmic=name.upper().endswith("LOG"),
    )


def read_signals(channels: Iterable[tuple[str, str]]) -> list[Signal]:
    """Understand every channel of a file from its name and label."""
    return [read_signal(column, name, label) for column, (name, label) in enumerate(channels)]


def measured(signals: Sequence[Signal], aliases: Mapping[str, str]) -> list[Signal]:
    """One signal for each scatter and fluorescence detector, scatter first, under ``aliases``.

    An alias renames a marker, or names the marker on a detector that has none.
    """
    detectors: dict[str, list[Signal]] = {name: [] for name in SCATTER}
    for signal in signals:
        if signal.role in ("scatter", "fluorescence") and signal.pulse != "W":
            detectors.setdefault(key(signal.detector), []).append(signal)
    renamed = {marker_key(old): _usual(new.strip()) for old, new in aliases.items()}
    chosen = []
    for pulses in filter(None, detectors.values()):
        best = min(pulses, key=_preference)
        named = next((signal for signal in (best, *pulses) if signal.marker), best)
        marker = renamed.get(key(named.marker or named.detector), named.marker)
        chosen.append(
            replace(best, marker=marker, labelled=named.labelled, fluorochrome=named.fluorochrome)
        )
    repeats = Counter(key(signal.marker) for signal in chosen)
    return [
        replace(signal, marker=f"{signal.marker} ({signal.fluorochrome or signal.detector})")
        if signal.marker and repeats[key(signal.marker)] > 1
        else signal
        for signal in chosen
    ]


def _preference(signal: Signal) -> tuple[bool, bool, int]:
    # On analogue instruments the log-amplified height is the signal, and the area an extra.
    return not signal.compensated, not signal.logarithmic, ("A", "", "H").index(signal.pulse)


def _bare(text: str) -> tuple[str, Pulse, bool]:
    """A name without its affixes, the pulse that it names, and whether it says compensated."""
    if compensated := _COMPENSATED.fullmatch(text):
        text = "".join(compensated.groups(""))
    text = _AMPLIFIER.sub("", text)
    if match := _PULSE.fullmatch(text):
        stem, gap, suffix = match.groups()
        known = _scatter(stem) or _DETECTOR.fullmatch(key(stem)) or split_fluorochrome(stem)[1]
        lettered = len(suffix) == 1 and gap != " " and not _ENDS_IN_LETTER.search(stem)
        if known or lettered or _CD.fullmatch(stem):
            return stem, _PULSES[suffix.upper()], bool(compensated)
    return text, "", bool(compensated)


def _scatter(stem: str) -> str:
    return next((name for name, pattern in _SCATTER.items() if pattern.fullmatch(key(stem))), "")


def _stain(text: str) -> tuple[str, str]:
    """The marker and the fluorochrome in a bare name. Either may be empty."""
    if _DETECTOR.fullmatch(key(text)):
        return "", "" if (parts := split_fluorochrome(text))[0] else parts[1]
    rest, fluorochrome = split_fluorochrome(text)
    words = re.sub(r"^anti[-_. ]?(?:human[-_. ])?", "", rest, flags=re.IGNORECASE).split()
    marker = " ".join(word for word in words if not re.fullmatch(r"FL\d+", word, re.IGNORECASE))
    return _usual(marker) if key(marker) else "", fluorochrome


def _usual(marker: str) -> str:
    """A marker as cytometrists write it: CD11b, CD45RA, HLA-DR."""
    if match := _CD.fullmatch(marker):
        suffix = (match[2] or "").upper()
        capital = suffix.startswith("R") or match[1] == "62"
        return f"CD{match[1]}{suffix if capital else suffix.lower()}"
    return _USUAL.get(key(marker), marker)
