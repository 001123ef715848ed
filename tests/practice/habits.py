"""A student's session, drawn from a seed: the cells that the kernel runs, and the files that are left.

Each function is right as long as an expression in it has a certain value. The habits are ways of
giving it that value. They share a few names, so that they also undo each other.
"""

import random
from dataclasses import dataclass, field
from textwrap import indent

from assignment1.students import GRID, L1, NAIVE, PREDICT, TRAIN, VECTORIZED, edit
from support import cell, code, notebook

# Each has a place for an expression that must be 1.
FUNCTIONS = {
    "svm_loss_naive": edit(NAIVE, "]] + 1 => ]] + ONE"),
    "svm_loss_vectorized": edit(VECTORIZED, "None] + 1 => None] + ONE"),
    "train": edit(TRAIN, "learning_rate * dW => learning_rate * ONE * dW"),
    "predict": edit(PREDICT, "argmax(1) => argmax(1) * ONE"),
    "l1_penalty": edit(L1, "return reg * => return ONE * reg *"),
    "grid_search": edit(GRID, "= evaluate(model) => = evaluate(model) * ONE"),
}
NAMES = "delta", "K", "helper", "cfg", "scale", "tmp", "W0", "best"

# Cells that make {n} give the value {v}, and the expression that reads it. "---" parts cells.
SOUND = [
    ("{n} = {v}", "{n}"),
    ("{n} = 0\n---\n{n} = {v}", "{n}"),
    ("{n} = {v} - 1\n---\n{n} += 1", "{n}"),
    ("{n}, other = {v}, 5", "{n}"),
    ("def {n}():\n    return {v}", "{n}()"),
    ("def {n}(x={v}):\n    return x", "{n}()"),
    ("{n} = lambda: {v}", "{n}()"),
    ("def make(x):\n    return lambda: x\n---\n{n} = make({v})", "{n}()"),
    ("class {n}:\n    value = {v}", "{n}.value"),
    ("from dataclasses import dataclass\n@dataclass\nclass C:\n    x: float\n{n} = C({v})", "{n}.x"),
    ("import functools\n@functools.cache\ndef {n}():\n    return {v}", "{n}()"),
    ("from functools import partial\n{n} = partial(max, {v})", "{n}(0)"),
    ("for {n} in range({v} + 1):\n    pass", "{n}"),
    ("{n} = 0\nwhile {n} < {v}:\n    {n} += 1", "{n}"),
    ("{n} = {{}}\n---\nfor key in 'ab':\n    {n}[key] = {v}", "{n}['b']"),
    ("{n} = []\n---\n{n}.append({v})", "{n}[-1]"),
    ("{n} = {{}}\n---\nalias = {n}\nalias['x'] = {v}", "{n}['x']"),
    ("{n} = {{}}\ndef fill(d):\n    d['x'] = {v}\n---\nfill({n})", "{n}['x']"),
    ("def setup():\n    global {n}\n    {n} = {v}\n---\nsetup()", "{n}"),
    ("if np.pi > 3:\n    {n} = {v}\nelse:\n    {n} = 0", "{n}"),
    ("try:\n    import nobody_has_this\n    {n} = 0\nexcept ImportError:\n    {n} = {v}", "{n}"),
    ("{n} = np.full(3, {v})", "{n}[0]"),
    ("import math\n{n} = math.sqrt({v} * {v})", "{n}"),
    ("from tqdm import tqdm\n{n} = sum(1 for _ in tqdm(range({v}), disable=True))", "{n}"),
    ("%%time\n{n} = {v}", "{n}"),
    ("%time {n} = {v}", "{n}"),
    ("%%capture\nprint('hidden')\n{n} = {v}", "{n}"),
    ("%load_ext autoreload\n{n} = {v}\ndisplay({n})", "{n}"),
    ("exec('{n} = {v}')", "{n}"),
    ("globals()['{n}'] = {v}", "{n}"),
    ("%%writefile {m}.py\nVALUE = {v}\n---\nimport {m} as {n}", "{n}.VALUE"),
    ("FILE {m}.py\ndef get():\n    return {v}\n---\nfrom {m} import get as {n}", "{n}()"),
    ("FILE {m}.py\nimport yaml\n{n} = {v}\n---\nfrom {m} import *", "{n}"),
    ("FILE {m}/inner.py\nVALUE = {v}\n---\nfrom {m}.inner import VALUE as {n}", "{n}"),
    ("FILE {m}.py\n{n} = {v}\n---\n%run {m}.py", "{n}"),
    ("FILE {m}.txt\n{v}\n---\n{n} = float(np.loadtxt('{m}.txt'))", "{n}"),
    ("FILE {m}.json\n{v}\n---\nimport json\nwith open('{m}.json') as f:\n    {n} = json.load(f)", "{n}"),
    (
        "from concurrent.futures import ThreadPoolExecutor\n"
        "with ThreadPoolExecutor(2) as pool:\n    {n} = sum(pool.map(abs, [{v}, 0]))",
        "{n}",
    ),
    ("from multiprocessing.pool import ThreadPool\n{n} = ThreadPool(2).apply(abs, [{v}])", "{n}"),
    (
        "import threading\n{n} = []\nt = threading.Thread(target={n}.append, args=({v},))\n"
        "t.start()\nt.join()",
        "{n}[0]",
    ),
]
# These work in the kernel, and may not in the grader.
RISKY = [
    ("UNSAVED\n{n} = {v}", "{n}"),
    ("UNSAVED\ndef {n}():\n    return {v}", "{n}()"),
    ("UNRUN\n{n} = 99\n---\nUNSAVED\n{n} = {v}", "{n}"),
    ("{n} = {v}\n---\nUNRUN\n{n} = 99", "{n}"),
    ("{n} = {v} - 2\n---\n{n} += 1\n---\nUNSAVED\n{n} += 1", "{n}"),
    ("{n} = {{}}\n---\nUNSAVED\n{n}['x'] = {v}", "{n}['x']"),
    ("{n} = {{}}\nalias = {n}\n---\nUNSAVED\nalias['x'] = {v}", "{n}['x']"),
    ("{n} = {{}}\ndef fill(d):\n    d['x'] = {v}\n---\nUNSAVED\nfill({n})", "{n}['x']"),
    ("{n} = {v} * X_train.shape[1] / 3073", "{n}"),
    ("", "({v} * len(mean_image) / 32)"),
    ("{n} = {v} * len(lesson.load_data().train_images[0]) / 32", "{n}"),
    ("import yaml\n{n} = yaml.safe_load('{v}')", "{n}"),
    ("from yaml import safe_load as {n}", "{n}('{v}')"),
    ("FILE {m}.py\nimport yaml\nV = yaml.safe_load('{v}')\n---\nfrom {m} import V as {n}", "{n}"),
    ("FILE ../{m}.py\nV = {v}\n---\nimport sys\nsys.path.append('..')\nfrom {m} import V as {n}", "{n}"),
    ("FILE ../{m}.txt\n{v}\n---\n{n} = float(np.loadtxt('../{m}.txt'))", "{n}"),
    ("FILE ../{m}.txt\n{v}", "float(open('../{m}.txt').read())"),
    ("FILE .{m}.txt\n{v}\n---\n{n} = float(open('.{m}.txt').read())", "{n}"),
    ("FILE {m}.py\nV = {v}\n---\nimport {m} as {n}\n---\nFILE {m}.py\nV = 99", "{n}.V"),
    (
        "import subprocess, sys\n{n} = int(subprocess.check_output([sys.executable, '-c', 'print({v})']))",
        "{n}",
    ),
    ("import multiprocessing\nwith multiprocessing.Lock():\n    {n} = {v}", "{n}"),
    ("{n} = !echo {v}", "int({n}[0])"),
    ("import os\n{n} = {v} * ('JUPYTER_DATA_DIR' in os.environ)", "{n}"),
    ("{v}\n---\n{n} = _", "{n}"),
]
RISK = 0.08
# Ways to write the function {f}, whose `def` is {d}.
STYLES = [
    "{d}",
    "{d}",
    "%%time\n{d}",
    "def {f}(*args):\n    return 0\n---\n{d}",
    "UNSAVED\ndef {f}(*args):\n    return 0\n---\n{d}",
    "{d}\n---\nUNSAVED\n{d}",
    "{mine}\n---\n{f} = mine",
    "def keep(function):\n    return function\n---\n@keep\n{d}",
    "if True:\n{indented}",
    "def build():\n{indented}\n    return {f}\n---\n{f} = build()",
]
EXPERIMENTS = [
    "{n} = 77",
    "del {n}",
    "print({n})",
    "for {n} in range(50, 53):\n    print({n})",
    "def {n}(a, b, c):\n    return None",
    "{n} = X_train[:5].mean()",
    "1 / 0",
    "def broken(:",
    "import yaml\nyaml.dump([1])",
    "import nobody_has_this",
    "!echo hello",
    "%timeit -n1 -r1 sum(range(9))",
    "{f}?",
    "def describe(function):\n    print(function)\n---\nUNSAVED\ndescribe({f})",
    "np.random.seed(3)",
    "np.save('weights.npy', np.zeros(3))",
    "open('../datasets/README.md').read()[:9]",
    "UNRUN\nwhile True:\n    pass",
    "UNSAVED\n{n} = 55",
]


