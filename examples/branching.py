"""A loop and a branch: try unscrewing twice, and place the nut only if that worked."""

import skillweave
from skillweave import Code

task = skillweave.load_task("nut")
env = skillweave.make_env(task)
agent = skillweave.load_agent(task, policies="bundled")
observation, info = env.reset(seed=7)


def run(skill, successor=""):
    """Whether the skill's monitors say that it is done."""
    global observation, info
    agent.reset(seed=7, subtasks=[skill], successor=successor)
    while agent.outcome is None:
        observation, _, _, _, info = env.step(agent.act(observation))
    print(skill, agent.outcome.code.name)
    return agent.outcome.code == Code.FINISHED


if run("reach", "unscrew") and any(run("unscrew", "place") for _ in range(2)):
    run("place")
else:
    print("Ask a person:", agent.outcome.message)
print("In the container:", info["goal"])
env.close()
