"""A second device, simulated on the CPU. As on a GPU, mixing its tensors with others fails."""

from contextlib import contextmanager
from unittest.mock import patch

import torch
from lightning.pytorch.strategies import SingleDeviceStrategy
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

DEVICE = torch.device("cpu", 1)  # real tensors are on "cpu", with no number
_MAY_MIX = {"copy_", "_has_compatible_shallow_copy_type", "is_set_to"}


def is_there(tensor):
    return getattr(tensor, "_is_there", False)


class SecondDevice(TorchFunctionMode):
    """Marks each tensor that was moved to the device, or made there or from such."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), function.__name__
        own = getattr(getattr(function, "__self__", None), "__name__", "")
        if (name, own) == ("__get__", "device"):
            return DEVICE if is_there(args[0]) else function(*args)
        if (name, own) == ("__set__", "data"):
            args[0]._is_there = is_there(args[1])
            return function(*args)
        if name == "_parse_to":
            return function(*args, **kwargs)
        tensors = [one for one in tree_leaves((args, kwargs)) if isinstance(one, torch.Tensor)]
        there, asked = any(map(is_there, tensors)), kwargs.get("device")
        if name in ("numpy", "__array__") and there:
            raise TypeError("a tensor on the second device can't be given to NumPy")
        if name == "to":
            places = (one.device if not is_there(one) else DEVICE for one in tensors[1:])
            asked = next(
                (one for one in (*args[1:], *places) if isinstance(one, str | torch.device)), asked
            )
        if name == "cpu" or asked is not None:
            there = name != "cpu" and torch.device(asked) == DEVICE
        elif name == "copy_" or name.startswith("new_"):
            there = is_there(args[0])
        elif there and name not in _MAY_MIX:
            # An index may be on the CPU, and so may a single number.
            checked = (
                [one for one in (args[0], *args[2:]) if isinstance(one, torch.Tensor)]
                if name in ("__getitem__", "__setitem__")
                else tensors
            )
            if any(one.dim() and not is_there(one) for one in checked) and any(
                map(is_there, tensors)
            ):
                raise RuntimeError(f"{name} mixes tensors of two devices")
        result = function(*args, **kwargs)
        if name in ("to", "cpu") and is_there(args[0]) != there:
            result = result.clone()
        for one in tree_leaves(result):
            if isinstance(one, torch.Tensor) and not (
                name.endswith("_") and any(one is t for t in tensors)
            ):
                one._is_there = there
        return result


@contextmanager
def second_device():
    """Have every trainer use the device."""
    with (
        SecondDevice(),
        patch.object(
            SingleDeviceStrategy, "root_device", property(lambda _: DEVICE, lambda *_: None)
        ),
    ):
        yield
