"""Reads openFDA's labels and approvals. No I/O."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from rounds_contracts.records import Record
from rounds_research.records import make_record
from rounds_research.sources.base import Page, joined, labelled
from rounds_research.sources.endpoint import reported

Json = dict[str, Any]

# What a clinician looks for first. The other sections follow in the label's own order.
_FIRST = (
    "boxed_warning",
    "indications_and_usage",
    "dosage_and_administration",
    "contraindications",
    "warnings_and_cautions",
    "warnings",
    "adverse_reactions",
    "drug_interactions",
)
# A section's own text already holds the words of its tables, which come again as HTML.
_NOT_TEXT = re.compile(r".*_table|spl_product_data_elements|package_label_principal_display_panel")
_STATUS = {"AP": "approved", "TA": "tentatively approved"}
_SUBMISSION = {"ORIG": "Original application", "SUPPL": "Supplement"}


def read_page(read: Callable[[Json], Record], skipped: int, body: bytes) -> Page[Record]:
    reply = json.loads(body)
    if error := reply.get("error"):
        if error.get("code") == "NOT_FOUND":
            return Page(0, [], None)
        raise reported(error.get("message") or error.get("code"), passing=False)
    total, records = int(reply["meta"]["results"]["total"]), list(map(read, reply["results"]))
    end = skipped + len(records)
    return Page(total, records, str(end) if end < total else None)


def label(result: Json) -> Record:
    names = result.get("openfda", {})
    brand, generic, maker = (
        joined(*names.get(f"{kind}_name", [])) for kind in ("brand", "generic", "manufacturer")
    )
    unnamed = joined(*result.get("spl_product_data_elements", []))[:80] or "Unnamed product"
    sections = [
        (name.replace("_", " ").upper(), joined(*result[name], by=" "))
        for name in dict.fromkeys([*_FIRST, *result])
        if isinstance(result.get(name), list) and not _NOT_TEXT.fullmatch(name)
    ]
    effective = _date(result.get("effective_time"))
    return make_record(
        source="openfda",
        fda=result["set_id"].lower(),
        title=f"{_name(brand, generic) or unnamed}: drug label",
        abstract=labelled(*sections, ("APPLICATION", joined(*names.get("application_number", [])))),
        full_text_at=0,
        journal="FDA drug labels",
        year=effective[:4] if effective else None,
        updated=effective,
        sponsor=maker or None,
        publication_types=["Drug label"],
    )


def applications_of(drug_label: Record) -> list[str]:
    """A drug sold under a monograph has none."""
    section, _, numbers = drug_label.abstract.rpartition("\n")[2].partition(": ")
    return re.findall(r"(?:A?NDA|BLA)\d+", numbers) if section == "APPLICATION" else []


def approval(result: Json) -> Record:
    number, products = result["application_number"].upper(), result.get("products", [])
    brands = dict.fromkeys(product.get("brand_name") for product in products)
    drugs = dict.fromkeys(i.get("name") for p in products for i in p.get("active_ingredients", []))
    submissions = sorted(result.get("submissions", []), key=lambda one: _decided(one) or "")
    first = next((_decided(s) for s in submissions if s.get("submission_type") == "ORIG"), None)
    return make_record(
        source="openfda",
        fda=number,
        title=joined(_name(joined(*brands), joined(*drugs)), f"FDA application {number}", by=": "),
        abstract=labelled(*_history(submissions), *_products(products)),
        full_text_at=0,
        journal="Drugs@FDA",
        year=first[:4] if first else None,
        updated=_decided(submissions[-1]) if submissions else None,
        sponsor=result.get("sponsor_name"),
        publication_types=["Drug application"],
    )


def _name(brand: str, generic: str) -> str:
    return (
        f"{brand} ({generic})"
        if brand and generic.lower() not in ("", brand.lower())
        else brand or generic
    )


def _history(submissions: list[Json]) -> Iterator[tuple[str, str]]:
    for one in submissions:
        kind, status = one.get("submission_type", ""), one.get("submission_status", "")
        what = joined(_SUBMISSION.get(kind, kind), one.get("submission_number"), by=" ")
        decision = joined(_STATUS.get(status, status), _decided(one), by=" on ")
        yield (
            "SUBMISSION",
            f"{joined(what, one.get('submission_class_code_description'), decision)}.",
        )


def _products(products: list[Json]) -> Iterator[tuple[str, str]]:
    for product in products:
        given = product.get("active_ingredients", [])
        drugs = (joined(one.get("name"), one.get("strength"), by=" ") for one in given)
        facts = map(product.get, ("dosage_form", "route", "marketing_status"))
        yield "PRODUCT", f"{joined(product.get('brand_name'), *drugs, *facts)}."


def _decided(submission: Json) -> str | None:
    return _date(submission.get("submission_status_date"))


def _date(digits: str | None) -> str | None:
    return f"{digits[:4]}-{digits[4:6]}-{digits[6:8]}" if digits else None
