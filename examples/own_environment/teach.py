"""From arrays to a success rate, on a robot and in an environment that are not SkillWeave's."""

from pathlib import Path

import skillweave

HERE = Path(__file__).parent
DEMONSTRATIONS = 40


def demonstrate(env, seed):
    """A script stands in for the person, and knows where the goal is."""
    observation, _ = env.reset(seed=seed)
    masks = {name: {"top": mask} for name, mask in env.masks.items()}
    for _ in range(20):
        yield observation | {"masks": masks}
        observation, *_ = env.step(env.position + 0.3 * (env.goal - env.position))


task = skillweave.load_task(HERE / "task.yaml")
env = skillweave.make_env(task)
for seed in range(len(task.folder.episodes("centre")), DEMONSTRATIONS):
    skillweave.write_episode(task, "centre", demonstrate(env, seed))

skillweave.train(task, HERE / "preset.yaml")
result = skillweave.evaluate(task, episodes=20, seed=1000)
print(f"The goal holds in {result['goal']:.0%} of 20 new scenes.")
