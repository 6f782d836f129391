"""Remake docs/plot.svg from three figures of a real report.

python scripts/readme_plot.py [PATH_TO_COTANGENT]
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
CAPTIONS = ["Error in angle", "theta2: median rollout", "theta2: worst rollout"]
# The size of a report's figure, and the room for a caption above it, in pixels.
WIDTH, HEIGHT, CAPTION = 340, 240, 26


def main() -> None:
    """Fit the double pendulum, and set the last figure under each caption side by side."""
    program = sys.argv[1] if len(sys.argv) > 1 else "cotangent"
    with tempfile.TemporaryDirectory() as model:
        config = ROOT / "configs/double_pendulum.toml"
        subprocess.run([program, "fit", config, "-o", model], check=True)
        page = Path(model, "report.html").read_text(encoding="utf-8")
    figures = dict(re.findall(r"<figcaption>(.*?)</figcaption>(<svg.*?</svg>)", page))
    panels = "".join(
        f'<text x="{(index + 0.5) * WIDTH}" y="{CAPTION - 6}">{caption}</text>\n'
        f'<g transform="translate({index * WIDTH} {CAPTION})">{figures[caption]}</g>\n'
        for index, caption in enumerate(CAPTIONS)
    )
    width, height = len(CAPTIONS) * WIDTH, CAPTION + HEIGHT
    (ROOT / "docs/plot.svg").write_text(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="14" '
        f'text-anchor="middle">\n<rect width="100%" height="100%" fill="white"/>\n{panels}</svg>\n',
        encoding="utf-8",
    )


if __name__ == "__main__":
    main()
