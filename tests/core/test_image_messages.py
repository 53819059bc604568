import contextlib
import io
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from fpl_core.errors import UserError
from fpl_core.pictures.image_messages import decode_image
from fpl_core.pictures.images import prepare_image
from tests.support import jpeg

RED = (200, 30, 10)
R, G, B = RED
Y, U, V = 84, 92, 204
"""The same red in BT.601."""
PIXELS = {
    "rgb8": [[R, G, B]],
    "bgr8": [[B, G, R]],
    "rgba8": [[R, G, B, 0]],
    "bgra8": [[B, G, R, 255]],
    "8UC3": [[B, G, R]],
    "yuv422": [[U, Y, V, Y]],
    "yuv422_yuy2": [[Y, U, Y, V]],
    "bayer_rggb8": [[R, G], [G, B]],
    "bayer_bggr8": [[B, G], [G, R]],
    "bayer_gbrg8": [[G, B], [R, G]],
    "bayer_grbg8": [[G, R], [B, G]],
    "rgb16": [[0, R, 0, G, 0, B]],
}


def image(encoding, rows, width, padding=0, is_bigendian=0):
    rows = np.pad(np.asarray(rows, np.uint8), [(0, 0), (0, padding)], constant_values=99)
    fields = {"height": len(rows), "step": rows.shape[1], "data": rows.tobytes(), "is_bigendian": is_bigendian}
    return SimpleNamespace(encoding=encoding, width=width, **fields)


@pytest.mark.parametrize("padding", [0, 5])
@pytest.mark.parametrize("encoding", PIXELS)
def test_red_stays_red_in_every_encoding(encoding, padding):
    pattern = np.array(PIXELS[encoding])
    pixels_per_pattern = 2 if encoding.startswith(("yuv", "bayer")) else 1
    picture = decode_image(image(encoding, np.tile(pattern, (8, 16 // pixels_per_pattern)), 16, padding))

    assert picture.size == (16, 8 * len(pattern))
    np.testing.assert_allclose(np.asarray(picture)[2:-2, 2:-2].reshape(-1, 3) - np.array(RED), 0, atol=6)


@pytest.mark.parametrize(("pixel", "is_bigendian"), [([1, 180], 0), ([180, 1], 1)])
def test_sixteen_bits_follow_the_byte_order(pixel, is_bigendian):
    assert decode_image(image("mono16", [pixel], 1, is_bigendian=is_bigendian)).getpixel((0, 0)) == (180,) * 3


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_a_compressed_frame_is_known_by_its_bytes_and_never_swapped(kind):
    Image.new("RGB", (8, 8), RED).save(data := io.BytesIO(), kind)
    message = SimpleNamespace(format="bgr8; jpeg compressed bgr8", data=data.getvalue())
    np.testing.assert_allclose(decode_image(message).getpixel((4, 4)), RED, atol=3)


def test_one_lens_of_a_stereo_pair():
    pair = image("rgb8", [[*RED, *RED, 0, 0, 255, 0, 0, 255]], 4)
    assert [decode_image(pair, lens).getcolors() for lens in ("left", "right")] == [[(2, RED)], [(2, (0, 0, 255))]]


def test_pixels_are_never_invented():
    short = image("rgb8", [[*RED]] * 4, 1)
    short.data = short.data[:-1]
    with pytest.raises(UserError, match=r"needs 12 bytes.*has 11"):
        decode_image(short)
    with pytest.raises(UserError, match="depth"):
        decode_image(image("16UC1", [[0, 0]], 1))


def test_a_wide_frame_is_centred_on_black_as_droid_policies_expect():
    lit = prepare_image(jpeg(RED, (320, 180)), 224)[:, 0, 0] > 100
    assert np.flatnonzero(lit).tolist() == list(range(49, 175))


@pytest.mark.parametrize(("encoding", "colours"), [("nv12", [U, V]), ("nv21", [V, U]), ("nv24", [U, V])])
@pytest.mark.parametrize("padding", [0, 4])
def test_red_stays_red_where_the_colours_follow_the_brightness(encoding, colours, padding):
    rows = [[Y] * 16] * 8 + [colours * 8] * (16 if encoding == "nv24" else 4)
    message = image(encoding, rows, 16, padding)
    message.height = 8
    np.testing.assert_allclose(np.asarray(decode_image(message)).reshape(-1, 3) - np.array(RED), 0, atol=6)


def test_the_byte_order_means_nothing_for_eight_bits_and_a_sixteen_bit_png_is_not_white():
    Image.fromarray(np.full((2, 2), 180 << 8, np.uint16)).save(png := io.BytesIO(), "PNG")
    assert decode_image(image("rgb8", [RED], 1, is_bigendian=1)).getpixel((0, 0)) == RED
    assert decode_image(SimpleNamespace(format="mono16; png", data=png.getvalue())).getpixel((0, 0)) == (180,) * 3


def test_a_frame_above_the_size_limit_is_refused_before_it_is_allocated():
    huge = image("rgb8", [RED], 1)
    huge.width = huge.height = 100_000
    with pytest.raises(UserError, match="above the limit of 8192x4320"):
        decode_image(huge)


@given(st.sampled_from([*PIXELS, "nv12", "nv24", "bayer_rggb16"]), *[st.integers(0, 9)] * 2, st.integers(0, 60))
def test_any_sizes_give_a_picture_of_that_size_or_a_refusal(encoding, width, height, step):
    message = SimpleNamespace(encoding=encoding, width=width, height=height, step=step, data=bytes(400), is_bigendian=0)
    with contextlib.suppress(UserError):
        assert decode_image(message).size == (width, height)
