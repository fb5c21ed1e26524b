"""Reports in the Test Anything Protocol."""


class Tap:
    def __init__(self) -> None:
        self.count = 0
        self.failed = False

    def report(self, name: str, fault: str = "") -> None:
        """The case passes unless there is a fault to show."""
        self.count += 1
        self.failed |= bool(fault)
        print(f"{'not ok' if fault else 'ok'} {self.count} {name}")
        for line in fault.splitlines()[:40]:
            print(f"# {line}")

    def skip(self, name: str, reason: str) -> None:
        self.report(f"{name} # SKIP {reason}")

    def finish(self) -> int:
        print(f"1..{self.count}")
        return int(self.failed)
