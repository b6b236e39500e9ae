"""An xArm controller and sixteen Dynamixel motors at wire level, with the twin behind them."""
