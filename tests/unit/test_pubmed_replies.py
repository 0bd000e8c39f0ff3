import json

import pytest

from rounds_research.sources.pubmed_replies import read_records, read_search
from rounds_shared.retry import OutsideError
from tests.support.public_data import indexed

# Model-written, in the shape of a real reply.
RECORDS = b"""<PubmedArticleSet xmlns:m="http://www.w3.org/1998/Math/MathML">
<PubmedArticle><MedlineCitation><PMID>1</PMID><Article>
  <Journal><JournalIssue><PubDate><MedlineDate>1978 Jul-Sep</MedlineDate></PubDate></JournalIssue>
  </Journal>
  <ArticleTitle>On <i>E. coli</i> and CD4<sup>+</sup> cells</ArticleTitle>
  <Abstract><AbstractText Label="RESULTS">Counts reached 10<sup>9</sup> per
    <m:math> <m:msup> <m:mi>m</m:mi> <m:mn>2</m:mn> </m:msup> </m:math>.</AbstractText></Abstract>
  <AuthorList><Author><CollectiveName>A Study Group</CollectiveName></Author></AuthorList>
  </Article><CommentsCorrectionsList>
    <CommentsCorrections RefType="ErratumIn"><PMID>2</PMID></CommentsCorrections>
  </CommentsCorrectionsList></MedlineCitation>
  <PubmedData><ReferenceList><Reference><ArticleIdList>
    <ArticleId IdType="doi">10.1000/another</ArticleId>
  </ArticleIdList></Reference></ReferenceList></PubmedData></PubmedArticle>
<PubmedBookArticle><BookDocument><PMID>3</PMID><Book><BookTitle>A book</BookTitle></Book>
</BookDocument></PubmedBookArticle></PubmedArticleSet>"""


def test_markup_dates_authors_and_notices():
    paper, book = read_records(RECORDS)
    assert paper.title == "On E. coli and CD4+ cells"
    assert paper.abstract == "RESULTS: Counts reached 10^9 per m^2."
    assert (paper.year, paper.authors, paper.doi) == (1978, ["A Study Group"], None)
    assert (paper.retracted, paper.notices[0].type) == (False, "ErratumIn")
    assert (book.id, book.title) == ("PMID:3", "A book")


def test_a_search_may_be_answered_in_xml():
    hits = read_search(
        b"<eSearchResult><Count>40000</Count><IdList><Id>7</Id></IdList>"
        b"<ErrorList><PhraseNotFound>zzz</PhraseNotFound></ErrorList></eSearchResult>"
    )
    assert (hits.total, hits.pmids, hits.dropped) == (40000, ["7"], ["zzz"])


def test_a_quoted_phrase_that_was_dropped_is_reported():
    result = {"count": "9", "idlist": [], "warninglist": {"quotedphrasesnotfound": ["a b"]}}
    assert read_search(json.dumps({"esearchresult": result}).encode()).dropped == ["a b"]


def test_a_reply_cut_anywhere_is_a_failure():
    for end in range(len(RECORDS)):
        with pytest.raises(OutsideError):
            read_records(RECORDS[:end])


def test_entities_are_not_expanded():
    with pytest.raises(OutsideError):
        read_records(b'<!DOCTYPE a [<!ENTITY b "c">]><PubmedArticleSet>&b;</PubmedArticleSet>')


@pytest.mark.parametrize(("path", "entry"), indexed("replies/pubmed", "efetch"))
def test_real_records(path, entry):
    records = read_records(path.read_bytes())
    assert len(records) == entry["expected"]["record_count"]
    for record, expected in zip(records, entry["expected"]["records"], strict=True):
        for name in ("pmid", "title", "year", "doi", "pmcid", "publication_types", "retracted"):
            assert getattr(record, name) == expected[name]
        assert record.journal == expected["container"]
        assert len(record.authors) == expected["author_count"]
        assert [notice.model_dump() for notice in record.notices] == expected["notices"]
        assert (expected["abstract_start"] or "") in record.abstract
        assert record.abstract.endswith(expected["abstract_end"] or "")


@pytest.mark.parametrize(("path", "entry"), indexed("replies/pubmed", "esearch"))
def test_real_searches(path, entry):
    hits, expected = read_search(path.read_bytes()), entry["expected"]
    assert (hits.total, hits.pmids) == (expected["count"], expected["ids"])
    assert hits.dropped == expected["phrases_not_found"]


@pytest.mark.parametrize(("path", "entry"), indexed("replies/pubmed", "error"))
def test_real_errors(path, entry):
    with pytest.raises(OutsideError, match="it reported"):
        read_search(path.read_bytes())
