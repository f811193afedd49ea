"""Time Auricle through the command line, Python and HTTP, beside a peer wherever one does the job.

A ratio is the other side's time over ours. Run it on a quiet machine.
"""

from pathlib import Path

from adapting import adapting, several
from commands import growth, scoring, start
from common import parser, report
from reviewing import reviewing
from train import training
from transcribe import http, interviews, latency, utterances

JOBS = (start, scoring, utterances, interviews, latency, http, training, adapting, growth)
JOBS += (several, reviewing)

if __name__ == "__main__":
    jobs = {job.__name__: job for job in JOBS}
    arguments = parser(__doc__, None)
    arguments.add_argument("--out", type=Path, required=True, help="a folder for what is reused")
    arguments.add_argument("--jobs", nargs="+", choices=jobs, default=jobs)
    arguments.add_argument("--scale", type=float, default=1, help="of the inputs' sizes")
    arguments.add_argument("--corpus", choices=["eval", "common-voice"], default="eval")
    arguments.add_argument("--peer-batch", type=int, default=2, help="larger is slower on a CPU")
    options = arguments.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    report((row for name in options.jobs for row in jobs[name](options)), options.json)
