"""Reads ClinicalTrials.gov's studies, any of whose modules can be absent. No I/O."""

import json
from collections.abc import Iterator
from typing import Any

from rounds_contracts.records import Record
from rounds_research.records import make_record
from rounds_research.sources.base import Page, joined, labelled

Json = dict[str, Any]
Section = tuple[str, object]


def read_page(body: bytes) -> Page[Record]:
    reply = json.loads(body)
    records = [_record(study) for study in _studies(reply)]
    return Page(reply.get("totalCount"), records, reply.get("nextPageToken"))


def read_results(body: bytes) -> str:
    """The first study's posted results, with each value beside its group and unit."""
    results = _studies(json.loads(body))[0].get("resultsSection", {})
    outcomes = results.get("outcomeMeasuresModule", {}).get("outcomeMeasures", [])
    return labelled(
        *_flow(results.get("participantFlowModule", {})),
        *(section for outcome in outcomes for section in _outcome(outcome)),
        *_adverse_events(results.get("adverseEventsModule", {})),
        ("LIMITATIONS", _at(results, "moreInfoModule.limitationsAndCaveats.description")),
    )


def _studies(reply: Json) -> list[Json]:
    """A study that was asked for by its id comes with no list around it."""
    return [reply] if "protocolSection" in reply else list(reply["studies"])


def _at(tree: Any, path: str) -> Any:
    for name in path.split("."):
        tree = (tree or {}).get(name)
    return tree


def _words(code: str | None) -> str:
    return (code or "").replace("_", " ").lower()


def _record(study: Json) -> Record:
    protocol = study["protocolSection"]
    names, design = protocol["identificationModule"], protocol.get("designModule", {})
    start = _at(protocol, "statusModule.startDateStruct.date")
    sites = _at(protocol, "contactsLocationsModule.locations") or []
    kinds = (design.get("studyType"), _at(design, "designInfo.allocation"))
    return make_record(
        source="ctgov",
        nct=names["nctId"],
        title=names.get("briefTitle") or names.get("officialTitle") or names["nctId"],
        abstract=labelled(*_registration(protocol, study.get("hasResults"))),
        journal="ClinicalTrials.gov",
        year=start[:4] if start else None,
        species="human",
        publication_types=[_words(kind) for kind in kinds if kind and kind != "NA"],
        status=_at(protocol, "statusModule.overallStatus"),
        phases=design.get("phases", []),
        enrollment=_at(design, "enrollmentInfo.count"),
        has_results=study.get("hasResults"),
        age_groups=_at(protocol, "eligibilityModule.stdAges") or [],
        countries=sorted({site["country"] for site in sites if site.get("country")}),
        sponsor=_at(protocol, "sponsorCollaboratorsModule.leadSponsor.name"),
        updated=_at(protocol, "statusModule.lastUpdatePostDateStruct.date"),
    )


def _registration(protocol: Json, has_results: bool | None) -> Iterator[Section]:
    status, design, eligible = (
        protocol.get(f"{name}Module", {}) for name in ("status", "design", "eligibility")
    )
    yield "SUMMARY", _at(protocol, "descriptionModule.briefSummary")
    posted = {True: "results posted", False: "no results posted", None: None}[has_results]
    yield "STATUS", joined(_words(status.get("overallStatus")), posted)
    yield "WHY STOPPED", status.get("whyStopped")
    phases = (p.replace("PHASE", "PHASE ") for p in design.get("phases", []) if p != "NA")
    masking = _words(_at(design, "designInfo.maskingInfo.masking"))
    allocation = _at(design, "designInfo.allocation")
    kinds = (design.get("studyType"), *phases, None if allocation == "NA" else allocation)
    yield "DESIGN", joined(*map(_words, kinds), masking and f"masking: {masking}")
    if (count := _at(design, "enrollmentInfo.count")) is not None:
        yield (
            "ENROLMENT",
            joined(f"{count} participants", _words(_at(design, "enrollmentInfo.type"))),
        )
    for label, name in (("START", "startDateStruct"), ("COMPLETION", "completionDateStruct")):
        date = status.get(name, {})
        yield label, joined(date.get("date"), _words(date.get("type")))
    yield "CONDITIONS", joined(*_at(protocol, "conditionsModule.conditions") or [], by="; ")
    for given in _at(protocol, "armsInterventionsModule.interventions") or []:
        yield "INTERVENTION", joined(given.get("name"), given.get("description"), by=". ")
    yield "MINIMUM AGE", eligible.get("minimumAge")
    yield "MAXIMUM AGE", eligible.get("maximumAge")
    yield "SEX", _words(eligible.get("sex"))
    yield "ELIGIBILITY", eligible.get("eligibilityCriteria")
    for rank in ("primary", "secondary"):
        for outcome in _at(protocol, f"outcomesModule.{rank}Outcomes") or []:
            planned = joined(outcome.get("measure"), outcome.get("timeFrame"), by="; ")
            yield f"PLANNED {rank.upper()} OUTCOME", planned


