from types import SimpleNamespace

import numpy as np

from skillweave_policy.training.sightings import often_hidden


class Frames(SimpleNamespace):
    def __len__(self):
        return len(self.masks)


def test_an_object_is_often_hidden_only_if_every_camera_often_misses_it():
    masks = np.full((100, 3, 2, 4, 4), 255, np.uint8)
    masks[:, 0, 0] = masks[:2, 1] = masks[40:60, 2] = 0
    names = ["behind one camera", "hidden once", "under a thumb"]
    assert often_hidden(Frames(masks=masks), names) == ["under a thumb"]
