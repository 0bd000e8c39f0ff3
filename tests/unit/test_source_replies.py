"""Reading the replies of Europe PMC, ClinicalTrials.gov and openFDA, and asking in their syntax."""

import html
import json
import re
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rounds_contracts.citations import find_ids
from rounds_research import studies
from rounds_research.records import make_record, merged, parts
from rounds_research.sources import ctgov_replies, europepmc_replies, openfda_replies
from rounds_research.sources.jats import read_full_text
from rounds_research.sources.query import carry, subject_words
from rounds_shared.retry import OutsideError
from tests.support.public_data import indexed
from tests.support.sources import ARTICLE, RESULTS, SET_ID, paper, trial


def europepmc(*results):
    reply = {"hitCount": len(results), "resultList": {"result": results}}
    return europepmc_replies.read_page(json.dumps(reply).encode()).items


def test_europe_pmcs_markup_goes_and_its_bare_signs_stay():
    abstract = (
        "<h4>Results</h4>Counts of 10<sup>9</sup> in <i>all</i> (p<0.05, age>60).<h4>End</h4>No."
    )
    [record] = europepmc(paper(1, "CD4&lt;sup&gt;+&lt;/sup&gt; cells", abstract))
    assert record.title == "CD4+ cells"
    assert record.abstract == "RESULTS: Counts of 10^9 in all (p<0.05, age>60).\nEND: No."


def test_only_a_retraction_is_called_one():
    kinds = ("Retraction in", "Erratum in", "Expression of concern in", "Retraction of")
    notices = ({"commentCorrection": [{"type": kind}]} for kind in kinds)
    records = europepmc(*(paper(1, "A", commentCorrectionList=notice) for notice in notices))
    cautions = [["RETRACTED"], ["has an erratum"], ["has an expression of concern"], []]
    assert [studies.cautions(record) for record in records] == cautions


def test_a_record_with_no_public_id_can_still_be_cited_and_found():
    [thesis] = europepmc({"source": "ETH", "id": "42", "title": "A thesis"})
    assert (find_ids(thesis.id), thesis.url) == (
        [thesis.id],
        "https://europepmc.org/article/ETH/42",
    )


def test_full_text_has_sections_and_tables_but_no_reference_list():
    assert read_full_text(ARTICLE.format(methods="We looked.").encode()).splitlines() == [
        "METHODS: We looked.",
        "RESULTS / FLARES: Flares fell in 2019. 12 Urate was 10^3.",
        "TABLE 1: Flares",
        "TABLE 1: Placebo | 12 | 40",
    ]
    assert read_full_text(b"<article><front/></article>") == read_full_text(b"<errorBean/>") == ""
    with pytest.raises(OutsideError):
        read_full_text(b"<html/>")


def test_a_trials_values_stand_beside_their_groups():
    study = json.dumps(trial(1, "A", results=RESULTS)).encode()
    assert ctgov_replies.read_results(study).splitlines() == [
        "PARTICIPANTS: started: Zorbamab 51.",
        "RESULTS, PRIMARY: Recovery, participants analysed: Placebo 50.",
        "RESULTS, PRIMARY: Recovery (median; Days): Placebo 15 (13 to 18); Zorbamab 10 (2).",
        "RESULTS, PRIMARY: Recovery, Placebo and Zorbamab: Hazard Ratio 1.3, p=0.01.",
        "SERIOUS ADVERSE EVENTS: Rash: Zorbamab 0 of 51.",
    ]
    bare = b'{"protocolSection": {"identificationModule": {"nctId": "NCT00000001"}}}'
    assert ctgov_replies.read_page(bare).items[0].abstract == ""


def test_fda_ids_have_one_spelling():
    text = f"[FDA:{SET_ID.upper()}], [fda:nda012345], [FDA:made-up]. The FDA:approved it."
    assert find_ids(text) == [f"FDA:{SET_ID}", "FDA:NDA012345", "FDA:made-up"]


@pytest.mark.parametrize(
    ("query", "carried", "left_out"),
    [
        ("gout in men", '"gout" AND "men"', []),
        (
            '("Gout"[Mesh] OR uric acid[tiab]) NOT mice',
            '("Gout" OR "uric acid") AND NOT "mice"',
            [],
        ),
        ("gout AND (review[pt] OR 2020:2024[dp])", '"gout"', ["review[pt]", "2020:2024[dp]"]),
        ("(review[pt] NOT mice) OR gout)", '"gout"', ["review[pt]"]),
        ('((gout "a\\" OR', '("gout" AND "a")', []),
    ],
)
def test_a_query_is_carried_over_without_its_filters(query, carried, left_out):
    result = carry(query, lambda term: term.quoted)
    assert (result.query, result.left_out) == (carried, left_out)


def test_a_querys_subject_leaves_out_filters_and_exclusions():
    query = "CAR-T[tiab] NOT (mice OR (rats)) AND review[pt] AND gout NOT men flares [AGF]"
    assert subject_words(query) == ["CAR-T", "gout", "flares", "AGF"]


