"""How a source's id is spelled, in a citation or in passing."""

import re

# Between a prefix and its number, models put colons of either width, # and Markdown's emphasis.
_GAP = r"[\s:\uff1a#*_=-]{0,6}"
_IDENTIFIER = re.compile(
    rf"""
    (?=[pndf1\[])  # Skips most places in a long text at a fifth of the cost.
    (?: \[FDA:(?![ ]?(?:[0-9a-f]{{8}}-|A?NDA\d|BLA\d))(?P<odd_fda>[\w-]{{1,64}})
    | (?<![a-z0-9]) (?:
        (?:(?:PMIDs?|PubMed[ ]?IDs?|PubMed(?=:)){_GAP}|pubmed\.ncbi\.nlm\.nih\.gov/
            |nih\.gov/pubmed/)
            (?P<pmids>\d{{1,12}}(?:[,;]\s?\d{{5,12}}\b|,?\s(?:and|or|&)\s\d{{7,12}}\b)*)
        | NCT{_GAP}(?P<nct>\d{{6,10}})(?!\d)
        | (?:PMC|PMCID{_GAP}|PMC(?=[:\uff1a]|[ ]\d{{6}}){_GAP})(?P<pmc>\d{{1,12}})(?!\d)
        | FDA:[ ]?(?P<fda>[0-9a-f]{{8}}-[0-9a-f-]{{0,40}}|(?:A?NDA|BLA)\d{{1,12}})
        | DOC:(?P<doc>[a-z0-9-]{{1,64}})
        | (?P<doi>10\.\d{{4,9}}/(?:[^\s\[\]"<>]|<[^\s<>/]{{1,40}}>){{1,200}})
    ))
    """,
    re.VERBOSE | re.IGNORECASE,
)


def find_ids(text: str) -> list[str]:
    """Every source id in the text, once, in its standard spelling."""
    found: list[str] = []
    for match in _IDENTIFIER.finditer(text):
        if match["pmids"]:
            found += [f"PMID:{number}" for number in re.findall(r"\d+", match["pmids"])]
        elif match["nct"] or match["pmc"]:
            found.append(f"NCT{match['nct']}" if match["nct"] else f"PMC{match['pmc']}")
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


_CITATION = re.compile(r"\[((?:PMID|DOI|DOC|FDA): ?\w[\w./ -]{0,80}+|(?:NCT|PMC)\d\w{0,20}+)\]")


def cited_ids(text: str) -> list[str]:
    """As `find_ids`, and then what has a citation's form but is no id, such as [NCT123]."""
    text = text.replace("\\", "")  # Markdown's escapes
    malformed = [name for name in _CITATION.findall(text) if not find_ids(name)]
    return [*find_ids(text), *dict.fromkeys(malformed)]


def without_ids(text: str) -> str:
    return _IDENTIFIER.sub(" ", text)
