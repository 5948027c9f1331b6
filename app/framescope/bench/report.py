"""The benchmark's figures as a text table and as a chart."""

import math
from html import escape

from framescope.bench.compare import SpeedComparison, Spread
from framescope.bench.files import FileRow

HEADER = f"{'size':10} {'functions':11} {'wall ms':>22} {'device':>8} {'p99':>8}  {'OpenCV ms':>29} {'ratio':>7}"


def table_row(row: SpeedComparison) -> str:
    path = row.ratio_path or next(iter(row.opencv_ms), None)
    theirs = f"{_spread(row.opencv_ms[path])} {path:4}" if path else "-"
    ratio = f"{row.ratio:.1f}×" if row.ratio else "-"
    ours = f"{_spread(row.wall_ms):>22} {_figure(row.device_ms):>8} {_figure(row.latency_p99_ms):>8}"
    lines = [f"{row.size:10} {row.workload:11} {ours}  {theirs:>29} {ratio:>7}"]
    lines += [
        f"{'':64}{_spread(ms) + ' ' + other.ljust(4):>29}" for other, ms in row.opencv_ms.items() if other != path
    ]
    return "\n".join(lines + [f"{'':11}{note}" for note in row.notes])


def file_row(row: FileRow) -> str:
    whole = f"{row.frames:,} frames in {row.seconds:.1f} s; {row.decoder}"
    lines = [f"{row.job:30} {row.rate:8,.0f} a second, sustained {row.sustained:,.0f}; {whole}"]
    lines += [f"  {name:41} {_figure(rate):>6}  {row.rate / rate:6.0%} of it" for name, rate in row.limits.items()]
    lines += [f"  {name:41} {_figure(rate):>6}  {row.rate / rate:5.1f}× it" for name, rate in row.peers.items()]
    return "\n".join(lines)


def chart(rows: list[SpeedComparison], title: str) -> str:
    """An SVG of milliseconds a frame, on a logarithmic axis."""
    times = [time for row in rows for time in (row.wall_ms.median, _their_time(row)) if time]
    first, last = math.floor(math.log10(min(times))), math.ceil(math.log10(max(times)) + 0.01)
    bottom = 64 + 44 * len(rows)

    def x_of(ms: float) -> float:
        return 100 + 480 * (math.log10(ms) - first) / (last - first)

    def text(x: float, y: float, words: str, style: str = "") -> str:
        return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'

    parts = [text(12, 24, title, 'font-weight="bold"')]
    parts += [text(100, 46, "■ framescope", 'fill="#1769aa"'), text(210, 46, "■ OpenCV", 'fill="#777"')]
    for power in range(first, last + 1):
        parts.append(f'<path d="M{x_of(10**power):.0f} 56V{bottom}" stroke="#ddd"/>')
        parts.append(text(x_of(10**power), bottom + 16, f"{10**power:g} ms", 'text-anchor="middle" fill="#666"'))
    for index, row in enumerate(rows):
        y = 62 + 44 * index
        parts.append(text(90, y + 20, row.workload, 'text-anchor="end"'))
        for top, ms, colour in ((y, row.wall_ms.median, "#1769aa"), (y + 17, _their_time(row), "#aaa")):
            if ms:
                parts.append(f'<rect x="100" y="{top}" width="{x_of(ms) - 100:.0f}" height="15" fill="{colour}"/>')
                parts.append(text(x_of(ms) + 5, top + 12, _figure(ms)))
        if row.ratio:
            parts.append(text(690, y + 20, f"{row.ratio:.1f}×", 'text-anchor="end" font-weight="bold"'))
    frame = f'width="700" height="{bottom + 28}" font-family="sans-serif" font-size="13"'
    background = '<rect width="100%" height="100%" fill="#fff"/>'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>', background, *parts, "</svg>\n"])


def _their_time(row: SpeedComparison) -> float | None:
    return row.opencv_ms[row.ratio_path].median if row.ratio_path else None


def _spread(ms: Spread) -> str:
    return f"{_figure(ms.median)} ({_figure(ms.low)}–{_figure(ms.high)})"


def _figure(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"
