"""The state diagram. States lie on an ellipse, so that an arrow need not pass through a third state."""

import numpy as np
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch

from calreport import formatting as fmt
from calreport.report.elements import Figure
from calreport.report.figures.canvas import GREY, WIDTH, Canvas, Style, height_of
from calreport.report.view import HIDDEN, Reader

#: With more states, or longer names, the table of transitions is easier to read.
MAX_STATES, MAX_NAME = 8, 60


def state_diagram(reader: Reader) -> list[Figure]:
    states = reader.results.states
    moves = {
        (each.row, each.column or ""): HIDDEN if each.value is None else fmt.count(each.value)
        for each in reader.results.tallies
        if each.table == "transitions"
    }
    if len(states) > MAX_STATES or max(map(len, states)) > MAX_NAME:
        return []

    def draw(style: Style) -> Canvas:
        labels = {name: style.wrap(name, 1.2) for name in states}
        halves = {
            name: np.array([max(0.4, style.measure(label) / 2 + 0.08), height_of(label) / 2 + 0.08])
            for name, label in labels.items()
        }
        tallest = max(half[1] for half in halves.values())
        rise = {2: 0.0, 3: 0.5, 4: 0.8}.get(len(states), 1.25)
        canvas = Canvas(style, 2 * (rise + tallest) + 0.2)
        centres = dict(
            zip(
                states,
                _positions(len(states)) * [1.8 if len(states) < 5 else 2.55, rise] + [WIDTH / 2, canvas.height / 2],
                strict=True,
            )
        )
        axes = canvas.panel(0, 0, WIDTH, canvas.height, (0, WIDTH), (canvas.height, 0)).axes
        for name, centre in centres.items():
            fill = style.band if name in reader.results.absorbing else "white"
            corner, size = centre - halves[name], 2 * halves[name]
            axes.add_patch(
                FancyBboxPatch(
                    tuple(corner),
                    size[0],
                    size[1],
                    boxstyle="round,pad=0,rounding_size=0.05",
                    facecolor=fill,
                    edgecolor=style.accent,
                    linewidth=0.9,
                    zorder=3,
                )
            )
            canvas.text(centre[0], centre[1], labels[name], "center", bold=True)
        arrows = {}
        for source, target in moves:
            along = (centres[target] - centres[source]) / np.linalg.norm(centres[target] - centres[source])
            aside = np.array([-along[1], along[0]]) * (0.09 if (target, source) in moves else 0.0)
            start, end = (
                centres[name] + aside + sign * along * ((halves[name] + 0.03) / np.maximum(np.abs(along), 1e-9)).min()
                for name, sign in ((source, 1), (target, -1))
            )
            arrows[source, target] = np.linspace(start, end, 41)
            axes.add_patch(
                FancyArrowPatch(
                    tuple(start),
                    tuple(end),
                    arrowstyle="-|>",
                    mutation_scale=9,
                    color=GREY,
                    linewidth=0.8,
                    shrinkA=0,
                    shrinkB=0,
                )
            )
        taken = [np.array([[-9.0, -9.0]])]
        for move, path in arrows.items():
            others = np.concatenate([each for other, each in arrows.items() if other != move] + taken)
            # The point near the middle that is farthest from other arrows and counts.
            clearance = np.linalg.norm((path[8:33, None] - others) * [0.6, 1], axis=2).min(axis=1)
            spot = path[8 + np.argmax(np.minimum(clearance, 0.2) - 0.002 * np.abs(np.arange(25) - 12))]
            taken.append(spot + np.array([[-0.2, 0], [0, 0], [0.2, 0]]))
            canvas.text(
                spot[0], spot[1], moves[move], "center", bbox={"facecolor": "white", "edgecolor": "none", "pad": 1.0}
            )
        return canvas

    alt = "; ".join(f"{source} to {target}: {count}" for (source, target), count in moves.items()) or "none"
    note = (
        "Numbers are transitions seen over all follow-up, in all subjects with an outcome. Shaded states are absorbing."
    )
    return [Figure("states", "States and transitions", note, f"State diagram. Transitions: {alt}.", draw)]


def _positions(count: int) -> np.ndarray:
    """From the left, above and below in turn, so that the last states are on the right."""
    if count == 3:
        return np.array([[-1.0, -1.0], [1.0, -1.0], [0.0, 1.0]])
    angles = np.array([(index + 1) // 2 * (1 if index % 2 else -1) for index in range(count)]) * 2 * np.pi / count
    return -np.column_stack([np.cos(angles), np.sin(angles) / max(np.abs(np.sin(angles)).max(), 0.1)])