def _titles(groups: list[Json]) -> dict[str, str]:
    return {group["id"]: group.get("title") or group["id"] for group in groups}


def _by_group(rows: list[Json], titles: dict[str, str], field: str) -> str:
    return joined(*(f"{titles.get(row['groupId'])} {row.get(field)}" for row in rows), by="; ")


def _flow(flow: Json) -> Iterator[Section]:
    titles = _titles(flow.get("groups", []))
    for period in flow.get("periods", []):
        for step in period.get("milestones", []):
            counts = _by_group(step.get("achievements", []), titles, "numSubjects")
            yield (
                "PARTICIPANTS",
                f"{joined(period.get('title'), _words(step.get('type')))}: {counts}.",
            )


def _outcome(outcome: Json) -> Iterator[Section]:
    label = joined("RESULTS", outcome.get("type", "").replace("_", " "), by=", ")
    titles = _titles(outcome.get("groups", []))
    about = (
        _words(outcome.get("paramType")),
        outcome.get("unitOfMeasure"),
        outcome.get("timeFrame"),
    )
    name = f"{outcome.get('title')} ({joined(*about, by='; ')})"
    for counted in outcome.get("denoms", []):
        counts = _by_group(counted.get("counts", []), titles, "value")
        yield label, f"{outcome.get('title')}, {_words(counted.get('units'))} analysed: {counts}."
    for row in outcome.get("classes", []):
        for category in row.get("categories", []):
            values = (
                f"{titles.get(value['groupId'])} {_value(value, outcome.get('dispersionType'))}"
                for value in category.get("measurements", [])
            )
            what = joined(name, row.get("title"), category.get("title"))
            yield label, f"{what}: {joined(*values, by='; ')}."
    for analysis in outcome.get("analyses", []):
        groups = joined(*map(titles.get, analysis.get("groupIds", [])), by=" and ")
        what = joined(outcome.get("title"), groups, analysis.get("groupDescription"))
        yield label, f"{what}: {_analysis(analysis)}."


def _value(value: Json, dispersion: str | None) -> str:
    spread = value.get("spread") or joined(
        value.get("lowerLimit"), value.get("upperLimit"), by=" to "
    )
    return joined(value.get("value"), spread and f"({joined(dispersion, spread, by=' ')})", by=" ")


def _analysis(analysis: Json) -> str:
    limits = joined(analysis.get("ciLowerLimit"), analysis.get("ciUpperLimit"), by=" to ")
    level, p = analysis.get("ciPctValue"), analysis.get("pValue")
    return joined(
        joined(analysis.get("paramType"), analysis.get("paramValue"), by=" "),
        limits and joined(level and f"{level}%", "CI", limits, by=" "),
        p and (f"p{p}" if p[0] in "<>=" else f"p={p}"),
        analysis.get("statisticalMethod"),
    )


def _adverse_events(events: Json) -> Iterator[Section]:
    groups = events.get("eventGroups", [])
    titles = _titles(groups)
    for kind, label in (("deaths", "DEATHS"), ("serious", "SERIOUS ADVERSE EVENTS")):
        totals = [(g["id"], g.get(f"{kind}NumAffected"), g.get(f"{kind}NumAtRisk")) for g in groups]
        yield label, _affected(totals, titles)
    for kind in ("serious", "other"):
        for event in events.get(f"{kind}Events", []):
            stats = event.get("stats", [])
            counts = [(s["groupId"], s.get("numAffected"), s.get("numAtRisk")) for s in stats]
            yield (
                f"{kind.upper()} ADVERSE EVENTS",
                f"{event.get('term')}: {_affected(counts, titles)}",
            )


def _affected(counts: list[tuple[str, int | None, int | None]], titles: dict[str, str]) -> str:
    shares = [f"{titles.get(group)} {n} of {of}" for group, n, of in counts if n is not None and of]
    return f"{'; '.join(shares)}." if shares else ""
