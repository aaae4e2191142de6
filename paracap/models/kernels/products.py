"""Products of a few rows with a large matrix, which is what every word of a recurrent model costs."""

import torch
from torch import Tensor
from torch.nn.functional import linear

from paracap import onednn

# Below this many weights a matrix stays in the cache, and oneDNN's cost for each call outweighs its gain.
LARGE = 1 << 19
# oneDNN compiles a kernel for each number of rows. With many, that pays only for a packed matrix.
FEW_ROWS, MANY_ROWS = 32, 512
# Rearranging a matrix costs about what this many products with it gain.
USES_BEFORE_PACKING = 8


def product(left: Tensor, right: Tensor) -> Tensor:
    """`left @ right` of two large matrices that are used once, with no gradient."""
    is_large = len(left) * right.numel() >= FEW_ROWS * LARGE
    if is_large and left.dtype == torch.float32 and onednn.outruns_blas() and onednn.supports(right):
        return onednn.linear(_contiguous(left), right.T)
    return left @ right


class Multiplier:
    """`linear` with one matrix [out, in], which must not change while this lives.

    On a CPU, BLAS rearranges the whole matrix at every call, and for a few rows that takes longer than the
    arithmetic. oneDNN reads it where it lies, and faster still once it has been packed.
    """

    def __init__(self, matrix: Tensor) -> None:
        self.matrix = matrix.detach()
        self._outruns_blas = onednn.outruns_blas()
        smallest = LARGE // 2 if self._outruns_blas else LARGE  # a slow BLAS makes oneDNN pay sooner
        self._suits_onednn = matrix.numel() >= smallest and onednn.supports(matrix)
        if self._suits_onednn and not matrix.T.is_contiguous():
            self.matrix = self.matrix.contiguous()
        self._packed: Tensor | None = None
        self._uses = 0

    def expect(self, uses: int) -> None:
        """A loop that knows its length need not wait for the matrix to be packed."""
        if uses >= USES_BEFORE_PACKING:
            self._uses += uses

    def __call__(self, inputs: Tensor, bias: Tensor | None = None) -> Tensor:
        """[n, out] from `inputs` [n, in], with no gradient."""
        if inputs.dtype != self.matrix.dtype:
            inputs = inputs.to(self.matrix.dtype)
        if not self._suits_onednn or (len(inputs) > MANY_ROWS and not self._outruns_blas):
            return linear(inputs, self.matrix, bias)
        self._uses += 1
        few = len(inputs) <= FEW_ROWS
        if self._uses >= USES_BEFORE_PACKING:
            if self._packed is None:
                self._packed = onednn.pack(self.matrix, len(inputs))
            return onednn.linear(inputs, self._packed, bias)
        return (onednn.linear if few or self._outruns_blas else linear)(inputs, self.matrix, bias)


def _contiguous(matrix: Tensor) -> Tensor:
    """In strips, since PyTorch transposes a whole matrix on one thread."""
    return matrix if matrix.is_contiguous() else torch.cat([strip.T for strip in matrix.T.split(32)], 1)
