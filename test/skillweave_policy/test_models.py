from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from bundled import nut_agent, nut_env
from skillweave.evaluation.rollout import roll_out
from skillweave.project import load_preset
from skillweave_core.frames import resized
from skillweave_policy.cards import PolicyCard
from skillweave_policy.engines import assembled
from skillweave_policy.mask_predictor import TaskMasks
from skillweave_policy.models.diffusion import PolicyNetwork
from skillweave_policy.models.normaliser import Normaliser
from skillweave_policy.models.programs import engine_inputs, programs_for
from skillweave_policy.models.vision import attention_loss, mask_geometry
from skillweave_policy.policies import PlanRequest
from skillweave_policy.policies.diffusion import DiffusionPolicy
from skillweave_policy.skills import load_skills
from skillweave_policy.storage import save_model


def eager_engines(folder, card, threads):
    def engine(program):
        return lambda *arrays: [each.numpy() for each in program(*map(torch.tensor, arrays))]

    return [engine(program) for program in assembled(card, programs_for(card, folder))]


@pytest.fixture(scope="module")
def skills(robot, task, bundled):
    return {skill.name: skill for skill in load_skills(robot, task.subtasks, bundled, threads=3)}


@pytest.fixture(scope="module")
def policies():
    return nut_agent().policies


def seen(seed):
    return nut_agent().see(nut_env().reset(seed=seed, options={"subtask": "unscrew"})[0])


@pytest.fixture
def asked():
    frame = seen(0)
    committed = np.tile(frame.commands, (4, 1))
    return PlanRequest("unscrew", 0, frame.images, frame.masks, frame.joints, committed, 16, 0)


@given(st.integers(0, 2**31))
def test_normalising_is_undone_and_respects_its_floor(seed):
    samples = torch.randn(50, 3, generator=torch.manual_seed(seed)) * torch.tensor([5, 1, 0])
    normaliser = Normaliser(3)
    normaliser.fit(samples, floor=0.05)
    torch.testing.assert_close(normaliser.undo(normaliser(samples)), samples)
    torch.testing.assert_close(normaliser(samples).std(0), torch.tensor([1.0, 1.0, 0.0]))


def test_mask_geometry_locates_a_box_and_is_zero_for_an_empty_mask():
    masks = torch.zeros(1, 2, 64, 64)
    masks[0, 0, 8:24, 40:56] = 1
    box, empty = mask_geometry(masks)[0]
    side = 0.5 / 12**0.5
    assert box.tolist() == pytest.approx([1, 0.25, 0.5, -0.5, side, side], abs=1e-3)
    assert not empty.any()


def test_the_attention_loss_vanishes_only_at_the_normalised_mask():
    masks = torch.zeros(1, 1, 8, 8)
    masks[..., :4, :] = 1
    matching = torch.tensor([[[[0.5, 0.5], [1e-9, 1e-9]]]]).log()
    uniform = torch.full((1, 1, 2, 2), 0.25).log()
    assert attention_loss(matching, masks) == pytest.approx(0, abs=1e-6)
    assert attention_loss(uniform, masks) == pytest.approx(np.log(2))
    assert attention_loss(uniform, 0 * masks) == 0


def test_the_paper_preset_saves_loads_and_plans(policies, tmp_path):
    settings = load_preset("paper")
    changes = {name: getattr(settings, name) for name in ("image_size", "model", "timing")}
    card = policies["unscrew"].card.model_copy(update={**changes, "vision": "mask_paper"})
    save_model(tmp_path / "policy", card, PolicyNetwork(card))
    programs = programs_for(card, tmp_path / "policy")
    (plan,) = assembled(card, programs)
    chunks, _, _ = plan(*engine_inputs(card, programs))
    assert chunks.shape == (1, settings.timing.chunk_ticks, 23) and chunks.isfinite().all()


def test_the_unet_is_the_same_in_training_and_in_use(policies):
    torch.manual_seed(0)
    unet = PolicyNetwork(policies["reach"].card).unet
    inputs = torch.randn(3, 12, 23), torch.tensor([5, 50, 99]), torch.randn(3, 256)
    torch.testing.assert_close(unet.train()(*inputs), unet.eval()(*inputs))


def test_each_sampling_step_is_the_schedulers(policies):
    torch.manual_seed(0)
    network = PolicyNetwork(policies["reach"].card).eval()
    noisy, condition = torch.randn(3, 12, 23), torch.randn(1, 256)
    for step, level in zip(network.schedule, network.scheduler.timesteps, strict=True):
        clean = network.unet(noisy, level[None], condition)
        expected = network.scheduler.step(clean, level, noisy).prev_sample
        noisy, _ = network.denoise(noisy, step, condition)
        torch.testing.assert_close(noisy, expected)


