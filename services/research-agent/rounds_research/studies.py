"""A study's design, subjects and size, where fixed rules can tell them from its record. No I/O."""

import re

from rounds_contracts.records import Record
from rounds_research.records import parts

ANIMAL = "animal or laboratory study"
REGISTRATION = "trial registration"

_PEOPLE = r"patients|participants|people|children|adults|boys|girls|men|women|infants|volunteers"
_ANIMALS = re.compile(r"\b(mice|mouse|murine|rats?|canine|dogs?|zebrafish|mdx)\b")
_LABORATORY = re.compile(rf"{_ANIMALS.pattern}|\b(in vitro(?! fertili)|preclinical (stud|model))")
# The first that the title or the publication types show.
_DESIGNS = {
    "notice": r"published erratum|retraction (of publication|notice)",
    "comment or letter": r"\| (comment|editorial|letter) \|",
    "study protocol": r"(study|trial|review|analysis) protocol|\bprotocol (for|of) an?\b",
    "systematic review": r"systematic[ -]review|meta-analys|cochrane database",
    "guideline": r"\| (practice )?guideline \||guidelines? (for|on)|consensus (statement|dev)",
    "review": r"\| review(-article)? \|",
    "randomised trial": r"(?<!non-)(?<!non )\brandomi[sz]ed|placebo-controlled",
    "clinical trial": r"\btrial\b|\bphase ([1-4]|i{1,3}|iv)[ab]?\b|open-label",
    "case report": r"case[ -]report",
    "case-control study": r"case-control",
    "cohort study": r"\bcohort\b",
    "observational study": r"observational|cross-sectional|retrospective",
}
_NOTICES = {"ErratumIn": "has an erratum", "ExpressionOfConcernIn": "has an expression of concern"}
_COUNTED = rf"(?<![\d.,/-])(\d{{1,3}}(?:,\d{{3}})+|\d+) (?:[a-z-]+ ){{0,2}}?(?:{_PEOPLE}|subjects)"
_TAKEN = r"(?:enrolled|recruited|included|randomi[sz]ed|randomly (?:assigned|allocated))"
# A second count in the sentence, as in "60 were assigned to A and 58 to B", may be another arm.
_ALONE = r"\b(?![^.]{0,200}\b(?:and|with|versus|vs) \(?(?:n ?= ?)?\d)"
_SIZE = re.compile(
    rf"\b(?:[Ww]e|study|trial) {_TAKEN} (?:a total of )?{_COUNTED}{_ALONE}"
    rf"|\b(?:study|trial) (?:of|involving|including) {_COUNTED}{_ALONE}"
    rf"|total(?: of|,) {_COUNTED}\b(?:(?!and \d|\d were)[^.]){{0,100}}? were {_TAKEN}"
    rf"|(?:^|(?<=[.:] )){_COUNTED}{_ALONE}(?:(?!\d were)[^.]){{0,100}}? were {_TAKEN}",
    re.MULTILINE,
)


def described(record: Record) -> Record:
    return record.model_copy(update={"design": design(record), "species": species(record)})


def design(record: Record) -> str | None:
    if record.nct:
        phases = "/".join(p[-1] for p in record.phases if p != "NA")
        kinds = [kind for kind in record.publication_types if kind != "interventional"]
        return ", ".join(filter(None, [REGISTRATION, phases and f"phase {phases}", *kinds]))
    if record.fda:
        return record.publication_types[0].lower()
    types = " | ".join(["", *record.publication_types, ""])
    shown = f"{record.title} {record.journal or ''} {types}".lower()
    found = next((name for name, sign in _DESIGNS.items() if re.search(sign, shown)), None)
    if found in ("notice", "comment or letter", "systematic review", "review"):
        return found
    if species(record) == "animal" or (_in_laboratory(record) and record.species != "human"):
        return ANIMAL
    return found or ("review" if re.search(r"\breview\b", shown) else None)


def species(record: Record) -> str | None:
    """From MeSH if the record is indexed, and otherwise from its words."""
    if record.species or record.fda:
        return record.species
    for text in (record.title.lower(), _opening(record)):
        shown = {"human": re.search(rf"\b({_PEOPLE})\b", text), "animal": _ANIMALS.search(text)}
        if kinds := [kind for kind, found in shown.items() if found]:
            return " and ".join(kinds)
    return None


def size(record: Record) -> int | None:
    """A trial's enrolment, or the one count of participants that an abstract plainly gives."""
    if record.nct or record.fda:
        return record.enrollment
    if design(record) in ("systematic review", "review", "guideline"):
        return None  # Their counts are those of the studies that they discuss.
    counts = {int("".join(found).replace(",", "")) for found in _SIZE.findall(parts(record)[0])}
    return counts.pop() if len(counts) == 1 else None


def cautions(record: Record) -> list[str]:
    """What a reader must know before relying on it."""
    notes = ["RETRACTED"] * record.retracted + ["preprint"] * record.preprint
    notes += dict.fromkeys(_NOTICES[n.type] for n in record.notices if n.type in _NOTICES)
    notes += [record.status.replace("_", " ").lower()] if record.status else []
    return notes + ["no results posted"] * (record.has_results is False)


def _in_laboratory(record: Record) -> bool:
    text = f"{record.title.lower()} {_opening(record)}"
    return bool(_LABORATORY.search(text)) and not re.search(rf"\b({_PEOPLE})\b", text)


def _opening(record: Record) -> str:
    return (parts(record)[0] or record.abstract)[:5000].lower()
