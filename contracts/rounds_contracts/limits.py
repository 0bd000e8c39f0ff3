"""Input beyond one of these limits is refused, with the limit's name."""

MESSAGE_CHARS = 100_000
QUERY_CHARS = 20_000
CHECKED_CHARS = 500_000
# Of the records that a text cites. Indexed for checking, a character takes up to 100 bytes.
CITED_CHARS = 8_000_000
LOOKED_UP_IDS = 200
AGENT_FILE_BYTES = 10 * 2**20
UPLOAD_BYTES = 200 * 2**20
# Holds the longest message even if every character is sent as two \u escapes.
JSON_BODY_BYTES = 2 * 2**20
CHAT_BODY_BYTES = 32 * 2**20
# Parsed, an empty object takes 25 times its bytes, and a value's validation error 500 times.
JSON_BODY_VALUES = 20_000
CHAT_BODY_VALUES = 500_000
# An agent stores a client's tools with each message, and sends them with each model call.
CLIENT_TOOLS_BYTES = 2**20
CLIENT_RESULT_CHARS = 10_000_000
# The URL and the headers. Holds the longest query even if each character takes four % escapes.
HEAD_BYTES = 2**19
WAITING_MESSAGES = 1_000
MODEL_CALLS_PER_TURN = 25
PAGE_MESSAGES = 1_000
SEARCH_RESULTS = 100
RECORD_CHARS = 2_000_000
# As it stands in its file, with its markup and escapes.
RECORD_SOURCE_CHARS = 8 * RECORD_CHARS
# Of the library's records in one reply.
RESULT_CHARS = 16_000_000

# A request is held this long at most; then the reply is "working" and the caller asks again.
HOLD_SECONDS = 4.0
# How often a gateway repeats that a workspace has a listener.
LISTENING_SECONDS = 5.0
# A search waits for outside sources, so it alone may take this long.
SEARCH_SECONDS = 45.0
# A check may look ids up, and then read a long text.
CHECK_SECONDS = 60.0
