"""What methods may see, and what the three rankers learn from."""

from dataclasses import fields, replace

import pytest
import torch

from garbench import Attribute, Corpus, Lists, Part
from garbench.protocol.split import true_pairs, with_parts
from prepared_tasks import preparation_for, prepared_for


def pictures(images):
    return {image.contiguous().numpy().tobytes() for image in images}


def compared(count, pairs):
    attributes = {"a": Attribute(comparisons=Lists(pairs))}
    images = torch.zeros(count, 1, 1, 1)
    return with_parts(Corpus(images=images, attributes=attributes, distinct=True))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("protocol")


def test_sparse_comparisons_never_straddle_the_split():
    pairs = torch.arange(2000).view(-1, 2)
    parts = compared(2000, pairs).parts
    assert (parts[pairs[:, 0]] == parts[pairs[:, 1]]).all()
    assert parts.bincount().tolist() == pytest.approx([1400, 300, 300], abs=2)


def test_images_that_nobody_compared_leave_the_split_of_the_others_alone():
    pairs = torch.arange(2000).view(-1, 2)
    assert torch.equal(compared(5000, pairs).parts[:2000], compared(2000, pairs).parts)


def test_dense_comparisons_are_split_by_image_and_none_joins_training_to_a_held_out_part():
    pairs = torch.randint(200, (3000, 2), generator=torch.Generator().manual_seed(0))
    corpus = compared(200, pairs)
    by_part = [true_pairs(corpus, "a", part) for part in (Part.TRAIN, Part.VALIDATION, Part.TEST)]
    learned = corpus.parts[pairs] == Part.TRAIN
    assert sum(map(len, by_part)) == (learned[:, 0] == learned[:, 1]).sum()
    assert [int(corpus.parts[found].min()) for found in by_part] == [0, 1, 1]
    assert [int(corpus.parts[found].max()) for found in by_part] == [0, 1, 2]
    assert corpus.parts.bincount().tolist() == [140, 30, 30]


def test_a_ranker_that_cannot_take_every_pair_gets_them_from_the_whole_sheet():
    corpus = compared(2000, torch.arange(2000).view(-1, 2))
    assert true_pairs(corpus, "a", Part.TRAIN, most=100).float().mean() == pytest.approx(1000, 0.2)


def test_the_task_holds_no_held_out_image_no_label_and_no_judge(folder):
    prepared = prepared_for(folder)
    task, setup = prepared.task, prepared.setup
    reference = pictures(setup.references[None].images)
    assert not pictures(task.pool) & (pictures(setup.held_out.images) | pictures(setup.real.images))
    assert reference <= pictures(setup.held_out.images)
    assert not reference & pictures(setup.real_top[None])
    assert not any("label" in field.name or "judge" in field.name for field in fields(task))
    assert [proxy.ranker.name for proxy in task.proxies] == ["cnn"]
    assert task.proxies[0].ranker.subject.class_scores is None


def test_the_validator_has_its_own_weights_and_reference_and_the_same_task(tmp_path):
    folder = tmp_path
    judged = prepared_for(folder)
    assert set(judged.board.rankers) == {"proxy", "judge"}  # nothing has chosen on it yet
    assert len(list(folder.glob("rankers/*.safetensors"))) == 2
    validated = prepared_for(folder, "validator")
    assert not pictures(validated.setup.real_top[None]) & pictures(validated.setup.real.images)
    assert judged.task_key == validated.task_key
    assert "judge" not in validated.board.rankers
    assert judged.board.rankers["judge"].weights != validated.board.rankers["validator"].weights
    references = [pictures(b.setup.references[None].images) for b in (judged, validated)]
    assert not references[0] & references[1]


def test_limit_and_noise_reach_the_proxy_and_never_the_judge(folder):
    clean = prepared_for(folder).board
    spoilt = prepared_for(folder, set={"labels.limit": 300, "labels.noise": 0.9}).board
    assert spoilt.rankers["judge"] == clean.rankers["judge"]
    assert spoilt.rankers["proxy"].accuracy < 0.5 < clean.rankers["proxy"].accuracy
    assert spoilt.key != clean.key


def test_a_reversed_attribute_has_the_same_judge_and_the_opposite_reference(folder):
    usual, opposite = prepared_for(folder), prepared_for(folder, attr="not-small")
    assert opposite.board.rankers == usual.board.rankers
    assert opposite.setup.references[None].labels.mode().values == 9
    assert usual.setup.references[None].labels.mode().values == 0
    assert torch.equal(opposite.task.proxy_scores, -usual.task.proxy_scores)
    labels = opposite.setup.train.labels
    assert (labels[opposite.task.lists[:, 0]] > labels[opposite.task.lists[:, 1]]).all()


def test_the_paper_preset_takes_the_authors_reference_and_says_so(folder):
    cheap = {"proxy.steps": 2, "judge.steps": 2, "labels.lists": 100}
    prepared = prepared_for(folder, preset="paper", encoder="random-conv", set=cheap)
    assert pictures(prepared.setup.references[None].images) <= pictures(prepared.task.images)
    assert "training images, as in the paper" in prepared.board.reference


def test_a_method_cannot_alter_what_the_next_one_sees(folder):
    task = prepared_for(folder).task
    task.to(torch.device("cpu")).pool.zero_()
    assert task.pool.any()


@pytest.mark.real_data
def test_the_shoes_judge_is_the_same_for_every_preference_source(folder):
    keys = [
        preparation_for(folder, dataset="utzap", preferences=name)
        .draw()
        .fittings["judge", "open"]
        .key
        for name in ("human", "proxy")
    ]
    assert keys[0] == keys[1]


def test_a_ranker_is_fitted_anew_when_its_weights_file_changes(folder, tmp_path):
    def key(content):
        (tmp_path / "weights").write_bytes(content)
        options = {"judge.weights": tmp_path / "weights"}
        return (
            preparation_for(folder, judge="resnet18", set=options)
            .draw()
            .fittings["judge", "small"]
            .key
        )

    assert key(b"one") == key(b"one") != key(b"two")


@pytest.mark.pretrained
def test_the_probe_learns_and_its_validator_is_not_its_judge(folder):
    preparation = preparation_for(
        folder, dataset="shapes", judge="resnet18-probe", set={"shapes.count": 100}
    )
    judge, validator = (
        preparation.draw().fittings[role, "large"] for role in ("judge", "validator")
    )
    assert len(validator.pairs.unique(dim=0)) < 0.7 * len(judge.pairs)
    ranker = replace(judge, pairs=judge.pairs[::12]).fit(
        preparation.workspace, torch.device("cpu"), lambda steps, _: steps
    )
    scores = ranker.measure(judge.images, torch.device("cpu"))[judge.pairs]
    assert (scores[:, 0] > scores[:, 1]).float().mean() > 0.8
