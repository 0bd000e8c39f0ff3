import pytest

from rounds_contracts.citations import find_ids


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("[PMID:1] and pmid 1, PMID: 22.", ["PMID:1", "PMID:22"]),
        ("PMIDs 1234567, 7654321, 12 boys", ["PMID:1234567", "PMID:7654321"]),
        ("https://pubmed.ncbi.nlm.nih.gov/5/", ["PMID:5"]),
        ("nct04280705 [PMC12] [DOC:AB12]", ["NCT04280705", "PMC12", "DOC:ab12"]),
        ("(doi:10.1016/S0140-6736(97)11096-0).", ["DOI:10.1016/s0140-6736(97)11096-0"]),
        ("**PMID:** 1, _PMID:2_ [PubMed ID: 3] PMID #4", ["PMID:1", "PMID:2", "PMID:3", "PMID:4"]),
        ("\u89c1PMID\uff1a5 www.ncbi.nlm.nih.gov/pubmed/6", ["PMID:5", "PMID:6"]),
        ("[PMID:99999998 and 99999999]", ["PMID:99999998", "PMID:99999999"]),
        ("[NCT:09999999] [NCT 0999999]", ["NCT09999999", "NCT0999999"]),
        ("[PMC:9] [PMCID: 8] PMCID: PMC7", ["PMC9", "PMC8", "PMC7"]),
        ("PubMed 2019 and PMC 12 were searched", []),
        ("10.5 mg/kg in 10.25/100 of NCT123", []),
    ],
)
def test_ids_are_found_however_they_are_spelled(text, ids):
    assert find_ids(text) == ids
