"""Adam, with a checkpoint that holds no pickle."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from torch import Tensor

from auricle.whisper.tensors import save_tensors

MAX_GRADIENT_NORM = 1.0


class Optimiser:
    def __init__(self, groups: Sequence[tuple[Sequence[Tensor], float]]) -> None:
        """Each group is tensors and their peak learning rate. A rate of zero leaves them frozen."""
        live = [(tensors, rate) for tensors, rate in groups if tensors and rate]
        self._tensors = [tensor.requires_grad_() for tensors, _ in live for tensor in tensors]
        self._peaks = [rate for _, rate in live]
        device = self._tensors[0].device
        # The rates are tensors, so that a recorded step reads their new values.
        self._adam = torch.optim.Adam(
            [{"params": tensors, "lr": torch.zeros((), device=device)} for tensors, _ in live],
            betas=(0.9, 0.98),
            fused=True,
        )
        self.steps = 0

    def begin_step(self, share_of_peak: float) -> None:
        for group, peak in zip(self._adam.param_groups, self._peaks, strict=True):
            group["lr"].fill_(peak * share_of_peak)
        self.steps += 1

    def gradients(self, loss: Tensor) -> dict[Tensor, Tensor]:
        """By the tensor that each is for. A loss that depends on none of them gives zeros."""
        if not loss.requires_grad:
            return {tensor: torch.zeros_like(tensor) for tensor in self._tensors}
        gradients = torch.autograd.grad(loss, self._tensors, materialize_grads=True)
        return dict(zip(self._tensors, gradients, strict=True))

    def descend(self, gradients: Mapping[Tensor, Tensor]) -> None:
        for tensor, gradient in gradients.items():
            tensor.grad = gradient.contiguous()  # The fused step takes layouts to match.
        torch.nn.utils.clip_grad_norm_(self._tensors, MAX_GRADIENT_NORM)
        for group in self._adam.param_groups:
            group["capturable"] = (
                self._tensors[0].is_cuda and torch.cuda.is_current_stream_capturing()
            )
        self._adam.step()
        self._adam.zero_grad()

    def save(self, path: Path) -> None:
        state = {
            f"{index}.{name}": value
            for index, tensor in enumerate(self._tensors)
            for name, value in {"value": tensor, **self._adam.state[tensor]}.items()
        }
        save_tensors(path, state, self.steps, checked=True)

    def restore(self, state: Mapping[str, Tensor], steps: int) -> None:
        """From the tensors and the note that `save` wrote."""
        self.steps = steps
        for key, value in state.items():
            index, name = key.split(".")
            tensor = self._tensors[int(index)]
            if name == "value":
                tensor.detach().copy_(value)
            else:
                self._adam.state[tensor][name] = value.to(tensor.device)
