import subprocess
import sys
from pathlib import Path

from PIL import Image

SCRIPTS = Path(__file__).parents[2] / "scripts"


def test_published_results_are_reproduced():
    command = [sys.executable, SCRIPTS / "reproduce_published.py", "--runs", "2000"]
    rows = [line.split("|") for line in subprocess.check_output(command, text=True).splitlines()[2:]]
    assert len(rows) == 41
    assert all(abs(float(row[5])) <= float(row[6]) for row in rows)


def test_the_textbook_figures_are_drawn(tmp_path):
    subprocess.run([sys.executable, SCRIPTS / "textbook_figures.py", "--folder", tmp_path], check=True)
    for name in [f"figure_2_{number}" for number in range(2, 7)] + ["exercise_2_5"]:
        with Image.open(tmp_path / f"{name}.png") as image:
            # The first two curves are blue and vermilion.
            colours = {colour: count for count, colour in image.convert("RGB").getcolors(10**6)}
            assert min(colours[0x00, 0x72, 0xB2], colours[0xD5, 0x5E, 0x00]) > 300
