"""Clips and offsets random polygons with pyclipper. Usage: clip.py ROUNDS [FIRST_SEED]"""

import random
import sys

import pyclipper

first = int(sys.argv[2]) if len(sys.argv) > 2 else 0
for seed in range(first, first + int(sys.argv[1])):
    random.seed(seed)
    clipper = pyclipper.Pyclipper()
    for role in (pyclipper.PT_SUBJECT, pyclipper.PT_CLIP):
        corners = [(random.randrange(10**6), random.randrange(10**6)) for _ in range(150)]
        clipper.AddPath(corners, role, True)
    pieces = clipper.Execute(pyclipper.CT_INTERSECTION)
    offset = pyclipper.PyclipperOffset(arc_tolerance=20)
    offset.AddPaths(pieces[:200], pyclipper.JT_ROUND, pyclipper.ET_CLOSEDPOLYGON)
    print(len(pieces), sum(map(pyclipper.Area, offset.Execute(2000))))
