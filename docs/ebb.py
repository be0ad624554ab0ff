"""Draws the mailer's threads and queue from the table that it prints. It needs matplotlib.

cargo run --release --example mailer | python3 docs/ebb.py docs/ebb.svg
"""

import re
import sys

import matplotlib.pyplot as plt

ROW = re.compile(r" *([\d.]+)s +(\d+) (#*)\.* +(\d+) ")
BLUE, ORANGE = "#1f6fb2", "#c8611a"

if len(sys.argv) < 2:
    sys.exit(__doc__)
rows = [row.groups() for row in map(ROW.match, sys.stdin) if row]
if not rows:
    sys.exit("found none of the mailer's rows on standard input")
samples = [(float(time), int(threads), len(busy), int(queued)) for time, threads, busy, queued in rows]
# A row is printed only on a change, so the last one still holds a moment later.
samples.append((samples[-1][0] + 0.5, *samples[-1][1:]))
time, threads, busy, queued = zip(*samples)

plt.rcParams.update({"axes.spines.top": False, "axes.spines.right": False, "svg.hashsalt": "ebb"})
figure, (top, bottom) = plt.subplots(2, sharex=True, figsize=(8, 4), layout="constrained")
top.set_title("The mailer's pool grows once its queue is full, and ebbs when idle", loc="left")
top.step(time, threads, where="post", color=BLUE, label="all")
top.fill_between(time, busy, step="post", color=BLUE, alpha=0.2, linewidth=0, label="busy")
top.legend(frameon=False, loc="upper left")
bottom.step(time, queued, where="post", color=ORANGE)
bottom.fill_between(time, queued, step="post", color=ORANGE, alpha=0.2, linewidth=0)
bottom.set(xlabel="seconds since the burst began", xlim=(0, time[-1]))
for axes, label, values in [(top, "threads", threads), (bottom, "queued mails", queued)]:
    most = max(values)
    axes.set(ylabel=label, ylim=(0, most * 1.1), yticks=sorted({0, values[-1], most // 2, most}))
    axes.grid(axis="y", alpha=0.3)
for path in sys.argv[1:]:
    figure.savefig(path, metadata={"Date": None, "Creator": None})
