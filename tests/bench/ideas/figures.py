"""Tables and plots of {row: {column: value}}."""

import matplotlib
from matplotlib.figure import Figure

matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "weft",
                            "axes.spines.top": False, "axes.spines.right": False})


def columns_of(rows):
    return list(next(iter(rows.values())))


def table(heading, rows, digits=1):
    columns = columns_of(rows)
    print("|", " | ".join([heading, *columns]), "|\n|---|" + "---:|" * len(columns))
    for name, row in rows.items():
        print(f"| {name} |", " | ".join(f"{row[column]:.{digits}f}" for column in columns), "|")


def _save(figure, path):
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def lines(path, rows, label):
    """A column named "X, Y" is drawn as X is, but dashed."""
    figure = Figure((7, 4), layout="constrained")
    axes, colours = figure.subplots(), {}
    for column in columns_of(rows):
        kind, comma, _ = column.partition(",")
        axes.plot([str(name) for name in rows], [row[column] for row in rows.values()],
                  "o--" if comma else "o-", label=column, markersize=4,
                  color=colours.setdefault(kind, f"C{len(colours)}"))
    axes.set(xlabel=label, ylabel="Mpps", ylim=0)
    axes.legend(frameon=False)
    _save(figure, path)


def bars(path, rows, label):
    columns = columns_of(rows)
    figure = Figure((7, 1 + 0.22 * len(rows) * (len(columns) + 0.5)), layout="constrained")
    axes, height = figure.subplots(), 0.8 / len(columns)
    for n, column in enumerate(columns):
        drawn = axes.barh([at + (n + 0.5) * height - 0.4 for at in range(len(rows))],
                          [row[column] for row in rows.values()], height, label=column)
        axes.bar_label(drawn, fmt="%.1f", padding=2, fontsize=8)
    axes.set_yticks(range(len(rows)), rows)
    axes.set_xlabel(label)
    axes.invert_yaxis()
    if len(columns) > 1:
        axes.legend(frameon=False)
    _save(figure, path)
