"""Run the bundled nut skills in the twin, one tick at a time."""

import skillweave

task = skillweave.load_task("nut")
env = skillweave.make_env(task)
agent = skillweave.load_agent(task, policies="bundled")

observation, info = env.reset(seed=7)
agent.reset(seed=7)
while agent.outcome is None:
    observation, reward, terminated, truncated, info = env.step(agent.act(observation))
print(agent.outcome.code.name, info["goal"])
env.close()
