"""How the extractive model reads requests and abstracts. All the texts are model-written."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rounds_contracts.agents import AgentSummary
from rounds_interaction.extractive import Asked, choose
from rounds_research.extractive.ranking import design_of, need_of, relevant
from rounds_research.extractive.sentences import best_sentences, sentences
from rounds_research.records import make_record
from rounds_research.studies import ANIMAL
from rounds_shared.models.topics import topic_of

AGENTS = [
    AgentSummary(id=name, name=name, description=about, message_count=0)
    for name, about in [
        ("dmd", "Duchenne muscular dystrophy"),
        ("t1", "type 1 diabetes"),
        ("hb", "Hepatitis B"),
    ]
]
RECENT = [Asked("t1", "Teplizumab delayed onset."), Asked("dmd", "Eteplirsen made dystrophin.")]


def paper(title, abstract=""):
    return make_record(source="library", title=title, abstract=abstract)


@pytest.mark.parametrize(
    ("request_", "agent"),
    [
        ("Research Duchenne muscular dystrophy diagnosis", "dmd"),
        ("Is vamorolone safe in Duchenne?", "dmd"),
        ("Any new DMD trials?", "dmd"),
        ("Is eteplirsen effective?", "dmd"),
        ("What about children?", "t1"),
        ("What are the side effects?", "t1"),
        ("Research Becker muscular dystrophy", None),
        ("Treatments for type 2 diabetes", None),
        ("Research teplizumab", None),
        ("Is Hepatitis C curable?", None),
    ],
)
def test_a_request_goes_to_the_agent_of_its_topic(request_, agent):
    assert choose(topic_of(request_), AGENTS, RECENT) == agent


@pytest.mark.parametrize(
    ("request_", "subject"),
    [
        ("What is the latest on Crohn's disease?", ("Crohn", "disease")),
        ("A review of vitamin A in ALL", ("vitamin", "A", "ALL")),
        ("WHAT IS GOUT", ("GOUT",)),
        ("Side effects of CAR-T", ("CAR-T",)),
    ],
)
def test_the_subject_is_the_request_without_its_framing(request_, subject):
    assert topic_of(request_).subject == subject


def test_a_failed_trial_is_not_quoted_for_its_silver_lining_alone():
    conclusion = "The study missed its primary endpoint. However, zorbamab may slow gout."
    record = paper(
        "Zorbamab for gout", f"METHODS: We gave it to 40 adults. CONCLUSION: {conclusion}"
    )
    [best] = best_sentences(record, need_of("Research gout", ""), 1)
    assert best.text == conclusion


def test_a_word_is_found_in_a_compound_but_not_in_its_opposite():
    records = [paper("Corticosteroids for gout"), paper("Nonsteroidal drugs for gout")]
    assert relevant(records, need_of("What about steroids?", "gout")) == records[:1]


def test_an_animal_study_is_known_by_its_abstract_unless_it_has_patients():
    assert design_of(paper("A new drug", "Treated mice lived longer."))[0] == ANIMAL
    assert design_of(paper("A new drug", "After work in mice, we treated 9 patients."))[0] != ANIMAL


def test_sentences_do_not_end_at_abbreviations_or_keep_their_labels():
    text = "Objective Drug vs. Placebo, e.g. Saline. RESULTS: It fell by 1.5 mg. Pain did too."
    assert [(s.section, s.text) for s in sentences(text)] == [
        ("objective", "Drug vs. Placebo, e.g. Saline."),
        ("results", "It fell by 1.5 mg."),
        ("results", "Pain did too."),
    ]


@pytest.mark.parametrize(
    ("text", "quoted"),
    [
        ("Do not give: aspirin with warfarin.", "Do not give: aspirin with warfarin."),
        ("NOT FOR PATIENTS: over 80.", "NOT FOR PATIENTS: over 80."),
        ("## Avoid\n\n- Warfarin. At all.\n- Aspirin", "Avoid - Warfarin. At all. - Aspirin"),
        ("Main results: It fell.", "It fell."),
    ],
)
def test_a_quotation_keeps_the_words_that_give_it_its_meaning(text, quoted):
    assert [sentence.text for sentence in sentences(text)] == [quoted]


@given(st.lists(st.sampled_from(["It", "RESULTS:", "fell.", "However,", "vs.", "Go", "\n", "1."])))
def test_every_sentence_stands_in_its_source_word_for_word(pieces):
    text = " ".join(pieces)
    assert all(sentence.text in " ".join(text.split()) for sentence in sentences(text))
