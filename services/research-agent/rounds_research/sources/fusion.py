"""Makes one ranking of several sources' results, in which each work appears once. No I/O."""

import itertools
from collections.abc import Sequence

from rounds_contracts.records import Record
from rounds_research.records import conflict, match_keys, merged
from rounds_research.sources.query import subject_words
from rounds_shared.words import stems

# A source's vote for a record is 1 in first place, and half that this many places down.
HALF_VOTE_PLACES = 10
# A whole label mentions nearly everything, so only the start of a text shows its subject.
OPENING_CHARS = 3000


def fused(query: str, rankings: Sequence[Sequence[Record]]) -> list[Record]:
    """Reciprocal rank fusion, plus the share of the query's words in the title and the text.

    Ranks alone would put one source's poor best beside another's good best.
    """
    records, votes = _merged(rankings)
    wanted = stems(" ".join(subject_words(query)))
    if sum(map(bool, rankings)) < 2:
        return records

    def score(place: int) -> float:
        title = wanted & stems(records[place].title)
        text = title | wanted & stems(records[place].abstract[:OPENING_CHARS])
        return votes[place] + (len(title) + 2 * len(text)) / (len(wanted) or 1)

    return [records[place] for place in sorted(range(len(records)), key=score, reverse=True)]


def united(rankings: Sequence[Sequence[Record]]) -> list[Record]:
    return _merged(rankings)[0]


def _merged(rankings: Sequence[Sequence[Record]]) -> tuple[list[Record], list[float]]:
    records: list[Record] = []
    votes: list[float] = []
    places: dict[str, int] = {}
    for rank, record in itertools.chain(*map(enumerate, rankings)):
        keys, vote = match_keys(record), HALF_VOTE_PLACES / (HALF_VOTE_PLACES + rank)
        same = (places[key] for key in keys if key in places)
        place = next((p for p in same if not conflict(records[p], record)), len(records))
        if place == len(records):
            records.append(record)
            votes.append(vote)
        else:
            records[place] = merged(records[place], record)
            # Europe PMC holds all of PubMed, so a second vote is not independent of the first.
            votes[place] = max(votes[place], vote) + min(votes[place], vote) / 4
        places.update(dict.fromkeys(keys, place))
    return records, votes
