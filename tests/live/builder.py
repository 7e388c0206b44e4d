"""Compile an experiment with PsychoPy's Builder, and run its script in the current folder.

    python builder.py TASK HANDLER < TABS.json

The loop, the routine and the data files are PsychoPy's own. Only the window and the keyboard are
stand-ins, through which a simulated participant responds.
"""

import itertools
import json
import random
import re
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock


def compile_script(task, tabs):
    from psychopy import experiment
    from psychopy.experiment.components.code import CodeComponent
    from psychopy.experiment.components.keyboard import KeyboardComponent
    from psychopy.experiment.components.text import TextComponent
    from psychopy.experiment.loops import TrialHandler

    study = experiment.Experiment()
    study.settings.params["keyboardBackend"].val = "Pyglet"
    code = CodeComponent(study, "trial", name="code", codeType="Py")
    for tab, text in tabs.items():
        code.params[tab].val = text
    keys = KeyboardComponent(
        study, "trial", name="key_resp", storeCorrect=True, correctAns="left", stopVal=2
    )
    text = TextComponent(study, "trial", name="text", text="$question", stopVal=2)
    text.params["text"].updates = "set every repeat"
    routine = study.addRoutine("trial")
    for component in [keys, code] if task == "stopping" else [code, text, keys]:
        routine.addComponent(component)
    study.flow.addRoutine(routine, 0)
    loop = TrialHandler(study, "trials", nReps=60)
    if task == "stopping":
        Path("conditions.csv").write_text("word\n" + "\n".join("abcde"), encoding="utf-8")
        loop.params["conditionsFile"].val = "conditions.csv"
    study.flow.addLoop(loop, 0, 1)
    return study.writeScript(target="PsychoPy")


class Participant:
    """Is right four times in five, or discounts with k = 0.02. Misses every 25th trial."""

    def __init__(self):
        self.random, self.trials, self.question = random.Random(0), 0, ""

    def see(self, question):
        self.question = question

    def begin(self, **_):
        self.trials += 1

    def press(self, keyList, **_):
        if "left" not in keyList or self.trials % 25 == 0:
            return []
        right = self.random.random() < 0.2
        if self.question:
            small, large, delay = map(float, re.findall(r"\d+", self.question))
            right = large / (1 + 0.02 * delay) - small + self.random.gauss(0, 8) > 0
        rt = 0.3 + self.random.gammavariate(2, 0.2)
        return [SimpleNamespace(name="right" if right else "left", rt=min(rt, 1.9), duration=None)]


def run(script):
    import psychopy

    person, seconds = Participant(), itertools.count(step=0.5)
    for name in ("sound", "gui", "visual", "event", "hardware", "plugins"):
        sys.modules[f"psychopy.{name}"] = stand_in = MagicMock()
        setattr(psychopy, name, stand_in)
    keys = psychopy.hardware.keyboard.Keyboard()
    keys.getKeys, keys.clearEvents = person.press, person.begin
    psychopy.hardware.DeviceManager().getDevice().getKeys = person.press
    psychopy.visual.TextStim().setText = person.see
    window = MagicMock()
    window.getFutureFlipTime = lambda **_: next(seconds)
    window.callOnFlip = lambda call, *given, **named: call(*given, **named)

    Path("study.py").write_text(script, encoding="utf-8")
    study = SimpleNamespace(**runpy.run_path("study.py"))
    study.expInfo["participant"] = "p01"
    record = study.setupData(study.expInfo)
    study.run(study.expInfo, record, window)
    study.saveData(record)
    record.abort()


if __name__ == "__main__":
    task, handler = sys.argv[1:]
    script = compile_script(task, json.load(sys.stdin))
    if handler == "TrialHandler":  # Builder's own until 2024.2.
        script = re.sub(r"isTrials=\w+,", "", script.replace("TrialHandler2(", "TrialHandler("))
    run(script)
