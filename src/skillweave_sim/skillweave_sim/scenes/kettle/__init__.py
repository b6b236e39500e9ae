"""The kettle task: hold a kettle under a tap, open its lid with the thumb, and put it down."""
