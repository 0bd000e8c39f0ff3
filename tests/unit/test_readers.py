"""The library's file readers."""

import csv
import io
import json
import unicodedata
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rounds_contracts import limits
from rounds_contracts.errors import RoundsError
from rounds_contracts.records import Record, Skipped
from rounds_research.library.formats import read_file
from tests.support.pdf import pdf
from tests.support.public_data import indexed
from tests.support.pubmed import article

TITLE = "Sjögren\u2019s syndrome at 5 µg: a naïve café study"
RIS = f"""TY  - JOUR
TI  - {TITLE}
AU  - Müller, A.
PY  - 2019/03/01/
AB  - The first line
of - the abstract.
DO  - https://doi.org/10.1000/A%28b%29
ER  -
"""
MEDLINE = f"""PMID- 123
TI  - {TITLE}
AB  - The first line
      of - the abstract.
AU  - Müller A
DP  - 2019 Mar
AID - 10.1000/A(b) [doi]
"""
JSONL = json.dumps(
    {
        "Title": TITLE,
        "abstract": "The first line of - the abstract.",
        "year": 2019,
        "doi": "doi:10.1000/A(b)",
        "pmid": float("nan"),
    },
    ensure_ascii=False,
)
CSV = f"""Title,Authors,Publication Year,Abstract,DOI
{TITLE},"Müller A, Li B.",2019,"The first line of - the abstract.",10.1000/A(b)
"""
XML = f"<?xml version='1.0'?>\n<PubmedArticleSet>{article(1, TITLE)}</PubmedArticleSet>"
NOTE = f"# {TITLE}\n\nSome text.\n"
SAVED_AS = {
    "UTF-8 with a mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "Windows-1252 and CRLF": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "decomposed accents": lambda text: unicodedata.normalize("NFD", text).encode(),
    "no-break spaces": lambda text: text.replace(" syndrome", "\xa0syndrome").encode(),
    "dashes": lambda text: text.replace("AB  -", "AB\xa0 \u2013").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "blank lines around": lambda text: f"\n\n{text}\n\n".encode(),
}


def read(content, filename=""):
    encoded = content.encode() if isinstance(content, str) else content
    return list(read_file(io.BytesIO(encoded), filename))


@pytest.mark.parametrize("text", [RIS, MEDLINE, JSONL, CSV], ids=["RIS", "MEDLINE", "JSONL", "CSV"])
def test_each_format_fills_the_same_fields_even_under_a_heading(text):
    [record] = read(text, "named wrongly.txt")
    assert (record.title, record.year, record.doi) == (TITLE, 2019, "10.1000/A(b)")
    assert record.abstract == "The first line of - the abstract."
    assert record in read(f"My search, March\n\n{text}")


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
@pytest.mark.parametrize(
    "text",
    [RIS, MEDLINE, JSONL, CSV, XML, NOTE],
    ids=["RIS", "MEDLINE", "JSONL", "CSV", "XML", "note"],
)
def test_how_a_file_was_saved_makes_no_difference(text, save):
    assert read(save(text)) == read(text)


def test_ris_as_databases_really_write_it():
    text = (
        "1.\nTY  - JOUR\nT1  - One\nN2  - Text\nY1  - 2001//\nAN  - WOS:000123\nER  -\n"
        "Link to the record\nNL  - stray\n"
        "\ufeffty  - JOUR\nti  - Two\nDB  - PubMed\nAN  - 22\n"
        "TY  - JOUR\nAU  - Nobody\nER  - \n"
        "TY - JOUR\nTI - RETRACTED: Three\nDB - Embase\nAN - 999\nC5 - 33\nER -\n"
        "TY  - JOUR\nTI  - Cut o"
    )
    one, two, untitled, three, cut = read(text)
    assert (one.title, one.abstract, one.year, one.pmid) == ("One", "Text", 2001, None)
    assert (two.id, three.id, three.retracted) == ("PMID:22", "PMID:33", True)
    assert untitled == Skipped(where="line 14", reason="it has no title and no abstract")
    assert (cut.where, "cut off" in cut.reason) == ("line 23", True)


def test_a_broken_medline_record_does_not_spoil_its_neighbours():
    text = "PMID- 1\nTI  - One\nRIN - J. PMID: 9\n\nTI  - Lost its id\n\n"
    text += "PMID- 3\n\nPMID- 4\nTI  - Four"
    one, lost, untitled, four = read(text)
    assert (one.title, one.retracted, one.notices[0].pmid, four.id) == ("One", True, "9", "PMID:4")
    assert (lost.where, untitled.where) == ("line 5", "line 7")


