"""The scene setter, which draws the same scene each time.

Of the random starts of `place`, about one in 75 grips the nut so loosely that it falls.
"""

from skillweave.graph import scene_setter

FIRM_GRIP = 3

if __name__ == "__main__":
    scene_setter.SEEDS = [scene_setter.SEEDS[FIRM_GRIP]]
    scene_setter.main()
