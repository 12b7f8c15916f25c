from loopscan.detect.activity import Activity, repeated_calls
from loopscan.detect.incident import Case


class LoopCase(Case):
    def __init__(self, case: Case) -> None:
        self.session, self.settings, self.claimed, self.unsure, self.cut = (
            case.session,
            case.settings,
            case.claimed,
            case.unsure,
            case.cut,
        )
        self.busy = [(i, run.calls) for i, run in enumerate(case.session.runs) if len(run.calls) > 1]
        self._activities: dict[int, Activity] = {}
        self.repeating = [(i, self.activity(i)) for i, _ in self.busy if self.activity(i).groups]

    def activity(self, index: int) -> Activity:
        if index not in self._activities:
            run = self.session.runs[index]
            self._activities[index] = Activity(run, repeated_calls(run.calls), self.settings, self.session.harness)
        return self._activities[index]
