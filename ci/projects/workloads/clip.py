"""Clips and offsets random polygons with pyclipper. The argument is the number of rounds."""

import random
import sys

import pyclipper

for seed in range(int(sys.argv[1])):
    random.seed(seed)
    clipper = pyclipper.Pyclipper()
    for role in (pyclipper.PT_SUBJECT, pyclipper.PT_CLIP):
        corners = [(random.randrange(10**6), random.randrange(10**6)) for _ in range(150)]
        clipper.AddPath(corners, role, True)
    pieces = clipper.Execute(pyclipper.CT_INTERSECTION)
    offset = pyclipper.PyclipperOffset(arc_tolerance=20)
    offset.AddPaths(pieces[:200], pyclipper.JT_ROUND, pyclipper.ET_CLOSEDPOLYGON)
    print(len(pieces), sum(map(pyclipper.Area, offset.Execute(2000))))
