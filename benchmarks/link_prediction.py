"""`dglkepa train`, start to finish, with its time and peak memory. Further options go to it.

python benchmarks/link_prediction.py DATA [--model transedge-cp --recipe best ...]
"""

import json
import resource
import subprocess
import sys
import tempfile
import time


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        command = [
            sys.executable,
            "-m",
            "dglkepa",
            "train",
            *sys.argv[1:],
            "--out",
            folder,
            "--json",
        ]
        started = time.perf_counter()
        result = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        seconds = time.perf_counter() - started
    usage, filtered = resource.getrusage(resource.RUSAGE_CHILDREN), result["filtered"]
    print(
        f"{' '.join(sys.argv[1:])}: MRR {filtered['mrr']:.3f}, Hits@1 {filtered['hits@1']:.3f}, "
        f"Hits@10 {filtered['hits@10']:.3f}; {result['epochs']} epochs; {seconds:.0f} s, "
        f"{usage.ru_utime + usage.ru_stime:.0f} s of CPU; {usage.ru_maxrss * 1024 / 1e9:.2f} GB"
    )


if __name__ == "__main__":
    main()
