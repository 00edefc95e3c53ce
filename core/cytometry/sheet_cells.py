"""The words and numbers that labs type in a sample sheet."""

import re
import unicodedata
from enum import StrEnum

from marrowmap.core.cytometry.reading import quoted
from marrowmap.core.cytometry.sample import Kind, LabValue
from marrowmap.core.errors import InputError


class Meaning(StrEnum):
    """What a column holds. All but the last are fields of ``SampleInfo``."""

    FILE = "file"
    PATIENT = "patient"
    KIND = "kind"
    DATE = "date"
    MRD_MOLECULAR = "mrd_molecular"
    MRD_FLOW = "mrd_flow"
    LABEL = "label"


def fold(text: str) -> str:
    """Letters and digits alone, without case or accents."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", text.casefold()))


def _words(text: str) -> frozenset[str]:
    return frozenset(map(fold, text.split(",")))


def _mrd_headers(methods: str) -> frozenset[str]:
    return frozenset(
        f"{words}{unit}"
        for method in _words(methods)
        for mrd in ("mrd", "mrdby", "emr")
        for words in (f"{mrd}{method}", f"{method}{mrd}")
        for unit in ("", "percent", "pct", "result")
    )


_HEADERS = {
    Meaning.FILE: _words(
        "files, file name, file path, path, fcs, fcs file, fcs file name, lmd file, data file, "
        "sample file, $FIL, fichier, nom du fichier, nom de fichier, nom fichier, Datei, "
        "Dateiname, archivo, fichero, nome file, bestand, bestandsnaam"
    ),
    Meaning.PATIENT: _words(
        "patient id, patient no, patient nr, patient number, patient code, id patient, "
        "n° patient, numéro patient, pat id, pt, pt id, subject, subject id, UPN, Patienten-ID, "
        "Patientennummer, paciente, paziente"
    ),
    Meaning.KIND: _words(
        "sample kind, type, sample type, time point, stage, status, class, category, visit, Art, "
        "Typ, Probenart, Probentyp, Zeitpunkt, type de prélèvement, type d'échantillon, tipo"
    ),
    Meaning.DATE: _words(
        "sample date, sampling date, collection date, date collected, date of sample, "
        "date of sampling, date of collection, acquisition date, date de prélèvement, "
        "date du prélèvement, date prélèvement, Datum, Entnahmedatum, Probendatum, fecha"
    ),
    Meaning.MRD_MOLECULAR: _mrd_headers(
        "molecular, mol, PCR, qPCR, RT-qPCR, RQ-PCR, moléculaire, biomol, molekular, molekulare, "
        "molecolare"
    )
    | _words("molecular, MRD bio"),
    Meaning.MRD_FLOW: _mrd_headers(
        "flow, flow cytometry, MFC, FCM, FACS, CMF, cytometry, cytométrie, flux, Durchfluss, "
        "Durchflusszytometrie"
    )
    | _words("flow, MFC"),
}
_MEANINGS = {word: m for m, synonyms in _HEADERS.items() for word in (fold(m), *synonyms)}
_KINDS = {
    Kind.DIAGNOSIS: _words(
        "diagnosis, Dx, Dg, diag, diagnostic, Diagnose, Erstdiagnose, ED, diagnosi, diagnóstico, "
        "at diagnosis, initial diagnosis, baseline"
    ),
    Kind.FOLLOW_UP: _words(
        "follow-up, FU, FUP, MRD, suivi, Verlauf, Verlaufskontrolle, Nachsorge, seguimiento, "
        "post-induction, post-consolidation"
    ),
    Kind.NORMAL: _words(
        "normal, NBM, normal BM, normal marrow, normal bone marrow, healthy, healthy donor, HD, "
        "healthy control, normal control, control, normale, moelle normale, témoin, sain, gesund, "
        "normales Knochenmark, sano"
    ),
}
_RESULTS = {
    LabValue("negative"): _words(
        "negative, neg, négatif, négative, negativ, negativo, MRD negative, MRD neg, "
        "not detected, undetected, undetectable, not detectable, indétectable, non détecté, "
        "non détectable, nicht nachweisbar, below LOD"
    ),
    LabValue("positive"): _words(
        "positive, pos, positif, positiv, positivo, MRD positive, MRD pos, detected, detectable"
    ),
    LabValue("below"): _words("below LOQ, below LLOQ, BLQ, BLOQ, PNQ, positive not quantifiable"),
    LabValue("not done"): _words(
        "not done, not tested, not performed, not measured, not assessed, not available, "
        "not evaluable, non fait, NF, non réalisé, nicht durchgeführt, nicht gemacht, no realizado"
    ),
}
_MISSING = frozenset({"", "na", "n/a", "n.a.", "#n/a", "nan", "null", "?", "unknown"})
_AMOUNT = re.compile(
    r"(?:(?P<word>neg|pos)[a-z]*\.?[(:]?)?(?P<sign>[<>]=?|[≤≥])?\+?"
    r"(?P<number>[0-9]*[.,]?[0-9]+|[0-9]{1,3}(?:,[0-9]{3})+\.[0-9]+|[0-9]{1,3}(?:\.[0-9]{3})+,[0-9]+)"
    r"(?:(?:e|(?P<power>[x×*]10(?:\^|(?=-))))(?P<exponent>[-+]?[0-9]{1,2}))?(?P<unit>%)?\)?"
)


def header_meaning(header: str) -> Meaning:
    # A hint such as "(dd/mm/yyyy)" or "(%)" does not change what a column is.
    key = fold(re.sub(r"[(\[][dmyjat/. -]+[)\]]", "", header, flags=re.IGNORECASE))
    return _MEANINGS.get(key, Meaning.LABEL)


def is_missing(text: str) -> bool:
    """Whether a cell is blank, or what R, pandas or Excel write for a blank."""
    return text.strip().casefold() in _MISSING


def parse_kind(text: str) -> Kind | None:
    """Read ``Dx``, ``FU 2``, ``NBM``, ``suivi`` and the like; None if blank."""
    if is_missing(text):
        return None
    word = fold(text).rstrip("0123456789")
    for kind, synonyms in _KINDS.items():
        if word in synonyms:
            return kind
    raise InputError(f"{quoted(text)} is not a kind. Write diagnosis, follow-up or normal.")


def parse_lab_value(text: str) -> LabValue | None:
    """Read an MRD result; None if blank. A number is a percentage, with or without the sign."""
    if is_missing(text):
        return None
    plain = " ".join(unicodedata.normalize("NFKC", text[:100]).casefold().split())
    plain = re.sub(r"(?<![0-9]) | (?![0-9])| (?=[0-9]{3}(?![0-9]))", "", plain)  # Not in "1 5".
    plain = plain.replace("−", "-").replace("é", "e")
    if amount := _AMOUNT.fullmatch(plain):
        return _amount(amount, text)
    word = "pos" if plain in ("+", "mrd+") else "neg" if plain == "mrd-" else plain
    word = fold(word.replace("<", "below"))
    for result, synonyms in _RESULTS.items():
        if word in synonyms:
            return result
    if word == "nd" or plain in ("-", "–", "—"):
        raise InputError(f"{quoted(text)} could mean negative or not done. Write which.")
    raise InputError(
        f"{quoted(text)} is not an MRD result. Write a percentage such as 0.15% or <0.02%, or "
        "negative, positive or not done."
    )


def _amount(match: re.Match[str], text: str) -> LabValue:
    if match["power"] and not match["unit"]:
        raise InputError(f"{quoted(text)} could be a fraction or a percentage. Write it with %.")
    digits = re.sub(r"[.,](?=.*[.,])", "", match["number"]).replace(",", ".")
    percent = float(f"{digits}e{match['exponent'] or 0}")
    if not match["sign"]:
        if match["word"] == "neg" and percent:
            raise InputError(f"{quoted(text)} is both a level and negative. Keep one of the two.")
        return LabValue("measured", percent)
    return LabValue("below" if match["sign"][0] in "<≤" else "above", percent)
