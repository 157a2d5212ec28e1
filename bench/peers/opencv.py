"""png.lua's jobs with OpenCV, on the pictures that it leaves in the build folder."""
import os
import tempfile
from pathlib import Path

import cv2

import measure

for source in sorted(Path(os.environ.get("BUILD_ROOT", "build")).glob("bench *.png")):
    name, picture = source.stem[len("bench "):], cv2.imread(str(source), cv2.IMREAD_UNCHANGED)
    with tempfile.TemporaryDirectory(dir=source.parent) as folder:
        path = os.path.join(folder, "peer.png")
        measure.report(f"save a PNG of {name}", measure.median(lambda: cv2.imwrite(path, picture)) * 1e3, "ms")
        measure.report(f"the PNG of {name}", os.path.getsize(path) / 1024, "KiB")
    loading = measure.median(lambda: cv2.imread(str(source), cv2.IMREAD_UNCHANGED))
    measure.report(f"load a PNG of {name}", loading * 1e3, "ms")
