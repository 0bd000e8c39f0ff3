"""A scripted Europe PMC, ClinicalTrials.gov and openFDA. Their records are model-written."""

from collections import defaultdict, deque

from aiohttp import web

from tests.support.model import Gate

ALL = "library,pubmed,europepmc,ctgov,openfda"
SET_ID = "0a1b2c3d-0000-4000-8000-00000000abcd"


def paper(name, title, abstract="", **more):
    """`name` is a PMID, or a preprint's id."""
    is_preprint = str(name).startswith("PPR")
    ids = {"source": "PPR", "doi": f"10.1000/{name}"} if is_preprint else {"pmid": str(name)}
    fields = {"id": str(name), "source": "MED", "title": title, "abstractText": abstract}
    return fields | {"pubYear": "2025", "authorString": "Li B, Wu C."} | ids | more


def trial(number, title, summary="", status="RECRUITING", results=None):
    protocol = {
        "identificationModule": {"nctId": f"NCT{number:08}", "briefTitle": title},
        "statusModule": {"overallStatus": status, "startDateStruct": {"date": "2023-04"}},
        "descriptionModule": {"briefSummary": summary},
        "designModule": {
            "studyType": "INTERVENTIONAL",
            "phases": ["PHASE3"],
            "designInfo": {"allocation": "RANDOMIZED"},
            "enrollmentInfo": {"count": 1200, "type": "ESTIMATED"},
        },
        "eligibilityModule": {"eligibilityCriteria": "Inclusion:\n\n* Gout improved on treatment."},
        "outcomesModule": {"primaryOutcomes": [{"measure": "Flares", "timeFrame": "1 year"}]},
    }
    return {"protocolSection": protocol, "hasResults": bool(results), "resultsSection": results}


def label(brand="ZORBA", set_id=SET_ID, **sections):
    names = {"brand_name": [brand], "generic_name": ["ZORBAMAB"]}
    texts = {name: [text] for name, text in sections.items()}
    return {"set_id": set_id, "effective_time": "20240131", "openfda": names, **texts}


def approval():
    product = {"brand_name": "ZORBA", "active_ingredients": [{"name": "Z", "strength": "5MG"}]}
    original = {"submission_type": "ORIG", "submission_number": "1", "submission_status": "AP"}
    submissions = [original | {"submission_status_date": "20190301"}]
    return {"application_number": "BLA000001", "products": [product], "submissions": submissions}


class ScriptedSources:
    """Every search finds all of a source's records, two to a page, each paging in its own way."""

    url = None

    def __init__(self):
        self.papers, self.trials, self.labels, self.approvals, self.articles = [], [], [], [], {}
        self.requests, self.upcoming = defaultdict(list), defaultdict(deque)

    @property
    def settings(self):
        return {f"{name}_url": f"{self.url}/{name}" for name in ("europepmc", "ctgov", "openfda")}

    async def handle(self, request):
        _, source, path = request.path.split("/", 2)
        fields = {**request.query, **await request.post()}
        self.requests[source].append({"path": path, **fields})
        special = self.upcoming[source].popleft() if self.upcoming[source] else None
        if isinstance(special, Gate):
            await special.hold()
        elif special is not None:
            return special
        return getattr(self, f"_{source}")(path, fields)

    def _europepmc(self, path, fields):
        if path.endswith("/fullTextXML"):
            article = self.articles.get(path.partition("/")[0])
            return web.Response(text=article, status=200 if article else 404)
        start = int(fields["cursorMark"].strip("*+=") or 0)
        page = {"result": self.papers[start : start + 2]}
        more = {"nextCursorMark": f"+{start + 2}=="} if self.papers[start + 2 :] else {}
        return web.json_response({"hitCount": len(self.papers), "resultList": page, **more})

    def _ctgov(self, path, fields):
        wanted = ["protocolSection", "hasResults"]
        wanted += ["resultsSection"] * ("ResultsSection" in fields["fields"])
        studies = [{name: study[name] for name in wanted} for study in self.trials]
        if nct := path.partition("/")[2]:
            found = [study for study in studies if nct in str(study)]
            return web.json_response(found[0]) if found else web.Response(status=404)
        start = int(fields.get("pageToken", 0))
        reply = {"studies": studies[start : start + 2]}
        reply |= {} if start else {"totalCount": len(studies)}
        more = {"nextPageToken": str(start + 2)} if studies[start + 2 :] else {}
        return web.json_response(reply | more)

    def _openfda(self, path, fields):
        found = {"drug/label.json": self.labels, "drug/drugsfda.json": self.approvals}[path]
        if not found:
            return web.json_response({"error": {"code": "NOT_FOUND"}}, status=404)
        start, meta = int(fields.get("skip", 0)), {"results": {"total": len(found)}}
        return web.json_response({"meta": meta, "results": found[start : start + 2]})


GROUPS = [{"id": "A", "title": "Placebo"}, {"id": "B", "title": "Zorbamab"}]
VALUES = [
    {"groupId": "A", "value": "15", "lowerLimit": "13", "upperLimit": "18"},
    {"groupId": "B", "value": "10", "spread": "2"},
]
ANALYSIS = {
    "groupIds": ["A", "B"],
    "pValue": "0.01",
    "paramType": "Hazard Ratio",
    "paramValue": "1.3",
}
OUTCOME = {
    "type": "PRIMARY",
    "title": "Recovery",
    "paramType": "MEDIAN",
    "unitOfMeasure": "Days",
    "groups": GROUPS,
    "denoms": [{"units": "Participants", "counts": [{"groupId": "A", "value": "50"}]}],
    "classes": [{"categories": [{"measurements": VALUES}]}],
    "analyses": [ANALYSIS],
}
STARTED = {"type": "STARTED", "achievements": [{"groupId": "B", "numSubjects": "51"}]}
RASH = {"term": "Rash", "stats": [{"groupId": "B", "numAffected": 0, "numAtRisk": 51}]}
RESULTS = {
    "participantFlowModule": {"groups": GROUPS, "periods": [{"milestones": [STARTED]}]},
    "outcomeMeasuresModule": {"outcomeMeasures": [OUTCOME]},
    "adverseEventsModule": {"eventGroups": GROUPS, "seriousEvents": [RASH]},
}
ARTICLE = """<article><front><article-meta><abstract>Short.</abstract></article-meta></front><body>
<sec><title>Methods</title><p>{methods}</p></sec>
<sec><title>Results</title><sec><title>Flares</title>
<p>Flares fell in 2019.<sup><xref ref-type="bibr">12</xref></sup> Urate was 10<sup>3</sup>.
<table-wrap><label>Table 1</label><caption><p>Flares</p></caption>
<table><tr><td>Placebo</td><td>12</td><td>40</td></tr></table></table-wrap></p></sec></sec>
</body><back><ref-list><ref>Another paper, PMID 999</ref></ref-list></back></article>"""
