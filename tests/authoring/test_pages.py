"""The examples in the docs do what the pages say. Those that install are tested beside this."""

import re
import shlex
from pathlib import Path

import torch

import garbench


def test_every_public_name_is_on_a_page():
    pages = Path(__file__).parents[2].glob("docs/*.md")
    text = "\n".join(page.read_text("utf-8") for page in pages)
    assert (
        set(garbench.__all__) - set(re.findall(r"(?:garbench\.|\W`(?!garbench\.))(\w+)", text))
        == set()
    )


def test_the_method_on_the_plugins_page(example):
    [code] = example("docs/plugins.md", "python")
    exec(code, names := {"__name__": "__main__"})
    assert names["advice"] == []
    rows = names["board"].set_index("method")
    assert {"moments", "garnet"} < set(rows.index)
    assert rows.options["moments"] == {"rate": 2e-3}
    assert rows.errors["moments"] == []


def test_samples_and_python_on_the_running_page(example, cli):
    sample, score = (
        shlex.split(line)[1:] for line in example("docs/running.md", "sh")[-1].splitlines()
    )
    assert cli(*sample).status == 0
    external = cli(*score, "--format", "json").rows["my-model"]
    [code] = example("docs/running.md", "python")
    exec(code, names := {})
    assert (names["images"].shape, names["images"].dtype) == ((16, 1, 16, 16), torch.uint8)
    # The files are the samples that were measured, so every metric agrees exactly.
    garnet = names["board"].set_index("method").loc["garnet"]
    means = {name: found["mean"] for name, found in external["metrics"].items()}
    assert {"win_rate", "fd"} < means.keys()
    assert means == {name: garnet[name] for name in means}
    assert (external["kind"], external["samples"]) == ("external", 200)
    assert cli("leaderboard", "--format", "json").rows["my-model"] == external
