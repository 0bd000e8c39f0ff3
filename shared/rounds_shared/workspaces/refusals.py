"""Why a backup or a restore is refused, in the same words wherever that is noticed."""

from rounds_contracts.errors import Code, RoundsError


def damaged(reason: str) -> RoundsError:
    return RoundsError(Code.UNSUPPORTED_FILE, f"The backup is damaged: {reason}.")


def too_large(what: str, limit: int) -> RoundsError:
    size = f"{limit >> 30} GB" if limit >= 2**30 else f"{limit >> 20} MB"
    return RoundsError(Code.LIMIT_EXCEEDED, f"{what} is over the limit of {size}.")


def holds_nothing(workspace: str) -> RoundsError:
    return RoundsError(Code.NOT_FOUND, f"Workspace {workspace} holds nothing.")


def holds_data(workspace: str) -> RoundsError:
    message = (
        f"Workspace {workspace} already holds data. Restore under another name, with --workspace, "
        f"or first delete it: rounds delete --workspace {workspace}"
    )
    return RoundsError(Code.WORKSPACE_EXISTS, message, "workspace")