@given(st.lists(st.sampled_from([*'()"[]\\*: ', " OR ", " NOT ", "[pt]", "[ti]", "gout", "é"])))
def test_any_query_is_carried_over_well_formed(pieces):
    with suppress(OutsideError):
        shape = re.sub(r'"[\w -]+"', "T", carry("".join(pieces), lambda term: term.quoted).query)
        while (simpler := re.sub(r"\(T\)|T (AND NOT|AND|OR) T", "T", shape)) != shape:
            shape = simpler
        assert shape == "T"


@pytest.mark.parametrize(
    ("title", "abstract", "expected"),
    [
        ("A randomized trial", "We enrolled 1,099 women.", ("randomised trial", "human", 1099)),
        ("A cohort", "A total of 80 boys with gout were included.", ("cohort study", "human", 80)),
        (
            "A trial",
            "60 men were randomised to A and 58 to B.",
            ("clinical trial", "human", None),
        ),
        ("A non-randomised study", "A total of 5 patients died.", (None, "human", None)),
        ("Randomised dosing in rats", "", (studies.ANIMAL, "animal", None)),
        ("In vitro fertilisation", "", (None, None, None)),
    ],
)
def test_design_subjects_and_size_are_given_only_where_plain(title, abstract, expected):
    record = make_record(source="library", title=title, abstract=abstract)
    assert (studies.design(record), studies.species(record), studies.size(record)) == expected


def test_merging_keeps_the_abstract_and_every_full_text_once():
    def record(text, at=None):
        return make_record(
            source="library", title="A", doi="10.1000/a", abstract=text, full_text_at=at
        )

    whole = merged(merged(record("Paper", 0), record("Abstract")), record("Supplement", 0))
    assert parts(whole) == ("Abstract", "Paper\nSupplement")
    assert merged(whole, record("Paper", 0)) == merged(whole, whole) == whole


@pytest.mark.parametrize(("path", "entry"), indexed("replies/europepmc", "search"))
def test_real_europe_pmc_searches(path, entry):
    page, expected = europepmc_replies.read_page(path.read_bytes()), entry["expected"]
    assert (page.total, page.next) == (expected["hit_count"], expected["next_cursor"])
    for record, wanted in zip(page.items, expected["records"], strict=True):
        for name in ("pmid", "pmcid", "doi", "year", "preprint", "open_access", "retracted"):
            assert getattr(record, name) == wanted[name]
        title = re.sub(r"</?\w+>", "", html.unescape(wanted["title_raw"]))
        assert record.title.replace("^", "").split() == title.split()
        assert (wanted["abstract_fragment"] or "") in record.abstract


@pytest.mark.parametrize(("path", "entry"), indexed("replies/europepmc", "error"))
def test_real_europe_pmc_errors(path, entry):
    with pytest.raises(OutsideError, match=entry["expected"]["error"][0]):
        europepmc_replies.read_page(path.read_bytes())
    assert read_full_text(path.read_bytes()) == ""


@pytest.mark.parametrize(("path", "entry"), indexed("replies/pmc"))
def test_real_full_text(path, entry):
    text, expected = read_full_text(path.read_bytes()), entry["expected"]
    labels = dict.fromkeys(re.split(" / |: ", line)[0] for line in text.splitlines())
    sections = [label for label in labels if not label.startswith(("FIGURE", "TABLE"))]
    assert sections == [title.upper() for title in expected["section_titles"]]
    assert expected["body_fragment"] in text


@pytest.mark.parametrize(("path", "entry"), indexed("replies/ctgov"))
def test_real_trials(path, entry):
    page, expected = ctgov_replies.read_page(path.read_bytes()), entry["expected"]
    assert (page.total, page.next) == (expected["total_count"], expected["next_page_token"])
    for record, wanted in zip(page.items, expected["records"], strict=True):
        for name in ("title", "status", "phases", "sponsor", "enrollment", "has_results"):
            assert getattr(record, name) == wanted[name]
        assert (record.id, record.updated) == (wanted["nct_id"], wanted["last_update_posted"])
        assert wanted["summary_fragment"] in record.abstract
        assert f"START: {wanted['start_date']}" in record.abstract
    if page.items[0].has_results:
        recovery = "Placebo 15 (95% Confidence Interval 13 to 18); Remdesivir 10 ("
        assert recovery in ctgov_replies.read_results(path.read_bytes())


@pytest.mark.parametrize(
    ("path", "entry"), [*indexed("replies/openfda", "label"), *indexed("replies/openfda", "error")]
)
def test_real_labels(path, entry):
    page = openfda_replies.read_page(openfda_replies.label, 0, path.read_bytes())
    assert page.total == entry["expected"].get("total", 0)
    for record, wanted in zip(page.items, entry["expected"].get("records", []), strict=True):
        assert record.id == f"FDA:{wanted['set_id']}"
        assert record.title.startswith(f"{wanted['brand_name'][0]} (PEMBROLIZUMAB")
