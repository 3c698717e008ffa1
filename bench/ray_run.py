"""Usage: ray_run.py MODULE WORKERS. Compacts each table whose path is a line of the input, and answers "done"."""

import importlib
import sys

import local_ray


def main(module: str, workers: str) -> None:
    with local_ray.cluster(int(workers)):
        engine = importlib.import_module(module)
        for line in sys.stdin:
            engine.compact_files(line.strip(), num_workers=int(workers))
            print("done", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
