"""What `rounds check` shows, against a running gateway."""

import json

import pytest

from rounds_contracts import limits


@pytest.fixture
async def draft(stack, rounds, tmp_path):
    api = await stack.start()
    rounds.settings["url"] = api.url
    await api.upload(json.dumps({"pmid": 1, "title": "A trial", "abstract": "It had 120 boys."}))
    return tmp_path / "draft.md"


async def test_a_failure_is_shown_with_its_line_and_fails_the_command(rounds, draft):
    draft.write_bytes("# Notes\r\n\r\nIt had 210 boys [PMID:1].\r\n".encode("utf-16"))
    assert (await rounds("check", draft, code=1)).out == (
        f"{draft}:3: mismatch: The source has 120 where this has 210.\n"
        "  Claim: It had 210 boys [PMID:1].\n  Source: It had 120 boys.\n\nClaims: 1 mismatch.\n"
    )


async def test_a_text_passes_if_nothing_fails_and_says_if_nothing_was_checked(rounds, draft):
    draft.write_bytes("\u201cIt had 120 boys\u201d [PMID:1].".encode("windows-1252"))
    assert (
        json.loads((await rounds("check", "--json", draft)).out)["claims"][0]["verdict"] == "quoted"
    )
    draft.write_text("It had 210 boys (Li 2019).")
    assert (await rounds("check", draft)).out.startswith("Nothing was checked")


@pytest.mark.parametrize(
    ("content", "error"),
    [
        (b"PK\x03\x04\0\0", "is not Markdown or plain text"),
        (b"", "is empty"),
        (b"a" * (limits.CHECKED_CHARS + 1), "over the limit of 500,000 characters"),
    ],
    ids=["docx", "empty", "long"],
)
async def test_a_file_that_cannot_be_checked_is_refused(rounds, tmp_path, content, error):
    (tmp_path / "draft").write_bytes(content)
    assert error in (await rounds("check", tmp_path / "draft", code=1)).err
