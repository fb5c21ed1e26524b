"""Writes the fixtures of tests/io/npy_test.cpp beside this file, with numpy as the authority."""

from pathlib import Path

import numpy as np


def save(name, array, version=(1, 0)):
    with open(Path(__file__).with_name(name + ".npy"), "wb") as file:
        np.lib.format.write_array(file, array, version)


tenths = np.arange(6).reshape(2, 3) / 10
for order, suffix in (("<", "little"), (">", "big")):
    save(f"f2-{suffix}", np.array([0.1, -65504, 2**-24, -0.0, np.inf, np.nan], order + "f2"))
    save(f"f4-{suffix}", tenths.astype(order + "f4"))
    save(f"f8-{suffix}", tenths.astype(order + "f8"))
save("version2", tenths, (2, 0))
save("version3", tenths, (3, 0))
save("fortran", np.asfortranarray(np.arange(24, dtype="<f4").reshape(2, 3, 4)))
save("scalar", np.array(2.5, "<f4"))
save("special", np.array([np.nan, -np.inf, -0.0, 5e-324, 1e300]))

for kind in ("i1", "<i2", ">i4", "<i8", "u1", ">u2", "<u4", "<u8"):
    limits = np.iinfo(kind)
    save(kind[-2:], np.array([limits.min, 1, limits.max], kind))
save("bool", np.array([True, False, True]))
save("above-tie", np.array([2**60 + 2**36 + 1], "<i8"))

save("pickled", np.array([1.5, None], object))
save("structured", np.zeros(2, [("x", "<f4"), ("y", "<f4")]))
save("complex", np.zeros(2, "<c8"))
save("strings", np.array(["1.5"]))
save("empty", np.zeros((0, 3), "<f4"))
