"""Gives a request's URL and headers one limit, which holds the longest search query.

On its own, uvicorn keeps headers of any length in memory, and refuses a URL of over 64 KB.
"""

import json

from starlette.exceptions import HTTPException
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from rounds_contracts import limits
from rounds_gateway.errors import error_body


class LimitedHeads(HttpToolsProtocol):
    _head_bytes: int | None = None
    """Unset unless a head is being read."""

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._head_bytes = 0

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        # The query needs no parsing here. The application starts only after this returns.
        self.url, _, query = self.url.partition(b"#")[0].partition(b"?")
        super().on_headers_complete()
        self.scope["query_string"] = query

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self._head_bytes is not None and not self.transport.is_closing():
            self._head_bytes += len(data)
            if self._head_bytes > limits.HEAD_BYTES:
                self._refuse()

    def _refuse(self) -> None:
        message = f"The URL and headers are over the limit of {limits.HEAD_BYTES >> 10} KB."
        body = json.dumps(error_body(HTTPException(413, message))).encode()
        head = b"content-type: application/json\r\ncontent-length: %d\r\n" % len(body)
        self.transport.write(b"%b%bconnection: close\r\n\r\n%b" % (STATUS_LINE[413], head, body))
        self.transport.close()
