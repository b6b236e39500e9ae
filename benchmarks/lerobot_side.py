"""The half of `skillweave bench` that runs in LeRobot's environment. It imports nothing of ours."""

import math
import os
import pickle
import sys
import time
from importlib.metadata import version
from itertools import chain, repeat
from typing import Any

import numpy as np
import torch
from lerobot.configs.types import FeatureType, PolicyFeature
from lerobot.configs.video import RGBEncoderConfig
from lerobot.datasets.factory import resolve_delta_timestamps
from lerobot.datasets.lerobot_dataset import LeRobotDataset, LeRobotDatasetMetadata
from lerobot.datasets.sampler import EpisodeAwareSampler
from lerobot.policies.diffusion.configuration_diffusion import DiffusionConfig
from lerobot.policies.diffusion.modeling_diffusion import DiffusionPolicy
from lerobot.policies.factory import make_policy, make_pre_post_processors
from lerobot.utils.constants import IMAGENET_STATS
from safetensors.torch import load_file
from torch.utils.data import DataLoader
from torch.utils.flop_counter import FlopCounterMode
from torchvision.models import resnet18

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
STATE, IMAGES = "observation.state", "observation.images"
PICTURE_AXES = ["height", "width", "channels"]
WARM_UP_SHARE, MAX_GRADIENT = 0.05, 10.0