@pytest.mark.parametrize("name", ["reach", "unscrew", "place"])
@pytest.mark.parametrize("candidates", [1, 16])
def test_the_engine_plans_as_torch_does(skills, asked, monkeypatch, name, candidates):
    request = replace(asked, candidates=candidates)
    fast = DiffusionPolicy(skills[name]).plan(request)
    monkeypatch.setattr("skillweave_policy.policies.diffusion.open_engines", eager_engines)
    eager = DiffusionPolicy(skills[name]).plan(request)
    np.testing.assert_allclose(fast.chunks, eager.chunks, atol=1e-4)
    assert fast.remaining_s == pytest.approx(eager.remaining_s, abs=1e-4)
    np.testing.assert_allclose(
        *(plan.attention["wrist"] / 255 for plan in (fast, eager)), atol=0.005
    )


def test_the_engine_cuts_crops_as_torch_does(skills, asked, monkeypatch, tmp_path):
    skill, model = skills["unscrew"], load_preset("crops").model
    changes = {"model": model, "image_size": 128, "image_shape": (96, 128), "aligns_views": True}
    card = PolicyCard.load(skill.folder, skill.robot).model_copy(update=changes)
    torch.manual_seed(0)
    save_model(tmp_path, card, PolicyNetwork(card))
    fast = DiffusionPolicy(replace(skill, folder=tmp_path))
    monkeypatch.setattr("skillweave_policy.policies.diffusion.open_engines", eager_engines)
    eager = DiffusionPolicy(replace(skill, folder=tmp_path)).plan(asked)
    np.testing.assert_allclose(fast.plan(asked).chunks, eager.chunks, atol=1e-4)
    unseen = replace(asked, masks={"nut": {c: 0 * mask for c, mask in asked.masks["nut"].items()}})
    assert np.isfinite(fast.plan(unseen).chunks).all()
    moved = {camera: np.roll(mask, 9, axis=1) for camera, mask in asked.masks["nut"].items()}
    elsewhere = fast.plan(replace(asked, masks={"nut": moved}))
    assert np.abs(elsewhere.chunks - eager.chunks).max() > 1e-3 and not elsewhere.attention


def test_the_engine_predicts_masks_as_torch_does(skills, asked, monkeypatch):
    monkeypatch.setattr("skillweave_policy.mask_predictor.open_engines", eager_engines)
    eager = TaskMasks([*skills.values()]).of_views("", asked.images)["nut"]
    for camera, mask in asked.masks["nut"].items():
        assert mask.any() and np.abs(mask.astype(int) - eager[camera]).max() <= 1


def test_predicted_masks_match_the_true_ones(twin, cameras):
    overlap = np.zeros(2)
    for seed in range(10):
        twin.reset_for_rollout("unscrew", seed)
        true = resized(cameras.masks(["nut"])["wrist"][0], 64) > 127
        predicted = seen(seed).masks["nut"]["wrist"] > 127
        overlap += (true & predicted).sum(), (true | predicted).sum()
    assert overlap[0] / overlap[1] > 0.9


def test_attention_falls_on_the_mask(policies, asked):
    attention = policies["unscrew"].plan(asked).attention["wrist"].astype(float)
    on_object = resized(asked.masks["nut"]["wrist"], len(attention)) > 0
    assert on_object.mean() < 0.2 and attention[on_object].sum() > 0.8 * attention.sum()


def test_candidates_differ_but_all_join_the_committed_targets(policies, asked):
    chunks = policies["unscrew"].plan(asked).chunks
    np.testing.assert_array_equal(chunks, policies["unscrew"].plan(asked).chunks)
    assert chunks[:, -1].std(axis=0).max() > 0.005
    assert np.abs(chunks[:, 0, :7] - asked.committed[-1, :7]).max() < 0.02


def test_each_request_has_the_masks_with_which_its_own_skill_began(monkeypatch):
    requests, plan = [], DiffusionPolicy.plan
    monkeypatch.setattr(DiffusionPolicy, "plan", lambda p, r: requests.append(r) or plan(p, r))
    roll_out(nut_env(), nut_agent(), ["unscrew", "place"], seed=0)
    for subtask, name in (("unscrew", "nut"), ("place", "container")):
        first, *_, last = (request for request in requests if request.subtask == subtask)
        began, now, recalled = (
            m[name]["wrist"] for m in (first.masks, last.masks, last.first_masks)
        )
        assert (recalled == began).all() and (recalled != now).any()


def test_an_empty_mask_still_gives_a_modest_plan(policies, asked):
    blind = replace(asked, masks={"nut": {c: 0 * mask for c, mask in asked.masks["nut"].items()}})
    assert np.abs(policies["unscrew"].plan(blind).chunks[..., :7] - asked.joints[:7]).max() < 0.3


def test_the_bundled_policies_are_small(bundled):
    assert sum(path.stat().st_size for path in bundled.rglob("*.*")) < 25e6


@pytest.mark.parametrize("steps", [1, 29, 100])
def test_the_sampler_takes_as_many_steps_as_asked(bundled, robot, steps):
    card = PolicyCard.load(bundled / "reach", robot)
    model = card.model.model_copy(update={"sampling_steps": steps})
    levels = PolicyNetwork(card.model_copy(update={"model": model})).schedule[:, 0]
    assert len(levels) == steps and levels[0] == 99 and levels.min() >= 0
