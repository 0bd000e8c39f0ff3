"""What an MCP host tells its model about Rounds, over either transport."""

MCP_INSTRUCTIONS = (
    "Rounds runs lasting medical research agents. Use ask for a question; keep the citations in "
    "its answer, and pass on any warning about them. It is a research aid, not medical advice."
)
