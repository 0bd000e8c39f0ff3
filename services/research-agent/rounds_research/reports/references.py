"""Records in the formats of reference managers and spreadsheets. No I/O."""

import csv
import io
import re
from collections.abc import Iterator, Sequence

from rounds_contracts.records import Record
from rounds_research import studies
from rounds_research.records import parts

_LATEX = {char: f"\\{char}" for char in "&%$#_"} | {
    # BibTeX counts braces even after a backslash, so a lone `\{` would swallow the file.
    "{": r"\textbraceleft{}",
    "}": r"\textbraceright{}",
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
}
# As PubMed writes a person: "van der Berg JM", "Smith AB Jr".
_NAME_AND_INITIALS = re.compile(r"(\S.{0,60}?) ([A-Z]{1,3})(?: (Jr|Sr|2nd|3rd))?")


def as_ris(records: Sequence[Record]) -> str:
    lines = (
        f"{tag}  - {_one_line(value)}\r\n" + "\r\n" * (tag == "ER")
        for record in records
        for tag, value in _ris_fields(record)
        if value or tag == "ER"
    )
    return "".join(lines)


def _ris_fields(record: Record) -> Iterator[tuple[str, object]]:
    yield "TY", "UNPB" if record.preprint else "JOUR" if _is_article(record) else "GEN"
    yield "ID", record.id
    yield "TI", record.title
    yield from (("AU", _person(name) or name) for name in record.authors)
    first, _, last = (record.pages or "").partition("-")
    yield from {"PY": record.year, "T2": record.journal, "PB": record.sponsor}.items()
    yield from {"VL": record.volume, "IS": record.issue, "SP": first, "EP": last}.items()
    yield from {"DO": record.doi, "C2": record.pmcid, "UR": record.url}.items()
    yield "AN", record.pmid or record.nct or record.fda
    yield "DB", "PubMed" if record.pmid else None
    yield "AB", parts(record)[0]
    marks = ["Retracted Publication"] * record.retracted + ["Preprint"] * record.preprint
    yield from (("M3", kind) for kind in dict.fromkeys([*record.publication_types, *marks]))
    yield "N1", ", ".join(studies.cautions(record))
    yield "Y2", record.retrieved and f"{record.retrieved:%Y/%m/%d}"
    yield "ER", ""


def as_bibtex(records: Sequence[Record]) -> str:
    entries, keys = [], set()
    for record in records:
        key = re.sub(r"[^A-Za-z0-9]+", "_", record.id)
        while key in keys:
            key += "_"
        keys.add(key)
        fields = "".join(
            f"  {name} = {{{v}}},\n" for name, v in _bibtex_fields(record).items() if v
        )
        entries.append(f"@{'article' if _is_article(record) else 'misc'}{{{key},\n{fields}}}\n")
    return "\n".join(entries)


def _bibtex_fields(record: Record) -> dict[str, str]:
    # Braces keep a title's capitals, and keep a group's name from being split into a person's.
    authors = (_latex(_person(name)) or f"{{{_latex(name)}}}" for name in record.authors)
    texts = {
        "journal" if _is_article(record) else "howpublished": record.journal,
        "year": record.year,
        "volume": record.volume,
        "number": record.issue,
        "pages": re.sub("-+", "--", record.pages or ""),
        "pmid": record.pmid,
        "pmcid": record.pmcid,
        "note": ", ".join(studies.cautions(record)),
    }
    # Styles print these two verbatim, so an escape would end up in the link.
    links = {"doi": record.doi, "url": record.url}
    return (
        {"title": f"{{{_latex(record.title)}}}", "author": " and ".join(authors)}
        | {name: _latex(text) for name, text in texts.items()}
        | {
            name: re.sub(r"[{}\\]", lambda c: f"%{ord(c[0]):X}", v or "")
            for name, v in links.items()
        }
    )


def as_csv(records: Sequence[Record]) -> str:
    """With a byte-order mark, without which Excel misreads UTF-8."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(_row(Record(id="", title="", source="")))
    writer.writerows(map(_cell, _row(record).values()) for record in records)
    return f"\ufeff{text.getvalue()}"


def _row(record: Record) -> dict[str, object]:
    plain = ("year", "journal", "volume", "issue", "pages", "doi", "pmid", "pmcid", "nct", "url")
    return {
        "id": record.id,
        "title": record.title,
        "authors": "; ".join(record.authors),
        **{name: getattr(record, name) for name in plain},
        "design": studies.design(record),
        "subjects": studies.species(record),
        "size": studies.size(record),
        "status": record.status,
        "preprint": "yes" if record.preprint else "no",
        "retracted": "yes" if record.retracted else "no",
        "read": record.read,
        "retrieved": record.retrieved and record.retrieved.date(),
        "abstract": parts(record)[0],
    }


def _cell(value: object) -> str:
    """A spreadsheet runs a cell that starts like a formula."""
    text = _one_line(value)
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text


def _is_article(record: Record) -> bool:
    return bool(record.journal) and not (record.nct or record.fda or record.preprint)


def _person(name: str) -> str | None:
    """As "Family, Given", which reference managers need. None for what may be a group."""
    if "," in name:
        return name
    if not (found := _NAME_AND_INITIALS.fullmatch(name)):
        return None
    return ", ".join(filter(None, [found[1], " ".join(f"{c}." for c in found[2]), found[3]]))


def _one_line(value: object) -> str:
    return "" if value is None else " ".join(str(value).split())


def _latex(value: object) -> str:
    return _one_line(value).translate(str.maketrans(_LATEX))