class LeRobot:
    """`settings` are those of its `DiffusionConfig` that differ from the defaults."""

    def describe(self) -> str:
        versions = ", ".join(f"{name} {version(name)}" for name in ("lerobot", "torch"))
        return f"{versions}, {DEVICE}, {torch.get_num_threads()} threads, {_decoder()} for video"

    def build(
        self, settings: dict[str, Any], size: int, views: int, state: int, joints: int
    ) -> tuple[int, int]:
        """Make an untrained policy. Return its parameters, and the operations of one chunk."""
        image = PolicyFeature(FeatureType.VISUAL, (3, size, size))
        inputs = {f"{IMAGES}.view{view}": image for view in range(views)}
        config = DiffusionConfig(
            input_features=inputs | {STATE: PolicyFeature(FeatureType.STATE, (state,))},
            output_features={"action": PolicyFeature(FeatureType.ACTION, (joints,))},
            device=DEVICE,
            **settings,
        )
        self._policy = DiffusionPolicy(config).to(DEVICE).eval().requires_grad_(False)
        shapes = {STATE: (state,), IMAGES: (views, 3, size, size)}
        self._seen = {key: torch.rand(1, config.n_obs_steps, *each) for key, each in shapes.items()}
        parameters = sum(each.numel() for each in self._policy.parameters())
        if config.compile_model:  # counting would keep it from being compiled
            return parameters, 0
        with FlopCounterMode(display=False) as counter:
            self.time_plans(1, repeats=1)
        return parameters, counter.get_total_flops()

    @torch.inference_mode()
    def time_plans(self, candidates: int, repeats: int) -> list[float]:
        """Seconds for each plan, from pictures that are already normalised, and encoded once."""
        model, seconds = self._policy.diffusion, []
        for _ in range(repeats):
            began = time.perf_counter()
            seen = {key: each.to(DEVICE) for key, each in self._seen.items()}
            condition = model._prepare_global_conditioning(seen).expand(candidates, -1)
            model.conditional_sample(candidates, condition).cpu()
            seconds.append(time.perf_counter() - began)
        return seconds

    def open_data(self, root: str, settings: dict[str, Any]) -> None:
        self._config = DiffusionConfig(device=DEVICE, **settings)
        window = resolve_delta_timestamps(self._config, LeRobotDatasetMetadata("bench", root))
        self._data = LeRobotDataset(
            "bench", root, delta_timestamps=window, video_backend=_decoder()
        )

    def time_writing(
        self, root: str, arrays: dict[str, str], episodes: int, encoder: dict[str, Any]
    ) -> float:
        """Seconds to write one episode so many times. `arrays` are its .npy files, by feature."""
        columns = {key: np.load(path) for key, path in arrays.items()}
        features = {
            key: {"dtype": "float32", "shape": rows.shape[1:], "names": None}
            | ({"dtype": "video", "names": PICTURE_AXES} if key.startswith(IMAGES) else {})
            for key, rows in columns.items()
        }
        began = time.perf_counter()
        data = LeRobotDataset.create(
            "bench",
            30,
            features,
            root,
            rgb_encoder=RGBEncoderConfig(**encoder),
            streaming_encoding=True,  # or it would first write every picture as a PNG
            encoder_drop_on_full=False,
        )
        for _ in range(episodes):
            for row in zip(*columns.values(), strict=True):
                data.add_frame(dict(zip(columns, row, strict=True)) | {"task": "bench"})
            data.save_episode()
        data.finalize()
        return time.perf_counter() - began

    def train(self, seconds: float, batch: int, weights: str, bfloat16: bool) -> int:
        """Its own recipe, with the schedule stretched over the time given. Return the steps."""
        torch.manual_seed(0)
        config, about = self._config, self._data.meta
        for key in about.camera_keys:
            about.stats[key] |= {name: torch.tensor(each) for name, each in IMAGENET_STATS.items()}
        policy = self._policy = make_policy(config, about).train()
        self._before, self._after = make_pre_post_processors(config, dataset_stats=about.stats)
        (resnet := resnet18()).load_state_dict(load_file(weights))
        backbone = torch.nn.Sequential(*list(resnet.children())[:-2])
        policy.diffusion.rgb_encoder.backbone.load_state_dict(backbone.state_dict())
        optimiser = config.get_optimizer_preset().build(policy.parameters())
        bounds = about.episodes["dataset_from_index"], about.episodes["dataset_to_index"]
        sampler = EpisodeAwareSampler(
            *bounds, drop_n_last_frames=config.drop_n_last_frames, shuffle=True
        )
        helpers: dict[str, Any] = {}
        if workers := min(4, len(os.sched_getaffinity(0)) - 1):  # forked decoders would crash
            helpers = {"multiprocessing_context": "spawn", "persistent_workers": True}
        loader = DataLoader(
            self._data, batch, sampler=sampler, num_workers=workers, drop_last=True, **helpers
        )

        began, steps = time.monotonic(), 0
        for samples in chain.from_iterable(repeat(loader)):
            if (done := (time.monotonic() - began) / seconds) >= 1:
                break
            share = min(done / WARM_UP_SHARE, (1 + math.cos(math.pi * done)) / 2)
            optimiser.param_groups[0]["lr"] = share * config.optimizer_lr
            with torch.autocast(DEVICE, torch.bfloat16, bfloat16):
                loss, _ = policy(self._before(samples))
            optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(policy.parameters(), MAX_GRADIENT)
            optimiser.step()
            steps += 1
        policy.eval()
        return steps

    def reset(self, seed: int) -> None:
        torch.manual_seed(seed)
        self._policy.reset()

    def act(self, images: dict[str, Any], joints: list[float]) -> list[float]:
        """The next joint target, from RGB bytes (height, width, 3) by camera."""
        seen = {f"{IMAGES}.{c}": torch.tensor(i).permute(2, 0, 1) / 255 for c, i in images.items()}
        action = self._policy.select_action(self._before(seen | {STATE: torch.tensor(joints)}))
        return list(np.asarray(self._after(action)[0], float))


def _decoder() -> str:
    """Its default, which is the faster one, needs FFmpeg's libraries."""
    from torchcodec import ffmpeg_major_version

    return "pyav" if ffmpeg_major_version is None else "torchcodec"


def main() -> None:
    answers, lerobot = os.fdopen(os.dup(1), "wb"), LeRobot()
    os.dup2(2, 1)  # whatever a library prints must stay out of the answers
    handlers = (  # in the order of skillweave.bench.peer.Request
        lerobot.describe,
        lerobot.build,
        lerobot.time_plans,
        lerobot.open_data,
        lerobot.time_writing,
        lerobot.train,
        lerobot.reset,
        lerobot.act,
    )
    while sys.stdin.buffer.peek(1):
        request, arguments = pickle.load(sys.stdin.buffer)
        pickle.dump(handlers[request](*arguments), answers)
        answers.flush()


if __name__ == "__main__":
    main()
