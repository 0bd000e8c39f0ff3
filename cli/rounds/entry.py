"""Where the command starts.

Loading the full command line takes several times as long as a turn, so a plain question to a
running gateway goes round it. All else, and every mistake in the arguments, is `main`'s.
"""

import argparse
import os
import sys

INTERRUPTED = 130


def main() -> None:
    code = _ask_at_once(sys.argv[2:]) if sys.argv[1:2] == ["ask"] else None
    if code is not None:
        sys.exit(code)
    from rounds.main import app

    app(prog_name="rounds")


def _ask_at_once(arguments: list[str]) -> int | None:
    from rounds import asking, screen
    from rounds.stack import warm
    from rounds_contracts import limits

    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("question", nargs="*")
    parser.add_argument("--workspace", "-w", default="default")
    parser.add_argument("--reply-to")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--url")
    parser.add_argument("--key")
    try:
        given, others = parser.parse_known_args(arguments)
    except argparse.ArgumentError:
        return None
    # argparse takes an unknown option for a word if it holds a space, as in --file="a b.ris".
    others += [word for word in given.question if word.startswith("-")]
    question = " ".join(given.question)
    if others or not question.strip() or len(question) > limits.MESSAGE_CHARS:
        return None
    url, key = given.url or os.environ.get("ROUNDS_URL"), given.key or os.environ.get("ROUNDS_KEY")
    try:
        found = warm.find(given.workspace, url, key)
        return asking.ask(*found, question, given.reply_to, given.json) if found else None
    except KeyboardInterrupt:
        return INTERRUPTED
    except Exception as error:  # noqa: BLE001 - `worded` raises what it does not know
        from rounds.refusals import worded

        screen.error(worded(error))
        return 1