def test_json_lines_that_are_broken_are_named():
    good, *skipped = read('{"title":"A"}\n{"title":\n{"title":"B","pmid":"x"}\n{"title":["C"]}')
    assert good.title == "A"
    assert [s.reason for s in skipped] == [
        "it is not valid JSON",
        "its pmid is not a number",
        "title: Input should be a valid string",
    ]


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("---\ntitle: 'From the front'\n---\nText", "From the front"),
        ("Title, subtitle and more prose\nText", "Title, subtitle and more prose"),
        ("# On RIS\n```\nTY  - JOUR\n```", "On RIS"),
    ],
)
def test_a_note_is_kept_whole(text, title):
    [note] = read(text, "note.md")
    assert (note.title, note.abstract) == (title, text)


@pytest.mark.parametrize(
    ("content", "filename", "cause"),
    [
        ("%0 Journal Article\n%T A title", "a.ris", "EndNote"),
        ("@article{key,\n title={A}}", "a.txt", "BibTeX"),
        ("FN Clarivate\nVR 1.0\nPT J\nAU Someone", "a.txt", "Web of Science"),
        ('"Name";"Year"\n"A";2020', "a.csv", "no title column"),
        (pdf("", ""), "scan.pdf", "no text, such as a scan"),
        (pdf("A long enough line of text")[:200], "a.pdf", "damaged"),
        (pdf("A long enough line of text", password="x"), "a.pdf", "needs a password"),
        ('[{"title": "A"}]', "a.json", "not one record on each line"),
        ("<?xml version='1.0'?><a/>", "a.txt", "XML"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "a.txt", "not text"),
        (b"PK\x03\x04", "a.docx", "Office"),
        ("Just some prose.", "a.RIS", "holds no records"),
        ("\ufeff \n", "a.md", "is empty"),
    ],
    ids=lambda value: "bytes" if isinstance(value, bytes) else None,
)
def test_another_kind_of_file_is_refused_by_name(content, filename, cause):
    with pytest.raises(RoundsError, match=f"^{filename} .*{cause}"):
        read(content, filename)


def test_a_record_over_the_limit_is_skipped():
    [skipped] = read("Long\n" + "x " * limits.RECORD_CHARS)
    assert "2,000,000 characters" in skipped.reason


def test_an_accent_far_into_a_file_decides_its_encoding():
    *_, last = read(("\n" * 2**20 + RIS).encode("cp1252"))
    assert last.title == TITLE


def test_tables_as_databases_and_spreadsheets_write_them():
    [pubmed] = read('PMID,Title,Authors,Journal/Book,PMCID\n7.0,One,"Li B, Wu C.",Gut,PMC9\n')
    assert (pubmed.id, pubmed.authors, pubmed.journal) == ("PMID:7", ["Li B", "Wu C"], "Gut")
    [wos] = read('PT\tAU\tTI\tSO\tPY\tPM\nJ\tLi, B; Wu, C\t"Open quote\tGUT\t2020\t8\n')
    assert (wos.id, wos.title, wos.authors) == ("PMID:8", '"Open quote', ["Li, B", "Wu, C"])
    [embase] = read("sep=;\nTITLE;Source;Open URL Link\nOne;Gut (2014) 3:3;a?id=doi:10.1000%2Fx&b")
    assert (embase.id, embase.journal, embase.year) == ("DOI:10.1000/x", "Gut", 2014)
    [trial] = read("NCT Number,Study Title,Study Status\nNCT00000001,One,NOT_YET_RECRUITING")
    assert (trial.id, trial.status) == ("NCT00000001", "NOT_YET_RECRUITING")
    assert [record.title for record in read("title\nOne\n\nTwo", "a.csv")] == ["One", "Two"]


@pytest.mark.parametrize("shown", ["31,234,560", "3.1234560E+07", "31234560.00", "PMID:31234560"])
def test_a_pmid_is_read_as_a_spreadsheet_shows_it(shown):
    [record] = read(f"Title;PMID\nOne;{shown}")
    assert record.id == "PMID:31234560"


def test_bad_rows_are_named_and_none_becomes_a_blank_record():
    rows = [
        "Title,Year,PMID",
        'A 5" needle,2020,1',
        ",,",
        ",2020,2",
        "Commas, unquoted,2020,3",
        "Rounded,2020,3.1E+07",
        "Title,Year,PMID",
        '"Never closed,2020,4',
        "Not swallowed,2020,5",
        '"Two lines,\non 2,4,5-T",2020,6',
        "Good,NA,",
        "```",
    ]
    items = read("\n".join(rows))
    titles = ['A 5" needle', "Not swallowed", "Two lines, on 2,4,5-T", "Good"]
    assert [item.title for item in items if isinstance(item, Record)] == titles
    skipped = {item.where: item.reason for item in items if isinstance(item, Skipped)}
    assert list(skipped) == ["line 4", "line 5", "line 6", "line 8", "line 13"]
    assert skipped["line 8"] == "a quotation mark is not closed"


