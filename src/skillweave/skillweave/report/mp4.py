"""Pictures as a video that browsers play."""

from collections.abc import Iterable
from fractions import Fraction
from typing import BinaryIO

import av

from skillweave_core.arrays import Pixels

MILLISECOND = Fraction(1, 1000)


def write_video(
    file: BinaryIO, pictures: Iterable[tuple[float, Pixels]], preset: str = "veryfast"
) -> None:
    """H.264 in MP4, from stamps and RGB pictures. A dropped frame shows as a pause."""
    first = None
    with av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("libx264", options={"crf": "24", "preset": preset})
        codec = stream.codec_context
        codec.time_base = MILLISECOND
        for stamp, pixels in pictures:
            if first is None:
                first, (codec.height, codec.width) = stamp, pixels.shape[:2]
            picture = av.VideoFrame.from_ndarray(pixels, format="rgb24")
            picture.pts, picture.time_base = round(1000 * (stamp - first)), MILLISECOND
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
