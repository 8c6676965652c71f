"""Attention in Triton. It reads K and V through tensor maps, and Q through a pointer."""

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor


@triton.jit
def attention(q_all, k_map, v_map, out, length, TILE: tl.constexpr, WIDTH: tl.constexpr):
    first = tl.program_id(1) * length
    rows = first + tl.program_id(0) * TILE + tl.arange(0, TILE)
    places = rows[:, None] * WIDTH + tl.arange(0, WIDTH)[None, :]
    q = tl.load(q_all + places)
    peak = tl.full([TILE], float("-inf"), tl.float32)
    total = tl.zeros([TILE], tl.float32)
    result = tl.zeros([TILE, WIDTH], tl.float32)
    for start in range(0, length, TILE):
        scores = tl.dot(q, k_map.load([first + start, 0]).T) * WIDTH**-0.5
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        weights = tl.exp(scores - new_peak[:, None])
        fade = tl.exp(peak - new_peak)
        total = total * fade + tl.sum(weights, 1)
        values = v_map.load([first + start, 0])
        result = tl.dot(weights.to(tl.float16), values, result * fade[:, None])
        peak = new_peak
    tl.store(out + places, (result / total[:, None]).to(tl.float16))


def make_step(heads=4, length=512, width=64, tile=64):
    torch.manual_seed(0)
    q, k, v = (torch.randn(heads * length, width, device="cuda").half() for _ in range(3))
    maps = [TensorDescriptor.from_tensor(x, [tile, width]) for x in (k, v)]
    out = torch.zeros_like(q)

    def step():
        attention[length // tile, heads](q, *maps, out, length, tile, width)
        return out

    by_head = [x.view(heads, length, width).cpu().float() for x in (q, k, v)]
    expected = torch.nn.functional.scaled_dot_product_attention(*by_head).view(-1, width)
    torch.testing.assert_close(step().cpu().float(), expected, atol=2e-3, rtol=1e-2)
    return step
