"""How a source's id is spelled, in a citation or in passing."""

import re

_IDENTIFIER = re.compile(
    r"""
    (?=[pndf1\[]) (?:  # Skips most places in a long text at a fifth of the cost.
    (?:\bPMIDs?[:\s]{0,3}|pubmed\.ncbi\.nlm\.nih\.gov/)
        (?P<pmids>\d{1,12}(?:[,;]\s?\d{5,12}\b)*)
    | \b(?P<plain>NCT\d{8}|PMC\d{1,12})\b
    | \bFDA:[ ]?(?P<fda>[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?:A?NDA|BLA)\d{1,12})\b
    | \[FDA:(?P<odd_fda>[\w-]{1,64})  # Ill-formed, but plainly meant as a citation.
    | \bDOC:(?P<doc>[\w-]{1,64})
    | (?:\b(?P<doi>10\.\d{4,9}/(?:[^\s\[\]"<>]|<[^\s<>/]{1,40}>){1,200}))
    )
    """,
    re.VERBOSE | re.IGNORECASE,
)


def find_ids(text: str) -> list[str]:
    """Every source id in the text, once, in its standard spelling."""
    found: list[str] = []
    for match in _IDENTIFIER.finditer(text):
        if match["pmids"]:
            found += [f"PMID:{number}" for number in re.findall(r"\d+", match["pmids"])]
        elif match["plain"]:
            found.append(match["plain"].upper())
        elif fda := match["fda"] or match["odd_fda"]:
            found.append(f"FDA:{fda.lower() if '-' in fda else fda.upper()}")
        elif match["doc"]:
            found.append(f"DOC:{match['doc'].lower()}")
        else:
            found.append(f"DOI:{_without_punctuation(match['doi']).lower()}")
    return list(dict.fromkeys(found))


def _without_punctuation(doi: str) -> str:
    """A DOI may hold parentheses, so only an unmatched one belongs to the sentence."""
    while doi[-1] in ".,;:!?*_`'" or (doi[-1] == ")" and doi.count(")") > doi.count("(")):
        doi = doi[:-1]
    return doi
