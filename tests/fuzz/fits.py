"""FITS: astropy reads the cards, and framescope decides what they mean."""

import functools
import gzip
import io
import re

import numpy as np
from astropy.io import fits

from tests.fuzz.sources import check_cut, read_any_way, read_changed
from tests.fuzz.stacks import FRAMES

CARD_BYTES = 80
KEYS = "NAXIS NAXIS1 NAXIS3 NAXIS4 BITPIX BZERO BSCALE BLANK EXTNAME CTYPE3 CTYPE4 CDELT3 CUNIT3 TIMEDEL TIMEUNIT"
KEYS += " DATE-OBS TIME-OBS MJD JD BAYERPAT GROUPS GCOUNT PCOUNT ZNAXIS3 ZTILE1 ZCMPTYPE"
VALUES = "0 1 2 3 4 5 8 16 -1 -32 -64 999 16384 2147483648 99999999999999999999 0.5 1E-320 1E-15 1E30 1E999 T F (1,2)"
VALUES += " '' ' x 'TIME' 'RGB' 'ms' 'd' 'SCI2' 'IMAGE' 'GZIP_1' '0001-01-01T00:00+23' '9999-12-31T23:59:59' '12:00'"


@functools.cache
def samples():
    frames = (FRAMES // 2).astype(np.int16)
    extensions = [
        fits.ImageHDU(frame, fits.Header({"DATE-OBS": f"2024-01-31T12:00:0{second}.5"}), name)
        for second, frame in zip((0, 1, 3), frames, strict=False)
        for name in ("SCI", "ERR")
    ]
    files = [
        [fits.PrimaryHDU(FRAMES.copy(), fits.Header({"CTYPE3": "TIME", "CDELT3": 20, "CUNIT3": "ms"}))],
        [fits.PrimaryHDU(np.stack([frames, frames], axis=1), fits.Header({"TIMEDEL": 2, "MJD": 60340.5}))],
        [fits.PrimaryHDU(), *extensions],
        [fits.PrimaryHDU(), *(fits.ImageHDU(frames[day], fits.Header({"JD": 2460340.5 + day})) for day in range(3))],
        [fits.PrimaryHDU(), fits.CompImageHDU(frames)],
    ]
    written = [io.BytesIO() for _ in files]
    for parts, file in zip(files, written, strict=True):
        fits.HDUList(parts).writeto(file)
    return [file.getvalue() for file in written]


def change_card(random, data):
    """Gives a card another value, or puts a further card before the end of a header."""
    cards = [card for card in re.finditer(rb"[A-Z][\w -]{7}= |END {77}", data) if card.start() % CARD_BYTES == 0]
    card = random.choice(cards + [card for card in cards if card[0].startswith(b"END")] * 3)
    is_end = card[0].startswith(b"END")
    key = random.choice(KEYS.split()) if is_end else card[0][:8].decode()
    new = f"{key:8}= {random.choice(VALUES.split()):>20}".ljust(CARD_BYTES).encode() + (card[0] if is_end else b"")
    return data[: card.start()] + new + data[card.start() + len(new) :]


def fuzz_fits(random, folder):
    data, kind = random.choice(samples()), random.randrange(20)
    if kind == 0:
        check_cut(random, folder / "a.fits.gz", gzip.compress(data, mtime=0))
    elif kind < 5:
        places = [*range(800), *range(5760, min(5900, len(data)))]
        ends = [end for start in range(0, len(data), 2880) for end in (start, start + FRAMES[0].nbytes)]
        read_changed(random, folder / "a.fits", data, places, sound_lengths=ends)
    else:
        for _ in range(random.choice([1, 1, 2, 3])):
            data = change_card(random, data)
        path = folder / ("a.fits.gz" if kind < 8 else "a.fits")
        path.write_bytes(gzip.compress(data) if kind < 8 else data)
        read_any_way(random, path)
