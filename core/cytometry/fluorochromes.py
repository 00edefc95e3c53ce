"""Finding the fluorochrome in a channel's name, however the lab spelt it."""

import re

_ = r"[-_./ ]?"
_ALEXA = rf"(?:Alexa{_}(?:Fluor|Fl)?[™®]?|AF|Ax|A){_}"
_ACCEPTORS = {
    "Cy5.5": rf"Cy(?:anine)?{_}5{_}5",
    r"Cy\1": rf"Cy(?:anine)?{_}([357])",
    r"AF\1": rf"{_ALEXA}(350|405|430|488|532|546|555|561|568|594|610|633|647|660|680|700|750)",
    "Texas Red": rf"Texas{_}Red|TxRed|TxR",
    r"eFluor \1": rf"(?:eFluor|eF){_}(\d{{3}})",
    r"Vio\1": rf"Vio{_}(\d{{3}})",
    r"Fire \1": rf"Fire{_}(\d{{3}})",
    r"CF\1": rf"CF{_}(\d{{3}})",
    "Dazzle 594": rf"Dazzle(?:{_}594)?",
}
_SPELLINGS = {
    **{
        f"{donor}-{name}": rf"{donor}{_}(?:{pattern})"
        for donor in ("PE", "APC", "PerCP")
        for name, pattern in _ACCEPTORS.items()
    },
    "PE-Cy5.5": rf"PC{_}5{_}5|PE{_}Cy(?:anine)?{_}5{_}5",
    r"PE-Cy\1": rf"(?:PC|PE{_}Cy(?:anine)?){_}([57])",
    "PE-Texas Red": rf"PE{_}(?:Texas{_}Red|TxRed|TxR|TR)",
    "ECD": "ECD",
    r"APC-AF7\1": rf"AA{_}7([05]0)",
    r"APC-\1": rf"APC{_}(H7|R700|C750)",
    **_ACCEPTORS,
    r"\1\2": rf"(?:BD{_})?(?:Horizon{_})?(BV|BUV|BB|RB|RY|SB|SNv|OC|V(?={_}[45][50]0)){_}(\d{{3}})"
    rf"(?:{_}C)?",
    r"BV\1": rf"Brilliant{_}Violet{_}(\d{{3}})",
    r"Qdot \1": rf"(?:Qdot|QD){_}(\d{{3}})",
    r"Super Bright \1": rf"Super{_}Bright{_}(\d{{3}})",
    r"Spark \1 \2": rf"Spark{_}(Blue|NIR|Violet|YG|UV|Red){_}(\d{{3}})",
    r"cFluor \1": rf"cFluor{_}([A-Z]{{1,3}}\d{{3}})",
    r"Vio\1\2": rf"Vio{_}(Blue|Green|Bright)((?:{_}(?:FITC|[BRV]?\d{{3}}))?)",
    "Pacific Blue": rf"Pac(?:ific)?{_}B(?:lue?)?|PB(?:450|E)?",
    "Pacific Orange": rf"Pac(?:ific)?{_}O(?:range)?|PO",
    "Krome Orange": rf"Kr(?:ome)?{_}O(?:range)?|KO(?:525)?",
    "AmCyan": rf"Am{_}Cyan",
    "FITC": "FITC",
    "PerCP": "PerCP",
    "APC": "APC",
    "PE": "R?-?PE|RD1",
}
# A word of its own, or run on from a number as in CD34PE.
_PATTERNS = {
    name: re.compile(rf"(?<![A-Z])(?:{pattern})(?![A-Z\d])", re.IGNORECASE)
    for name, pattern in _SPELLINGS.items()
}


def split_fluorochrome(text: str) -> tuple[str, str]:
    """The text without its fluorochrome, and the fluorochrome's usual name (empty if none).

    ``CD16-PC5`` gives ``CD16`` and ``PE-Cy5``.
    """
    found = [
        (match, name) for name, pattern in _PATTERNS.items() if (match := pattern.search(text))
    ]
    if not found:
        return text, ""
    match, name = max(found, key=lambda pair: len(pair[0][0]))
    rest = f"{text[: match.start()]} {text[match.end() :]}"
    return re.sub(r"\(\s*\)|\[\s*]", "", rest).strip(" -_./:,"), match.expand(name)