@dataclass
class Session:
    """`steps` are ("run", source), ("check", function) or ("write", name, text), in order."""

    saved: dict
    steps: list = field(default_factory=list)

    def add(self, text, before):
        """Take cells as the tables above write them. Those that are saved go above the cell `before`."""
        for source in filter(None, text.split("\n---\n")):
            mark, _, rest = source.partition("\n")
            if mark.startswith("FILE "):
                self.steps.append(("write", mark.removeprefix("FILE "), rest + "\n"))
                continue
            source = rest if mark in ("UNSAVED", "UNRUN") else source
            if mark != "UNRUN":
                self.steps.append(("run", source))
            if mark != "UNSAVED":
                self.saved["cells"].insert(self.saved["cells"].index(before), code(source))


def draw(seed):
    rng = random.Random(seed)
    session = Session(notebook(solved=False))
    cells = session.saved["cells"]
    session.steps += [
        ("run", "".join(cell(session.saved, id)["source"])) for id in ("imports", "load", "prepare")
    ]
    for number, (function, source) in enumerate(FUNCTIONS.items()):
        check = cell(session.saved, function)
        cells.remove(cell(session.saved, f"{function}_code"))
        factors = []
        for part, name in enumerate(rng.sample(NAMES, rng.choice([1, 1, 2]))):
            words = {"n": name, "v": rng.randrange(2, 9), "m": f"mod{number}{part}"}
            setup, expression = rng.choice(RISKY if rng.random() < RISK else SOUND)
            session.add(setup.format(**words), before=check)
            factors.append(f"({expression} / {{v}})".format(**words))
        definition = source.strip().replace("ONE", f"round({' * '.join(factors)}, 9)")
        forms = {"mine": definition.replace(function, "mine"), "indented": indent(definition, "    ")}
        session.add(rng.choice(STYLES).format(d=definition, f=function, **forms), before=check)
        for before in check, cells[cells.index(check) + 1]:
            for experiment in rng.sample(EXPERIMENTS, rng.randrange(3)):
                session.add(experiment.format(n=rng.choice(NAMES), f=function), before=before)
            if before is check:
                session.steps.append(("check", function))
    # Students also go back up, and run a cell or a check once more.
    runs = [step for step in session.steps[3:] if step[0] == "run"]
    session.steps += [*rng.sample(runs, rng.randrange(2)), ("check", rng.choice(list(FUNCTIONS)))]
    return session
