"""The MuJoCo twin: robot, task scenes, scripted demonstrators and success checks."""
