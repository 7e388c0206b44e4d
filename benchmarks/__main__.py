from benchmarks.harness.command import build

if __name__ == "__main__":
    build().meta()
