"""The claim checker's rules. The trial is model-written."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rounds_research.citations.review import MARK, review, without_notes
from rounds_research.citations.tokens import tokens_of
from rounds_research.citations.verdicts import check
from rounds_research.extractive import report
from rounds_research.extractive.sentences import sentences
from rounds_research.records import make_record
from rounds_research.sources import ctgov_replies, jats, openfda_replies
from tests.support.public_data import DATA, needs_data

TRIAL = make_record(
    source="pubmed",
    pmid="1",
    year=2019,
    title="Zolamab for chronic gout: a phase III trial (NCT00000009)",
    abstract="""\
BACKGROUND: We asked whether zolamab increases flares. It blocks IL-6.
METHODS: One thousand ninety-nine adults took 2.5 mg of zolamab or placebo for 12 months. \
We measured quality of life (QOL). The trial is registered as NCT00000001.
RESULTS: Overall mortality was 12.4% in the zolamab group and 20% in the placebo group (P = .003). \
Zolamab reduced serum urate compared with placebo (difference \u22121·8; 95% CI, -2.4 to -1.2). \
Nausea was more common with zolamab than with placebo (45% vs. 31%, P<0.001). \
No significant differences were found in renal function. \
Zolamab did not reduce tophus size. QOL improved with zolamab (P = 0.01). \
Walking distance was greater with zolamab (P = 0.40). Pain decreased, but not fatigue. \
Neutrophils stayed above 2 x 10\u2079 in 10 250 samples.
CONCLUSIONS: Zolamab was well tolerated and may suit patients with "difficult" gout.""",
)
OTHER = make_record(source="pubmed", pmid="2", title="A cohort", abstract="We followed 77 men.")
RETRACTED = make_record(source="pubmed", pmid="3", title="Withdrawn", retracted=True)
KNOWN = {record.id: record for record in (TRIAL, OTHER, RETRACTED)}


def claims(text, known=KNOWN):
    return [claim for _, claim in check(text, known)]


def judged(sentence):
    (claim,) = claims(f"{sentence} [PMID:1]")
    return claim


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("One. Two [PMID:1]. Three.", ["One.", "Two [PMID:1].", "Three."]),
        ("One. [PMID:1] [PMID:2] 2 more.[PMID:2]", ["One. [PMID:1] [PMID:2]", "2 more.[PMID:2]"]),
        ("A vs. B, by Li et al. In the U.S. Army.", ["A vs. B, by Li et al. In the U.S. Army."]),
        ('He wrote "One. Two." [PMID:1] So.', ['He wrote "One. Two." [PMID:1]', "So."]),
        ("A wrapped\r\nline [PMID:1]\r\nNext", ["A wrapped\r\nline [PMID:1]", "Next"]),
        ("# Head\n- One. Two.\n  more\n2. Item\n\n---\nEnd", ["One. Two.\n  more", "Item", "End"]),
        ("| a | b |\n|---|---|\n| 1. X | y |", ["| a | b |", "| 1. X | y |"]),
        ("a | b\n--|--\nc. D | e\nf | g", ["a | b", "c. D | e", "f | g"]),
        ("> Quoted.\n> Too.", ["Quoted.", "Too."]),
        ("", []),
    ],
)
def test_a_claim_is_a_sentence_a_list_item_or_a_table_row(text, expected):
    assert [claim.text for claim in claims(text)] == expected


def test_the_first_verdict_that_applies_is_given():
    found = claims(
        "- 99 died.\n- 99 died [PMID:1] [PMID:3] [PMID:4]\n- 99 died [PMID:1] [PMID:3]\n"
        "- 99 died [PMID:1]\n- It blocks IL-6 [PMID:1]\n- A gout drug [PMID:1]\n- Real [NCT123]"
    )
    assert [(claim.line, claim.verdict) for claim in found] == [
        (1, "uncited"),
        (2, "unknown_source"),
        (3, "retracted"),
        (4, "mismatch"),
        (5, "quoted"),
        (6, "consistent"),
        (7, "unknown_source"),
    ]
    assert "PMID:4" in found[1].reason
    assert "retracted: PMID:3" in found[1].reason
    assert found[4].evidence == "It blocks IL-6."


@pytest.mark.parametrize(
    "sentence",
    [
        "Zolamab did not reduce tophus size.",
        "**zolamab did not  reduce** tophus size",
        r"Nausea was more common with zolamab than with placebo (45% vs. 31%, P\<0.001).",
        "The authors conclude: \u201cZolamab was well tolerated\u201d.",
        '"Zolamab was well tolerated and may suit patients with "difficult" gout."',
        "The trial is registered as NCT00000001.",
    ],
)
def test_the_sources_own_words_are_quoted(sentence):
    assert judged(sentence).verdict == "quoted"


@pytest.mark.parametrize(
    "sentence",
    [
        "Nausea affected 45 percent.",
        "Nausea affected forty-five per cent of them.",
        "It enrolled 1,099 adults, or 1099, or about 1,100, or more than 1000.",
        "Overall mortality was 12% in the zolamab group and 20% in the placebo group (P = 0.003).",
        "Overall mortality was 20% in the placebo group and 12.4% in the zolamab group.",
        "In the placebo group, overall mortality was 20%.",
        "Fewer died (p < 0.05).",
        "Urate fell by 1.8.",
        "This 2019 phase 3 trial gave 2500 mcg for 1 year.",
        "There were 10,250 samples above 2 x 10^9.",
        "One of two trials of COVID-19 and CD20 drugs (see Table 7).",
        "1. Li X. Zolamab for chronic gout. Gout. 2019 Mar;33(7):101-109.",
        'It was "well tolerated … with \'difficult\' gout", as "[the drug] was well tolerated".',
        "Serum urate was lower with zolamab than with placebo.",
        "Placebo caused less nausea than zolamab.",
        "Compared with zolamab, placebo led to higher serum urate.",
        "Renal function was similar in the two groups.",
        "There was no significant difference between zolamab and placebo in walking distance.",
        "Zolamab improved quality of life.",
        "Zolamab was superior to placebo for quality of life.",
        "Zolamab improved pain.",
        "Zolamab may increase serum urate.",
        "Zolamab decreased flares.",
    ],
)
def test_a_faithful_restatement_is_not_flagged(sentence):
    claim = judged(sentence)
    assert claim.verdict == "consistent", claim.reason


@pytest.mark.parametrize(
    ("sentence", "reason"),
    [
        ("Nausea affected 46%.", "does not have 46%"),
        ("It enrolled 1,100 adults.", "does not have 1100"),
        ("It enrolled 45 patients.", "does not have 45"),
        ("The dose was 2.5 g.", "does not have 2.5 g"),
        ("It lasted twelve weeks.", "does not have 12 weeks"),
        ("There were 109 samples.", "does not have 109"),
        ("Overall mortality was 20% in the zolamab group.", "has 12.4% where this has 20%"),
        ("Nausea was more common with zolamab than with placebo (31% vs. 45%).", "has 45% where"),
        ("Nausea was more common with zolamab than with placebo (45% vs 31%, P>0.001)", "above"),
        ("Zolamab reduced serum urate compared with placebo (difference 1.8; 95% CI, 2.4", "-1.8"),
        ("It blocks IL-8.", "has 6 where this has 8"),
        ('It was "very well tolerated".', "not in the source word for word"),
        ("It was \u2018poorly tolerated\u2019.", "not in the source word for word"),
        ('They say "Zolamab did … reduce tophus size".', "not in the source word for word"),
        ('"Zolamab was [not] well tolerated"', "not in the source word for word"),
        ("Significant differences were found in renal function.", "negation"),
        ("Zolamab was not well tolerated.", "adds a negation"),
        ("Mortality was 20% in the zolamab group, overall.", "has 12.4% where this has 20%"),
        ("Nausea was less common with zolamab than with placebo.", "\u201cmore\u201d where"),
        ("Serum urate rose with zolamab.", "states an increase, but the source reports a decrease"),
        ("Serum urate was lower with placebo than with zolamab.", "reports an increase"),
        ("Zolamab had no effect on serum urate.", "states no significant difference"),
        ("Zolamab reduced tophus size.", "reports no significant difference"),
        ("Zolamab increased walking distance.", "reports no significant difference"),
        ("Zolamab reduced fatigue.", "reports no significant difference"),
        ("Zolamab worsened quality of life.", "reports an improvement"),
        ("Zolamab worsened pain.", "reports a decrease"),
    ],
)
def test_what_the_source_contradicts_or_lacks_is_a_mismatch(sentence, reason):
    claim = judged(sentence)
    assert claim.verdict == "mismatch"
    assert reason in claim.reason


def test_each_sentence_answers_to_its_own_citations():
    verdicts = {
        "- They had 77 men and 1,099 adults [PMID:1, PMID:2]": "consistent",
        "- One had 1,099 adults [PMID:1]. One had 77 men [PMID:2].": "consistent",
        "- One had 77 men [PMID:1]. One had 1,099 adults [PMID:2].": "mismatch",
        "- It had 78 men. They were followed. [PMID:2]": "mismatch",
        "| # | Size | Id |\n|-|-|-|\n| 1 | 77 men | [PMID:2] |": "consistent",
        "It had 77 men [PMID:2](https://pubmed.ncbi.nlm.nih.gov/2/).": "consistent",
        "| 4 | 77 men | [PMID:2] |": "mismatch",
    }
    assert {text: claims(text)[-1].verdict for text in verdicts} == verdicts


@pytest.mark.parametrize(
    ("abstract", "claim", "verdict"),
    [
        ("The drug was not well tolerated.", "The drug was well tolerated", "mismatch"),
        (
            "Drug and placebo arms lost 5 and 6 kg, respectively.",
            "Placebo arms lost 6",
            "consistent",
        ),
        ("Pain did not change from baseline with it.", "It reduced pain vs placebo", "consistent"),
        ("Zolamab, but not colchicine, reduced pain.", "Zolamab increased pain", "mismatch"),
        ("It gave a greater reduction in urate.", "It decreased urate vs placebo", "consistent"),
        ("Urate fell more with it than placebo.", "It increased urate vs placebo", "mismatch"),
        ("Urate was lower, but this was not significant.", "It lowered urate", "mismatch"),
        ("Urate was higher in controls (P=.01).", "Zolamab lowered urate vs placebo", "consistent"),
        ("Gout was rarer (RR 0.8, 95% CI 0.6-1.1).", "It reduced gout", "mismatch"),
        ("Gout was 9% on it vs 20% on placebo, P=.01.", "It increased gout vs placebo", "mismatch"),
        ("BMI fell with it (P=.01).", "It increased body mass index", "mismatch"),
        ("Growth [see errata] was slow.", '"Growth [in boys] was slow"', "mismatch"),
        ("At week 12 150 patients remained.", "It kept 150 patients", "consistent"),
        ("The hazard ratio was 0.70.", "Risk fell by 30%", "mismatch"),
        ("About 1.2 million people have it.", "It affects 1,200,000 people", "consistent"),
    ],
)
def test_turns_of_phrase(abstract, claim, verdict):
    record = make_record(source="pubmed", pmid="9", title="Any", abstract=abstract)
    assert claims(f"{claim} [PMID:9].", {record.id: record})[0].verdict == verdict


def test_an_id_that_a_cited_source_mentions_may_be_repeated_but_not_cited():
    assert judged("Its number is NCT00000001.").citations == ["PMID:1"]
    assert judged("It works [NCT00000001]").verdict == "unknown_source"
    assert claims("See NCT00000001.", {})[0].verdict == "unknown_source"


def test_a_mark_stands_beside_its_claim_and_inside_its_row():
    text = "It had 78 men [PMID:2]. It had 77 [PMID:2].\n\n| 79 | [PMID:2] |\n"
    assert review(text, KNOWN).text == (
        f"It had 78 men [PMID:2]. [{MARK} The source does not have 78.] It had 77 [PMID:2].\n\n"
        f"| 79 | [PMID:2] [{MARK} The source does not have 79.] |\n"
    )


PIECES = [
    *["[PMID:1]", "[PMID:2]", "[PMID:3]", "[PMID:4]", "10.1000/a|b<c>", "[NCT1]", "Zolamab", "not"],
    *["reduced", "serum urate", "than", "but", "45%", "1,099", "0,5", "twenty", "million", "P <"],
    *[" ", " ", " ", ".", ". ", "\n", "\n\n", "- ", "| ", "# ", '"', "(", ")", "[", "]", "…", "\\"],
]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=40).map("".join)


@given(texts)
def test_marks_change_nothing_else_and_are_never_doubled(text):
    once = review(text, KNOWN)
    assert without_notes(once.text) == text
    assert once.text.count(MARK) == len(once.failures)


@given(texts, texts)
def test_an_invented_id_is_marked_whatever_surrounds_it(before, after):
    assert "PMID:404" in " ".join(
        claim.reason for claim in review(f"{before} [PMID:404] {after}", KNOWN).failures
    )


def assert_extracts_pass(record):
    finding = report.Finding(record, [s for s in sentences(record.abstract) if tokens_of(s.text)])
    text = report.section("Request", [finding], [])
    assert [claim for claim in claims(text, {record.id: record}) if claim.failed] == []


@given(texts)
def test_what_the_extractive_model_quotes_is_never_flagged(abstract):
    assert_extracts_pass(make_record(source="pubmed", pmid="9", title="Any", abstract=abstract))


@needs_data
@pytest.mark.parametrize("corpus", ["duchenne_abstracts", "duchenne_treatments", "cart_trials"])
def test_nor_is_what_it_quotes_from_real_records(corpus):
    for fields in map(json.loads, (DATA / "corpora" / f"{corpus}.jsonl").read_bytes().splitlines()):
        text = fields.get("abstract") or fields["summary"]
        ids = {"pmid": fields.get("pmid"), "nct": fields.get("nct_id")}
        assert_extracts_pass(make_record(source="x", title=fields["title"], abstract=text, **ids))


@needs_data
def test_nor_from_a_full_text_a_trials_results_or_a_label():
    replies = DATA / "replies"
    study = (replies / "ctgov" / "study_full_nct04280705.json").read_bytes()
    labels = json.loads((replies / "openfda" / "label_keytruda.json").read_bytes())["results"]
    for text in (
        jats.read_full_text((replies / "pmc" / "jats_plos_article.xml").read_bytes()),
        ctgov_replies.read_page(study).items[0].abstract,
        ctgov_replies.read_results(study),
        openfda_replies.label(labels[0]).abstract,
    ):
        assert_extracts_pass(make_record(source="x", pmid="9", title="Any", abstract=text))
