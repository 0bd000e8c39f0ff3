"""A scripted PubMed."""

import time
from collections import deque
from xml.sax.saxutils import escape

from aiohttp import web

from tests.support.model import Gate


def article(pmid, title, abstract="", kind="Journal Article"):
    return f"""<PubmedArticle><MedlineCitation><PMID>{pmid}</PMID><Article>
        <Journal><JournalIssue><PubDate><Year>2024</Year></PubDate></JournalIssue></Journal>
        <ArticleTitle>{escape(title)}</ArticleTitle>
        <Abstract><AbstractText>{escape(abstract)}</AbstractText></Abstract>
        <PublicationTypeList><PublicationType>{kind}</PublicationType></PublicationTypeList>
        </Article></MedlineCitation></PubmedArticle>"""


class ScriptedPubMed:
    """Every search finds all of `articles`. What is in `upcoming` takes the next requests."""

    url = None

    def __init__(self):
        self.articles, self.dropped, self.requests, self.upcoming = {}, [], [], deque()

    def add(self, pmid, *details, **options):
        self.articles[str(pmid)] = article(pmid, *details, **options)

    async def handle(self, request):
        fields = {**request.query, **await request.post()}
        self.requests.append({"at": time.monotonic(), "method": request.method, **fields})
        special = self.upcoming.popleft() if self.upcoming else None
        if isinstance(special, Gate):
            await special.hold()
        elif special is not None:
            return special
        if request.path == "/esearch.fcgi":
            result = {
                "count": str(len(self.articles)),
                "idlist": list(self.articles)[: int(fields["retmax"])],
                "errorlist": {"phrasesnotfound": self.dropped},
            }
            return web.json_response({"esearchresult": result})
        found = "".join(self.articles.get(pmid, "") for pmid in fields["id"].split(","))
        return web.Response(text=f"<PubmedArticleSet>{found}</PubmedArticleSet>")
