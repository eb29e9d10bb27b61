import os
import subprocess
import sys

import numpy as np

from fitstudy.report.plotting.figure import add_line, create_axes, finalize_figure
from fitstudy.report.plotting.svg import render_svg

# Prints a figure, and fails if importing or drawing changed a global setting.
SCRIPT = """
import os, warnings
import matplotlib.figure

def get_settings():
    return dict(dict.items(matplotlib.rcParams)), list(warnings.filters), dict(os.environ)

settings = get_settings()
from fitstudy.report.plotting.figure import add_line, create_axes, finalize_figure, use_style
from fitstudy.report.plotting.svg import render_svg

with use_style():
    axes = create_axes("x")
    add_line(axes, [0, 1], [0, 5000], label="line", has_markers=True)
    figure = finalize_figure(axes)
print(render_svg(figure), end="")
assert get_settings() == settings
"""


def test_noise_in_last_bits_changes_no_byte():
    def render_with_noise(noise):
        grid = np.linspace(1, 9, 30) * (1 + noise)
        axes = create_axes("x", y_scale="log")
        add_line(axes, grid, grid * grid, label="square", has_markers=True)
        axes.contourf(grid, grid, np.add.outer(grid, grid), [3.3, 7.7, 12.1])
        return render_svg(finalize_figure(axes))

    assert render_with_noise(0) == render_with_noise(2e-16) == render_with_noise(-4e-16)


def test_user_settings_change_no_byte_and_are_restored(tmp_path):
    rc_path = tmp_path / "matplotlibrc"
    rc_path.write_text("text.usetex: True\nfont.size: 30\nsavefig.bbox: tight\naxes.xmargin: 0.4")
    variables = {"MATPLOTLIBRC": str(rc_path), "TZ": "Asia/Taipei", "PYTHONHASHSEED": "7"}
    actual = subprocess.check_output([sys.executable, "-c", SCRIPT], env=os.environ | variables)
    axes = create_axes("x")
    add_line(axes, [0, 1], [0, 5000], label="line", has_markers=True)
    assert actual.decode() == render_svg(finalize_figure(axes))
