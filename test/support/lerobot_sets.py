"""Small LeRobot data sets, laid out as LeRobot's own writers lay them out.

A picture's red tells its episode, and its green its frame.
"""

import json
from concurrent.futures import ThreadPoolExecutor

import av
import cv2
import numpy as np
import pandas

FPS, FRAMES, CAMERA = 10, 8, "observation.images.top"
NAMES = ["gripper.pos", "pan.pos", "lift.pos"]
CODECS = {"av1": ("libsvtav1", {"preset": "12"}), "h264": ("libx264", {"bf": "2"})}


def colour(episode, frame):
    return np.array([40 + 50 * episode, 20 + 25 * frame, 128], np.uint8)


def state(episode):
    return np.outer(1 + np.arange(FRAMES + 1), [0.1, 0.05, -0.08]) + 0.01 * episode


def write_set(root, version="v3.0", pictures="image", episodes=3, **changes):
    """`changes` are tasks (each row's, by episode), names, action_names, scale and action."""
    names, scale = changes.get("names", NAMES), changes.get("scale", 1)
    tasks = changes.get("tasks", [["Push the red block to the left."] * FRAMES] * episodes)
    words = list(dict.fromkeys(task for row in tasks for task in row))
    tables = []
    for index in range(episodes):
        path = state(index) * scale
        action = changes.get("action", lambda path: path[1:])(path)
        table = {
            "observation.state": list(np.float32(path[:-1])),
            "action": list(np.float32(action)),
        }
        table |= {"timestamp": np.float32(np.arange(FRAMES) / FPS), "episode_index": index}
        table["task_index"] = [words.index(task) for task in tasks[index]]
        if pictures == "image":
            files = [cv2.imencode(".png", each[..., ::-1])[1] for each in _pictures([index])]
            table[CAMERA] = [{"bytes": file.tobytes(), "path": "frame.png"} for file in files]
        tables.append(pandas.DataFrame(table))
    features = {
        "observation.state": {"dtype": "float32", "shape": [3], "names": names},
        "action": {
            "dtype": "float32",
            "shape": [action.shape[1]],
            "names": changes.get("action_names", names),
        },
        CAMERA: {"dtype": "image" if pictures == "image" else "video", "shape": [64, 64, 3]},
    }
    info = {"codebase_version": version, "fps": FPS, "total_episodes": episodes}
    write = _write_shared if version == "v3.0" else _write_apart
    info |= write(root, tables, words, pictures) | {"robot_type": "2-dof arm", "features": features}
    (root / "meta/info.json").write_text(json.dumps(info))
    return root


def _write_apart(root, tables, words, pictures):
    data = "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet"
    video = "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4"
    for index, table in enumerate(tables):
        place = {"episode_chunk": index // 2, "episode_index": index, "video_key": CAMERA}
        table.to_parquet(_made(root / data.format(**place)))
        _write_video(root / video.format(**place), [index], pictures)
    listed = {
        "episodes": [{"episode_index": index, "length": FRAMES} for index in range(len(tables))],
        "tasks": [{"task_index": index, "task": task} for index, task in enumerate(words)],
    }
    for name, rows in listed.items():
        _made(root / f"meta/{name}.jsonl").write_text("".join(json.dumps(r) + "\n" for r in rows))
    return {"data_path": data, "video_path": video, "chunks_size": 2}


def _write_shared(root, tables, words, pictures):
    file, place = (
        "chunk-{chunk_index:03d}/file-{file_index:03d}",
        {"chunk_index": 0, "file_index": 1},
    )
    data, video = f"data/{file}.parquet", f"videos/{{video_key}}/{file}.mp4"
    pandas.concat(tables).to_parquet(_made(root / data.format(**place)), index=False)
    _write_video(root / video.format(video_key=CAMERA, **place), range(len(tables)), pictures)
    rows = [
        {"episode_index": index, "length": FRAMES}
        | {f"videos/{CAMERA}/from_timestamp": index * FRAMES / FPS}
        | {
            f"{kind}/{key}": at
            for kind in ("data", f"videos/{CAMERA}")
            for key, at in place.items()
        }
        for index in range(len(tables))
    ]
    pandas.DataFrame(rows).to_parquet(_made(root / "meta/episodes/chunk-000/file-000.parquet"))
    pandas.DataFrame({"task_index": range(len(words))}, words).to_parquet(
        root / "meta/tasks.parquet"
    )
    return {"data_path": data, "video_path": video}


def _pictures(episodes):
    return [np.tile(colour(e, frame), (64, 64, 1)) for e in episodes for frame in range(FRAMES)]


def _write_video(path, episodes, pictures):
    if pictures in CODECS:
        # For root, SVT-AV1 makes its caller a real-time thread for good, which starves any graph.
        with ThreadPoolExecutor() as disposable:
            disposable.submit(_encode, _made(path), episodes, *CODECS[pictures]).result()


def _encode(path, episodes, codec, options):
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, FPS, options | {"g": "5", "crf": "15"})
        stream.codec_context.width = stream.codec_context.height = 64
        for picture in _pictures(episodes):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        container.mux(stream.encode())


def _made(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
