"""Serves a LeRobot checkpoint by openpi's protocol: python serve_lerobot.py CHECKPOINT [PORT]

Run it in LeRobot's environment, with `pip install msgpack websockets`. The policy is given each
observation by itself, so train it with one observation step and at least 10 action steps.
"""

import sys
import threading
import traceback
from contextlib import suppress

import msgpack
import numpy as np
import torch
from lerobot.configs.policies import PreTrainedConfig
from lerobot.policies.factory import get_policy_class, make_pre_post_processors
from lerobot.policies.utils import prepare_observation_for_inference
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

checkpoint, port = sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 8000
config = PreTrainedConfig.from_pretrained(checkpoint)
policy = get_policy_class(config.type).from_pretrained(checkpoint).eval()
before, after = make_pre_post_processors(config, checkpoint)
one_at_a_time = threading.Lock()  # the policy keeps a queue


def unpacked(fields):
    if b"__ndarray__" not in fields:
        return fields
    return np.frombuffer(fields[b"data"], fields[b"dtype"]).reshape(fields[b"shape"]).copy()


@torch.inference_mode()
def actions_for(seen):
    """SkillWeave's keys are observation/state and observation/<camera>."""
    named = {key: seen[f"observation/{key.split('.')[-1]}"] for key in config.input_features}
    batch = before(prepare_observation_for_inference(named, config.device, seen["prompt"]))
    with one_at_a_time:
        policy.reset()  # then the first call plans, and the others give the rest of that plan
        steps = [after(policy.select_action(dict(batch))) for _ in range(config.n_action_steps)]
    return torch.cat(steps).float().cpu().numpy()


def converse(connection):
    with suppress(ConnectionClosed):
        answer(connection)


def answer(connection):
    connection.send(msgpack.packb({"policy": config.type}))
    for message in connection:
        try:
            actions = actions_for(msgpack.unpackb(message, object_hook=unpacked))
        except Exception:
            connection.send(traceback.format_exc())  # as text, which marks an error
            return
        layout = {b"__ndarray__": True, b"dtype": actions.dtype.str, b"shape": actions.shape}
        connection.send(msgpack.packb({"actions": layout | {b"data": actions.tobytes()}}))


# Browsers name an origin, so no web page gets in.
with serve(converse, "127.0.0.1", port, origins=[None], compression=None, max_size=2**26) as server:
    print(f"Serving on ws://127.0.0.1:{port}", flush=True)
    server.serve_forever()
