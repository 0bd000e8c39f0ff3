"""A ClinicalTrials.gov that pages, finds by id, and honours a date filter."""

import re

from aiohttp import web

from tests.support.model import Gate


def study(nct_id, title="A trial", status="RECRUITING", phase="PHASE1", **more):
    dates = {"lastUpdatePostDateStruct": {"date": more.get("last_update_posted", "2020-01-01")}}
    protocol = {
        "identificationModule": {"nctId": nct_id, "briefTitle": title},
        "statusModule": {"overallStatus": status, "whyStopped": more.get("why"), **dates},
        "descriptionModule": {"briefSummary": more.get("summary", "A summary.")},
        "designModule": {
            "phases": re.findall(r"\w+", phase or ""),
            "enrollmentInfo": {"count": more.get("enrollment")},
        },
        "eligibilityModule": {"stdAges": more.get("ages", ["ADULT"])},
        "contactsLocationsModule": {"locations": [{"country": more.get("country", "France")}]},
    }
    return {"protocolSection": protocol, "hasResults": more.get("results", False)}


class Registry:
    url = None

    def __init__(self):
        self.trials, self.unlisted, self.failing, self.gate = {}, set(), False, None

    def set(self, nct_id, **fields):
        self.trials[nct_id] = self.trials.get(nct_id, {}) | fields

    async def handle(self, request):
        if isinstance(self.gate, Gate):
            await self.gate.hold()
        if self.failing:
            return web.Response(status=403)
        query = request.query
        if nct := request.path.partition("/studies/")[2]:
            return web.json_response(study(nct, **self.trials[nct]))
        ids = [nct for nct in self.trials if nct not in self.unlisted]
        if "filter.ids" in query:
            ids = query["filter.ids"].split(",")
        if since := re.search(r"RANGE\[([\d-]+)", " ".join(query.values())):
            ids = [nct for nct in ids if self.trials[nct].get("last_update_posted", "") >= since[1]]
        start = int(query.get("pageToken", 0))
        end = start + min(int(query["pageSize"]), 100)
        page = {"studies": [study(nct, **self.trials[nct]) for nct in ids[start:end]]}
        more = {"nextPageToken": str(end)} if ids[end:] else {}
        return web.json_response(page | more | ({} if start else {"totalCount": len(ids)}))
