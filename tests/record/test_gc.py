import os
import shutil

from garbench.training.stepping import Stepper
from tuning.toys import Blend

REMOVED = "removed from its board"


def files(root):
    return {path for path in root.rglob("[!.]*") if path.is_file()}


def test_what_boards_studies_and_exports_need_is_no_garbage(here, tune):
    tune(here.root, Blend, trials=2)
    assert here.garbage("--unfinished") == {}


def test_a_removed_run_is_listed_and_removed_only_on_request(here, tmp_path):
    [key] = here.board()["fbgan"]["runs"]
    here("remove", "fbgan")
    board, before = here.board(), files(here.root)
    run = here.logged()["fbgan seed 0"].info.run_id
    copy = f"artifacts/{board['garnet']['board']['key']}/{run}"
    assert here.garbage() == dict.fromkeys([copy, f"jobs/{key}"], REMOVED)
    assert files(here.root) == before
    here("gc", "--remove")
    assert (here.garbage("--unfinished"), here.board()) == ({}, board)
    here("sample", "garnet", "--out", tmp_path / "samples")
    here("export", tmp_path / "r.json", "--rankers", tmp_path / "r.safetensors")
    assert "training" not in here.run("--methods", "garnet").err


def test_a_running_command_keeps_its_task_and_rankers(here, tmp_path, monkeypatch):
    def gc_meanwhile(stepper, advance=Stepper.advance):
        if not stepper.method.updates:
            said.append(here("gc", "--remove", "--unfinished").err)
        return advance(stepper)

    said = []
    here("remove", "--all")
    monkeypatch.setattr(Stepper, "advance", gc_meanwhile)
    here.run("--methods", "gan0")
    here("sample", "gan0", "--out", tmp_path / "samples")
    assert "A command is running here" in said[0]
    assert REMOVED in here.garbage().values()


def test_a_killed_command_keeps_nothing(here):
    (lock := here.root / f".command-{'0' * 32}.lock").touch()
    here("remove", "fbgan")
    assert (REMOVED in here.garbage().values(), lock.exists()) == (True, False)


def test_a_removed_board_frees_its_task_and_rankers(here):
    here("remove", "--all")
    here("gc", "--remove")
    assert not list(here.root.rglob("*.safetensors"))
    assert not list(here.root.glob("jobs/[!.]*"))
    assert here.board() == {}


def test_work_that_is_on_no_board_yet_goes_only_when_named(here, place, tmp_path):
    here("export", tmp_path / "r.json", "--rankers", tmp_path / "r.safetensors")
    new = place(tmp_path / "new")
    new("import", "--rankers", tmp_path / "r.safetensors")
    (job := new.root / "jobs" / "0123456789abcdef").mkdir(parents=True)
    (job / "checkpoint-000000025.safetensors").touch()
    assert "--unfinished adds 5 item(s)" in new("gc", "--remove").err
    assert set(new.garbage("--unfinished", "--remove").values()) == {"on no board yet"}
    assert {path.name for path in files(new.root)} == {"workspace.json"}


def test_weights_whose_results_may_be_on_a_server_are_kept(here):
    for folder in ("results", "artifacts"):
        shutil.rmtree(here.root / folder)
    (here.root / "mlflow.db").unlink()
    here("gc", "--unfinished", "--remove")
    assert "training" not in here.run().err


def test_a_result_that_cannot_be_read_keeps_all_weights(here):
    here("remove", "fbgan")
    next(here.root.glob("results/*/[!.]*.json")).write_text("{")
    assert here.garbage("--unfinished") == {}


def test_leftovers_go_but_not_a_users_files_or_what_is_behind_a_link(here, tmp_path):
    old, new = (f"jobs/.{name}.{'0' * 32}.partial" for name in ("old", "new"))
    own = ["cache/mine.npy", "jobs/train.sbatch", "artifacts/notes/a.txt", "jobs/.mine.partial"]
    for name in (old, new, *own, f"cache/images-{'0' * 16}.safetensors"):
        (here.root / name).parent.mkdir(exist_ok=True)
        (here.root / name).touch()
        os.utime(here.root / name, None if name == new else (10**9, 10**9))
    (tmp_path / "outside").mkdir()
    (here.root / "jobs" / ("1" * 16)).symlink_to(tmp_path / "outside")
    reasons = ["made again when needed", "half written"]
    assert list(here.garbage("--unfinished", "--remove").values()) == reasons
    assert all((here.root / name).exists() for name in (new, *own, "../outside"))
    assert here.garbage("--unfinished") == {}


def test_a_folder_that_is_no_workspace_is_refused(cli, tmp_path):
    (tmp_path / "results" / "first").mkdir(parents=True)
    (tmp_path / "results" / "first" / "metrics.json").touch()
    assert "There is no workspace" in cli("gc", "--remove", "--workspace", tmp_path).err
