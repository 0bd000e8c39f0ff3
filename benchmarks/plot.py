"""Draws turn.py's CPU figures: plot.py JSON FILE."""

import json
import sys

from matplotlib.figure import Figure

SIDES = {"Rounds": "Rounds", "sdk": "OpenAI Agents SDK", "langgraph": "LangGraph"}

if __name__ == "__main__":
    figures = json.loads(sys.argv[1])
    figure = Figure(figsize=(7, 3.4), layout="constrained")
    axes = figure.subplots()
    for place, (side, label) in enumerate(SIDES.items()):
        at = [group + 0.27 * (place - 1) for group in range(len(figures))]
        bars = axes.bar(at, [row[side] for row in figures.values()], 0.25, label=label)
        axes.bar_label(bars, fmt="%.0f")
    axes.set_xticks(range(len(figures)), [f"{int(history):,}" for history in figures])
    axes.set(xlabel="Messages of history", ylabel="CPU for a delegated turn, ms")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(sys.argv[2], dpi=110)
