"""The errors that users are meant to read."""


class SkillWeaveError(Exception):
    """A problem that the user can fix. The message names the cause and the remedy."""