CELLS = st.text(st.characters(categories=["L", "N", "Po", "Sm"]), min_size=1).map("A{}".format)


@given(st.lists(st.tuples(CELLS, CELLS), min_size=1), st.sampled_from(",;\t"))
def test_every_row_written_as_a_table_is_read_back(rows, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("Title", "Abstract"), *rows])
    expected = [tuple(unicodedata.normalize("NFC", cell) for cell in row) for row in rows]
    assert [(record.title, record.abstract) for record in read(text.getvalue())] == expected


def test_pubmed_xml_that_is_cut_off_keeps_the_records_before_the_cut():
    articles = [article(1, "One"), article("x", "No id"), article(3, ""), article(4, "Cut")]
    one, *skipped = read(f"<PubmedArticleSet>{''.join(articles)}"[:-30])
    assert (one.id, one.source) == ("PMID:1", "library")
    assert [one.where for one in skipped] == ["record 2", "record 3", "line 21"]
    [refused] = read('<!DOCTYPE a [<!ENTITY b "c">]><PubmedArticleSet>&b;</PubmedArticleSet>')
    assert "entities" in refused.reason


def test_a_pdf_is_one_record_that_only_its_own_metadata_identifies():
    pages = ("Steroids in gout\nThe treat-\nment helped.", "See doi:10.1000/other for more.")
    [paper] = read(pdf(*pages, title="Microsoft Word - v2.doc"), "paper.txt")
    assert (paper.title, paper.id[:4], paper.full_text_at) == ("Steroids in gout", "DOC:", 0)
    assert "The treatment helped.\n\nSee doi" in paper.abstract
    [named] = read(pdf(*pages, title="A named paper", subject="Gut, doi:10.1000/own", password=""))
    assert (named.title, named.id) == ("A named paper", "DOI:10.1000/own")


@pytest.mark.parametrize(("path", "entry"), indexed("replies/pubmed", "efetch"))
def test_real_pubmed_xml(path, entry):
    expected = [(record["pmid"], record["title"]) for record in entry["expected"]["records"]]
    assert [(record.pmid, record.title) for record in read(path.read_bytes())] == expected


LINES = st.sampled_from([*(RIS + MEDLINE + CSV + XML).splitlines(), JSONL, '"', "{", "ER  -"])


@given(st.binary() | st.lists(LINES | st.text(max_size=9)).map(lambda x: "\n".join(x).encode()))
def test_any_bytes_give_records_or_a_refusal(content):
    with suppress(RoundsError):
        for item in read(content):
            assert (
                isinstance(item, Skipped) or Record.model_validate_json(item.model_dump_json()).id
            )


@given(st.lists(st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1), min_size=1))
def test_every_title_written_as_ris_is_read_back(titles):
    text = "".join(f"TY  - JOUR\nTI  - {title}\nER  - \n" for title in titles)
    assert [record.title for record in read(text)] == [
        unicodedata.normalize("NFC", title) for title in titles
    ]


@pytest.mark.parametrize(("path", "expected"), indexed("exports"))
def test_real_exports(path, expected):
    titles = [" ".join(record.title.split()) for record in read(path.read_bytes())]
    assert titles == [" ".join(title.split()) for title in expected["titles"]]


def test_a_record_in_another_format_is_reported_and_spoils_no_other():
    ris, medline, jsonl, last = read(f"{RIS}{MEDLINE}{JSONL}\n{RIS}")
    assert [ris] == [last] == read(RIS)
    assert all("another format" in skipped.reason for skipped in (medline, jsonl))
    assert [type(item) for item in read(f"{MEDLINE}{RIS}")] == [Record, Skipped]
    assert "My prose" in read(f"# Note\nMy prose\n{RIS}", "a.md")[0].abstract


def test_one_byte_in_another_encoding_garbles_nothing():
    [note] = read("50 µg if age ≥ 65, says M".encode() + b"\xfcller")
    assert note.abstract == "50 µg if age ≥ 65, says Müller"


def test_a_retraction_in_a_title_counts_in_json_lines_too():
    assert read('{"title": "RETRACTED: A cure"}')[0].retracted
